/* The actions for the coming ticks, and how a new chunk joins them. */
#ifndef SINEW_API_QUEUE_H
#define SINEW_API_QUEUE_H

#include "base/memory.h"

/* Each row is a weighted mean of the predictions for one tick. The rows form a ring. */
typedef struct {
    size_t capacity, width;
    double *means, *weights;
    size_t next; /* the row for this tick */
    size_t count;
} ActionQueue;

bool queue_create(ActionQueue *queue, size_t capacity, size_t width, Region *region, Error *error);

static inline void queue_reset(ActionQueue *queue)
{
    queue->count = 0;
}

/* In both, the new rows start at this tick, and reach at least as far as the old. */
void queue_replace(ActionQueue *queue, const float *rows, size_t count, size_t fade_rows);
void queue_ensemble(ActionQueue *queue, const float *rows, size_t count, double coefficient);

/* The queue may not be empty. */
void queue_take(ActionQueue *queue, float *action);

#endif
