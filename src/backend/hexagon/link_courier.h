/* A thread that makes FastRPC's blocking calls, so that the caller can watch and give up. */
#ifndef SINEW_BACKEND_HEXAGON_LINK_COURIER_H
#define SINEW_BACKEND_HEXAGON_LINK_COURIER_H

#include "backend/hexagon/link_errand.h"

typedef struct Courier Courier;

Courier *courier_create(const FastRpc *rpc, Error *error);

/* One that is still in a call frees itself if the call ever returns. NULL is allowed. */
void courier_dismiss(Courier *courier);

void courier_send(Courier *courier, const Errand *errand);

/* Whether the call returned in time. If so, it gives back the errand, with its results. */
bool courier_wait(Courier *courier, double seconds, Errand *errand);

#endif
