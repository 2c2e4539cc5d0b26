/* The actions between predictions, as LeRobot's `select_action` hands them out. */
#ifndef SINEW_API_QUEUE_H
#define SINEW_API_QUEUE_H

#include "models/policy.h"

/* Each row is a weighted mean of the predictions for one coming tick. The rows form a ring. */
typedef struct {
    const Features *features;
    double *means;
    double *weights;
    size_t next; /* the row for this tick */
    size_t ticks_to_prediction;
} ActionQueue;

bool queue_create(ActionQueue *queue, const Features *features, Region *region, Error *error);
void queue_reset(ActionQueue *queue);

static inline bool queue_needs_chunk(const ActionQueue *queue)
{
    return queue->ticks_to_prediction == 0;
}

void queue_add_chunk(ActionQueue *queue, const float *chunk);
void queue_take(ActionQueue *queue, float *action);

#endif
