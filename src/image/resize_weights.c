/* A weight's last bit can decide a byte, so each rule keeps its library's types and order. */
#include "image/resize_weights.h"

#include <float.h>
#include <math.h>

#include "image/resample_weights.h"

enum {
    MOST_TAPS_A_SAMPLE = 4, /* a cubic's, for each source sample of a target */
    MOST_SPARE_TAPS = 5,
    MOST_FRACTION_BITS = 22,
    TWO_TAP_UNIT = 2048
};

/* OpenCV leaves out a smaller part of a sample. */
#define LEAST_SHARE 1e-3

static double opencv_ratio(size_t source_size, size_t target_size)
{
    return 1 / ((double)target_size / (double)source_size);
}

Rule choose_rule(ResizeMethod method, Extent source, Extent target)
{
    if (method == RESIZE_TORCH_BYTES)
        return RULE_TORCH_BYTES;
    if (method == RESIZE_PILLOW)
        return RULE_PILLOW;
    if (method == RESIZE_OPENCV_LINEAR)
        return RULE_CENTRED_TAPS;
    if (method != RESIZE_OPENCV_AREA)
        return method == RESIZE_TORCH_AREA ? RULE_TORCH_AREA : RULE_TORCH_FLOATS;

    double across = opencv_ratio(source.width, target.width);
    double down = opencv_ratio(source.height, target.height);
    if (across < 1 || down < 1)
        return RULE_TWO_TAPS;

    bool is_whole = fmax(fabs(across - rint(across)), fabs(down - rint(down))) < DBL_EPSILON;
    return is_whole ? RULE_WHOLE_CELLS : RULE_SHARED_CELLS;
}

/* PyTorch's x86 builds fuse these multiplications and additions. */
static float float_curve(Filter filter, float x)
{
    x = fabsf(x);
    if (filter == FILTER_BILINEAR)
        return fmaxf(1 - x, 0);
    if (x < 1)
        return fmaf(fmaf(1.5f, x, -2.5f) * x, x, 1);
    return x < 2 ? fmaf(fmaf(fmaf(-0.5f, x, 2.5f), x, -4), x, 2) : 0;
}

static Span weigh_in_floats(const Axis *axis, Filter filter, size_t target, double *weights)
{
    float ratio = (float)axis->source_size / (float)axis->target_size;
    float stretch = fmaxf(ratio, 1);
    float reach = filter == FILTER_BILINEAR ? stretch : 2 * stretch;
    float centre = (float)(ratio * ((double)target + 0.5));
    size_t first = (size_t)fmax(centre - reach + 0.5, 0);
    size_t end = smaller((size_t)(centre + reach + 0.5), axis->source_size);
    Span window = {first, smaller(end - first, axis->stride)};

    float total = 0;
    for (size_t i = 0; i < window.count; i++) {
        double place = ((float)(first + i) - centre + 0.5) * (1 / stretch);
        weights[i] = float_curve(filter, (float)place);
        total += (float)weights[i];
    }
    for (size_t i = 0; total != 0 && i < window.count; i++)
        weights[i] = (float)weights[i] / total;
    return window;
}

/* To 16-bit fixed point, with as many bits of fraction as the axis's largest weight leaves.
 * Pillow has 32 bits, and always the most. */
static void round_weights(const Axis *axis, Rule rule)
{
    double largest = 0;
    for (size_t target = 0; rule != RULE_PILLOW && target < axis->target_size; target++)
        for (size_t i = 0; i < axis->windows[target].count; i++)
            largest = fmax(largest, axis->weights[target * axis->stride + i]);

    double unit = 1;
    while (unit < 1 << MOST_FRACTION_BITS && round(2 * unit * largest) <= INT16_MAX)
        unit *= 2;

    for (size_t target = 0; target < axis->target_size; target++) {
        double *weights = axis->weights + target * axis->stride;
        for (size_t i = 0; i < axis->windows[target].count; i++)
            weights[i] = round(weights[i] * unit) / unit;
    }
}

