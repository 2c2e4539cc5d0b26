/* A weight's last bit can decide a byte, so the arithmetic here keeps Pillow's order. */
#include "image/resample_weights.h"

#include <math.h>
#include <stdlib.h>

#include "base/elementary.h"
#include "base/memory.h"

enum {
    TASK_TARGETS = 64
};

static double box(double x)
{
    return x > -0.5 && x <= 0.5;
}

static double triangle(double x)
{
    return fmax(1 - fabs(x), 0);
}

/* Keys' kernel, with a = -1/2. */
static double cubic(double x)
{
    double distance = fabs(x);
    if (distance < 1)
        return (1.5 * distance - 2.5) * distance * distance + 1;
    return distance < 2 ? -0.5 * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

static double sinc(double x)
{
    return x == 0 ? 1 : sine_cosine(PI * x).sine / (PI * x);
}

static double lanczos(double x)
{
    return fabs(x) < 3 ? sinc(x) * sinc(x / 3) : 0;
}

/* Pillow's two constants are floats, and do not quite add up to 1. */
static double hamming(double x)
{
    if (x == 0)
        return 1;
    return fabs(x) < 1 ? sinc(x) * (0.54f + 0.46f * sine_cosine(PI * x).cosine) : 0;
}

typedef struct {
    double (*at)(double x);
    double radius;
} Curve;

static const Curve curves[FILTER_COUNT] = {
    [FILTER_LANCZOS] = {lanczos, 3}, [FILTER_BILINEAR] = {triangle, 1},
    [FILTER_BICUBIC] = {cubic, 2},   [FILTER_BOX] = {box, 0.5},
    [FILTER_HAMMING] = {hamming, 1},
};

typedef struct {
    AxisWeights *axis;
    size_t source_size, target_size;
    Filter filter;
    double ratio;    /* source samples for each target */
    double *heights; /* `stride` for each worker */
} Weighing;

static SplitWeight split_weight(double weight)
{
    const int32_t unit = 1 << WEIGHT_LOW_BITS;
    int32_t fixed = (int32_t)(weight * (1 << WEIGHT_FRACTION_BITS) + copysign(0.5, weight));
    int32_t high = (fixed + unit / 2) >> WEIGHT_LOW_BITS;
    return (SplitWeight){(int16_t)high, (int16_t)(fixed - high * unit)};
}

Span weigh_window(Filter filter, size_t source_size, size_t target_size, size_t target,
                  double *weights)
{
    double ratio = (double)source_size / (double)target_size;
    double stretch = fmax(ratio, 1); /* the curve widens to antialias, but never narrows */
    double centre = ((double)target + 0.5) * ratio;
    double reach = curves[filter].radius * stretch;
    size_t first = (size_t)fmax(centre - reach + 0.5, 0);
    size_t count = smaller((size_t)(centre + reach + 0.5), source_size) - first;

    double total = 0;
    for (size_t i = 0; i < count; i++) {
        weights[i] = curves[filter].at(((double)(first + i) - centre + 0.5) * (1 / stretch));
        total += weights[i];
    }
    for (size_t i = 0; total != 0 && i < count; i++)
        weights[i] /= total;
    return (Span){first, count};
}

static void weigh_target(const Weighing *job, size_t target, double *heights)
{
    Span window = weigh_window(job->filter, job->source_size, job->target_size, target, heights);
    job->axis->windows[target] = window;

    SplitWeight *weights = job->axis->weights + target * job->axis->stride;
    for (size_t i = 0; i < window.count; i++)
        weights[i] = split_weight(heights[i]);
}

static void weigh_task(const void *context, size_t task, size_t worker)
{
    const Weighing *job = context;
    size_t end = smaller((task + 1) * TASK_TARGETS, job->target_size);
    for (size_t target = task * TASK_TARGETS; target < end; target++)
        weigh_target(job, target, job->heights + worker * job->axis->stride);
}

/* The position is a running sum, whose drift decides ties. */
static void pick_nearest(const Weighing *job)
{
    double position = job->ratio / 2;
    for (size_t target = 0; target < job->target_size; target++) {
        job->axis->windows[target] = (Span){smaller((size_t)position, job->source_size - 1), 1};
        job->axis->weights[target] = split_weight(1);
        position += job->ratio;
    }
}

bool axis_weights_make(AxisWeights *axis, Pool *pool, size_t source_size, size_t target_size,
                       Filter filter, Error *error)
{
    double ratio = (double)source_size / (double)target_size;
    Weighing job = {axis, source_size, target_size, filter, ratio, NULL};
    bool picks = filter == FILTER_NEAREST || source_size == target_size;

    axis->stride = picks ? 1 : 2 * (size_t)ceil(curves[filter].radius * fmax(ratio, 1)) + 1;
    axis->windows = allocate(target_size, sizeof *axis->windows, error);
    axis->weights = allocate(target_size * axis->stride, sizeof *axis->weights, error);
    job.heights = allocate(pool_threads(pool) * axis->stride, sizeof *job.heights, error);

    bool has_memory = axis->windows && axis->weights && job.heights;
    if (has_memory && picks)
        pick_nearest(&job);
    else if (has_memory)
        pool_run(pool, divide_up(target_size, TASK_TARGETS), weigh_task, &job);

    free(job.heights);
    return has_memory;
}

void axis_weights_free(AxisWeights *axis)
{
    free(axis->windows);
    free(axis->weights);
    *axis = (AxisWeights){0};
}
