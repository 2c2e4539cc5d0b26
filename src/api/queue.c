#include "api/queue.h"

#include <math.h>

#include "base/elementary.h"
#include "base/sizes.h"

bool queue_create(ActionQueue *queue, size_t capacity, size_t width, Region *region, Error *error)
{
    *queue = (ActionQueue){.capacity = capacity, .width = width};
    queue->means = region_allocate(region, capacity * width, sizeof(double), error);
    queue->weights = region_allocate(region, capacity, sizeof(double), error);
    return queue->means && queue->weights;
}

static size_t place_of(const ActionQueue *queue, size_t tick)
{
    return (queue->next + tick) % queue->capacity;
}

/* The new values have a weight of 1, out of `total`. */
static void mix_in(ActionQueue *queue, size_t tick, const float *values, double total)
{
    double *means = queue->means + place_of(queue, tick) * queue->width;
    for (size_t i = 0; i < queue->width; i++)
        means[i] = total == 1 ? values[i] : means[i] + (values[i] - means[i]) / total;
    queue->weights[place_of(queue, tick)] = total;
}

void queue_replace(ActionQueue *queue, const float *rows, size_t count, size_t fade_rows)
{
    size_t faded = smaller(fade_rows, queue->count);
    for (size_t tick = 0; tick < count; tick++) {
        double total = tick < faded ? (double)(faded + 1) / (double)(tick + 1) : 1;
        mix_in(queue, tick, rows + tick * queue->width, total);
    }
    queue->count = count;
}

/* A tick's predictions weigh exp(-c i), from the oldest. It is the same to give the newest a weight
 * of 1 and multiply the earlier ones by exp(c). */
void queue_ensemble(ActionQueue *queue, const float *rows, size_t count, double coefficient)
{
    const double largest_finite = 700;
    double kept = exponential(fmin(coefficient, largest_finite));
    for (size_t tick = 0; tick < count; tick++) {
        double earlier = tick < queue->count ? queue->weights[place_of(queue, tick)] : 0;
        mix_in(queue, tick, rows + tick * queue->width, earlier * kept + 1);
    }
    queue->count = count;
}

void queue_take(ActionQueue *queue, float *action)
{
    for (size_t i = 0; i < queue->width; i++)
        action[i] = (float)queue->means[queue->next * queue->width + i];
    queue->next = place_of(queue, 1);
    queue->count--;
}
