#include "api/queue.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"

bool queue_create(ActionQueue *queue, const Features *features, Region *region, Error *error)
{
    size_t rows = features->needed_rows;
    *queue = (ActionQueue){.features = features};
    queue->means = region_allocate(region, rows * features->action_size, sizeof(double), error);
    queue->weights = region_allocate(region, rows, sizeof(double), error);
    return queue->means && queue->weights;
}

void queue_reset(ActionQueue *queue)
{
    size_t rows = queue->features->needed_rows;
    memset(queue->means, 0, rows * queue->features->action_size * sizeof(double));
    memset(queue->weights, 0, rows * sizeof(double));
    queue->ticks_to_prediction = 0;
}

/* Ensembling weighs a tick's predictions by exp(-c i), from the oldest. It is the same to give the
 * newest a weight of 1 and multiply the earlier ones by exp(c). */
void queue_add_chunk(ActionQueue *queue, const float *chunk)
{
    const Features *features = queue->features;
    const double largest_finite = 700;
    double kept = exponential(fmin(features->ensemble_coefficient, largest_finite));
    if (!features->ensembles)
        queue_reset(queue);

    for (size_t tick = 0; tick < features->needed_rows; tick++) {
        size_t row = (queue->next + tick) % features->needed_rows;
        double *means = queue->means + row * features->action_size;
        queue->weights[row] = queue->weights[row] * kept + 1;

        for (size_t joint = 0; joint < features->action_size; joint++)
            means[joint] += (*chunk++ - means[joint]) / queue->weights[row];
    }
    queue->ticks_to_prediction = features->action_steps;
}

void queue_take(ActionQueue *queue, float *action)
{
    const Features *features = queue->features;
    double *means = queue->means + queue->next * features->action_size;
    for (size_t joint = 0; joint < features->action_size; joint++) {
        action[joint] = (float)means[joint];
        means[joint] = 0;
    }

    queue->weights[queue->next] = 0;
    queue->next = (queue->next + 1) % features->needed_rows;
    queue->ticks_to_prediction--;
}
