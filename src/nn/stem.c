#include "nn/stem.h"

#include <math.h>

#include "nn/layers.h"

#define DEVIATION_EPSILON 1e-5
#define NORM_EPSILON 1e-6f

enum {
    NORM_GROUPS = 32
};

static Window patch_window(const StemConfig *c)
{
    return (Window){c->patch, c->patch, 0, 1};
}

Grid stem_grid(const StemConfig *c, Grid picture)
{
    for (size_t index = 0; index < c->layer_count && grid_rows(picture) > 0; index++)
        picture = window_grid(c->windows[index], picture);
    return window_grid(patch_window(c), picture);
}

static void standardise(float *filter, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += filter[i];
    double mean = total / (double)count;

    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (filter[i] - mean) * (filter[i] - mean);
    double divisor = sqrt(squares / (double)count) + DEVIATION_EPSILON;

    for (size_t i = 0; i < count; i++)
        filter[i] = (float)((filter[i] - mean) / divisor);
}

static Value standardised_weight(Scope s, Shape shape)
{
    size_t outputs = shape.sides[0];
    float *filters = parameter_copy(s, "weight", shape);
    if (!filters)
        return NO_VALUE;

    size_t depth = shape_elements(shape) / outputs;
    for (size_t output = 0; output < outputs; output++)
        standardise(filters + output * depth, depth);
    return constant_floats(s.graph, filters, outputs, depth);
}

static Shape filter_shape(const Graph *g, Value x, Value stacked, size_t outputs, Window window)
{
    size_t inputs = channels_of(g, x) + (stacked.id ? channels_of(g, stacked) : 0);
    return SHAPE(outputs, inputs, window.size, window.size);
}

static Value convolve_both(Graph *g, Value x, Value stacked, Value weight, Window window)
{
    if (stacked.id == 0)
        return convolve(g, x, weight, window);

    size_t first = channels_of(g, x) * window.size * window.size;
    Value rest = slice_channels(g, weight, (Span){first, channels_of(g, weight) - first});
    stacked = convolve(g, stacked, rest, window);
    return add(g, convolve(g, x, slice_channels(g, weight, (Span){0, first}), window), stacked);
}

Value stem(Scope s, const StemConfig *c, Value pixels, Value stacked)
{
    Graph *g = s.graph;
    Value x = pixels;
    for (size_t index = 0; index < c->layer_count; index++) {
        Scope layer = scope(s, "StdConv_%zu", index);
        Window window = c->windows[index];
        Shape shape = filter_shape(g, x, stacked, c->widths[index], window);
        x = biased(layer, convolve_both(g, x, stacked, standardised_weight(layer, shape), window));
        x = group_norm(scope(s, "GroupNorm_%zu", index), x, NORM_GROUPS, NORM_EPSILON);
        x = activate(g, MAP_RELU, x);
        stacked = NO_VALUE;
    }

    Scope last = scope(s, "embedding");
    Value weight =
        parameter(last, "weight", filter_shape(g, x, stacked, c->width, patch_window(c)));
    return biased(last, convolve_both(g, x, stacked, weight, patch_window(c)));
}