/* Every sample that the target's cell touches counts in full. */
static Span weigh_evenly(const Axis *axis, bool averages, size_t target, double *weights)
{
    size_t first = target * axis->source_size / axis->target_size;
    size_t count = divide_up((target + 1) * axis->source_size, axis->target_size) - first;
    for (size_t i = 0; i < count; i++)
        weights[i] = averages ? 1 / (double)count : 1;
    return (Span){first, count};
}

static Span weigh_by_overlap(const Axis *axis, size_t target, double *weights)
{
    double ratio = opencv_ratio(axis->source_size, axis->target_size);
    double start = (double)target * ratio;
    double end = start + ratio;
    double cell = fmin(ratio, (double)axis->source_size - start);
    size_t inner_end = smaller((size_t)end, axis->source_size - 1);
    size_t inner_first = smaller((size_t)ceil(start), inner_end);

    Span window = {inner_first, 0};
    double before = (double)inner_first - start;
    if (before > LEAST_SHARE) {
        window.first--;
        weights[window.count++] = (float)(before / cell);
    }

    for (size_t i = inner_first; i < inner_end; i++)
        weights[window.count++] = (float)(1 / cell);

    double after = end - (double)inner_end;
    if (after > LEAST_SHARE)
        weights[window.count++] = (float)(fmin(after, fmin(1, cell)) / cell);
    return window;
}

static Span two_taps(size_t near, float far, double *weights)
{
    weights[0] = rintf((1 - far) * TWO_TAP_UNIT);
    weights[1] = rintf(far * TWO_TAP_UNIT);
    return (Span){near, 2};
}

static Span weigh_two_taps(const Axis *axis, size_t target, double *weights)
{
    size_t near = (size_t)((double)target * opencv_ratio(axis->source_size, axis->target_size));
    double growth = (double)axis->target_size / (double)axis->source_size;
    float far = (float)((double)(target + 1) - (double)(near + 1) * growth);
    return two_taps(near, far > 0 ? far - floorf(far) : 0, weights);
}

static Span weigh_centred_taps(const Axis *axis, size_t target, double *weights)
{
    double ratio = opencv_ratio(axis->source_size, axis->target_size);
    float centre = (float)(((double)target + 0.5) * ratio - 0.5);
    float near = floorf(centre);
    return two_taps((size_t)(near + (float)axis->lead), centre - near, weights);
}

static Span weigh(const Axis *axis, Rule rule, Filter filter, size_t target, double *weights)
{
    switch (rule) {
    case RULE_TORCH_FLOATS:
        return weigh_in_floats(axis, filter, target, weights);
    case RULE_TORCH_BYTES:
    case RULE_PILLOW:
        return weigh_window(filter, axis->source_size, axis->target_size, target, weights);
    case RULE_SHARED_CELLS:
        return weigh_by_overlap(axis, target, weights);
    case RULE_TWO_TAPS:
        return weigh_two_taps(axis, target, weights);
    case RULE_CENTRED_TAPS:
        return weigh_centred_taps(axis, target, weights);
    default:
        return weigh_evenly(axis, rule == RULE_TORCH_AREA, target, weights);
    }
}

size_t axis_room(size_t target_size)
{
    size_t taps = (size_t)MOST_TAPS_A_SAMPLE * MAX_RESIZED_SIDE + MOST_SPARE_TAPS * target_size;
    return round_up(target_size * sizeof(Span) + taps * sizeof(double), CACHE_LINE);
}

Axis axis_weigh(Rule rule, Filter filter, size_t source_size, size_t target_size, void *memory)
{
    Axis axis = {source_size, target_size, .windows = memory, .lead = rule == RULE_CENTRED_TAPS};
    axis.weights = (double *)(axis.windows + target_size);
    axis.stride = MOST_TAPS_A_SAMPLE * source_size / target_size + MOST_SPARE_TAPS;

    /* PyTorch makes no pass along an axis that keeps its size. */
    if (source_size == target_size && (rule == RULE_TORCH_FLOATS || rule == RULE_TORCH_BYTES))
        rule = RULE_WHOLE_CELLS;

    for (size_t target = 0; target < target_size; target++)
        axis.windows[target] =
            weigh(&axis, rule, filter, target, axis.weights + target * axis.stride);
    if (is_fixed_point(rule))
        round_weights(&axis, rule);
    return axis;
}
