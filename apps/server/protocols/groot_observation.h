/* A GR00T client's observation, with flat keys ("video.front") or nested ones. */
#ifndef SINEW_SERVER_GROOT_OBSERVATION_H
#define SINEW_SERVER_GROOT_OBSERVATION_H

#include "server/protocols/groot_arrays.h"
#include "server/protocols/groot_groups.h"

typedef struct {
    /* For each item of the batch, `moments` of them, oldest first. */
    sinew_observation *observations;
    size_t batch, moments;

    /* What the reply must be like. */
    bool is_nested, has_batch_axis;
    ArrayEncoding encoding;
    Groups actions;
} GrootObservation;

/* It lives in the request, and borrows the message. The server must be ready. */
bool read_groot_observation(Request *request, const Packed *map, Layout layout,
                            GrootObservation *observation);

#endif
