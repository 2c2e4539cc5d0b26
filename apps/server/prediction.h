/* From a client's observation to actions in the robot's units. */
#ifndef SINEW_SERVER_PREDICTION_H
#define SINEW_SERVER_PREDICTION_H

#include "server/request.h"

typedef struct {
    /* The protocol fills these in. Frames have the client's own keys. */
    sinew_observation observation;
    bool has_seed;
    size_t executed_rows;      /* by this client; 0 stands for the policy's action_steps */
    float *normalised_actions; /* NULL, or room for the chunk before the postprocessor */

    float *actions; /* until the request ends: `rows` of the policy's action_size */
    size_t rows;
    bool is_one_tick;
    Job job;
} Prediction;

/* A whole chunk. A policy with a history remembers this client's earlier observations. */
bool predict_actions(Request *request, Prediction *prediction);

/* One row for this control tick, as sinew_next_action gives. */
bool next_action(Request *request, Prediction *prediction);

/* predict_actions in two halves, for a transport with a loop of its own. If the first succeeds,
 * call the second when the job has ended or been cancelled. */
bool prediction_begin(Request *request, Prediction *prediction);
bool prediction_finish(Request *request, Prediction *prediction);

#endif
