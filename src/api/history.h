/* The latest observations, for a policy that sees several. */
#ifndef SINEW_API_HISTORY_H
#define SINEW_API_HISTORY_H

#include "base/memory.h"

/* A ring of moments, which only the policy can read. The present one takes the place of one that is
 * too old to be seen, and joins the past only at history_advance, so a failure leaves no trace. */
typedef struct {
    uint8_t *moments;
    size_t length, moment_bytes;
    size_t past; /* observations since the episode began */
    void **listed;
} History;

bool history_create(History *history, size_t length, size_t moment_bytes, Region *region,
                    Error *error);

static inline size_t history_bytes(const History *history)
{
    return history->length * history->moment_bytes;
}

/* All `length` moments, oldest first and ending with the present. The episode's first is repeated
 * for the time before it. */
void *const *history_list(History *history);

static inline void history_advance(History *history)
{
    history->past++;
}

static inline void history_reset(History *history)
{
    history->past = 0;
}

#endif
