#include "nn/layers.h"

#include <math.h>

static Value vector(Scope s, const char *name, Value like)
{
    return parameter(s, name, SHAPE(channels_of(s.graph, like)));
}

Value biased(Scope s, Value x)
{
    return add(s.graph, x, vector(s, "bias", x));
}

Value linear_unbiased(Scope s, Value x, size_t outputs)
{
    return project(s.graph, x, parameter(s, "weight", SHAPE(outputs, channels_of(s.graph, x))));
}

Value linear(Scope s, Value x, size_t outputs)
{
    return biased(s, linear_unbiased(s, x, outputs));
}

Value delicate_linear(Scope s, Value x, size_t outputs)
{
    Value weight = parameter(s, "weight", SHAPE(outputs, channels_of(s.graph, x)));
    return biased(s, project_delicately(s.graph, x, weight));
}

Value stacked_linear(Scope s, const char *weight, const char *bias, HeadKind kind, Value x)
{
    Graph *g = s.graph;
    size_t width = channels_of(g, x);
    Span part = {kind * width, width};

    Value weights = parameter(s, weight, SHAPE(HEAD_KINDS * width, width));
    Value biases = parameter(s, bias, SHAPE(HEAD_KINDS * width));
    x = project(g, x, slice_rows(g, weights, part));
    return add(g, x, slice_channels(g, biases, part));
}

Value conv_unbiased(Scope s, Value x, size_t outputs, Window window)
{
    Shape shape = SHAPE(outputs, channels_of(s.graph, x), window.size, window.size);
    return convolve(s.graph, x, parameter(s, "weight", shape), window);
}

Linear linear_parameters(Scope s, size_t inputs, size_t outputs)
{
    Value weight = parameter(s, "weight", SHAPE(outputs, inputs));
    return (Linear){weight, parameter(s, "bias", SHAPE(outputs))};
}

Value affine(Graph *g, Linear layer, Value x)
{
    return add(g, project(g, x, layer.weight), layer.bias);
}

Linear chosen_parameters(Scope s, const char *weight, const char *bias, Shape shape, size_t index)
{
    Value weights = transposed(s.graph, parameter_layer(s, weight, shape, index));
    Value biases = parameter(s, bias, SHAPE(shape.sides[0], shape.sides[2]));
    return (Linear){weights, slice_rows(s.graph, biases, (Span){index, 1})};
}

Value take_rows(Graph *g, Value x, Span rows)
{
    float *indices = graph_floats(g, rows.count, 1);
    for (size_t row = 0; indices && row < rows.count; row++)
        indices[row] = (float)(rows.first + row);
    return gather(g, x, constant_floats(g, indices, rows.count, 1));
}

Value mean_of_parts(Graph *g, Value x, size_t width)
{
    Value sum = take_channels(g, x, (Span){0, width});
    for (size_t first = width; sum.id && first < channels_of(g, x); first += width)
        sum = add(g, take_channels(g, x, (Span){first, width}), sum);
    return scale(g, sum, (float)width / (float)channels_of(g, x));
}

Value layer_norm(Scope s, Value x, float epsilon)
{
    Value weight = vector(s, "weight", x);
    return normalise(s.graph, x, weight, vector(s, "bias", x), epsilon, true);
}

Value rms_norm(Scope s, Value x, float epsilon)
{
    return normalise(s.graph, x, vector(s, "weight", x), NO_VALUE, epsilon, false);
}

Value plain_rms_norm(Graph *g, Value x, size_t width, float epsilon)
{
    return normalise(g, x, constant_filled(g, 1, width, 1), NO_VALUE, epsilon, false);
}

Value group_norm(Scope s, Value x, size_t groups, float epsilon)
{
    Value weight = vector(s, "weight", x);
    return normalise_groups(s.graph, x, weight, vector(s, "bias", x), epsilon, groups);
}

Value batch_norm(Scope s, Value x, float epsilon)
{
    Graph *g = s.graph;
    size_t channels = channels_of(g, x);
    float *gain = parameter_values(s, "weight", channels);
    float *shift = parameter_values(s, "bias", channels);
    const float *mean = parameter_values(s, "running_mean", channels);
    const float *variance = parameter_values(s, "running_var", channels);
    ignore_parameters(s, "num_batches_tracked");
    if (!gain || !shift || !mean || !variance)
        return NO_VALUE;

    for (size_t i = 0; i < channels; i++) {
        gain[i] /= sqrtf(variance[i] + epsilon);
        shift[i] -= mean[i] * gain[i];
    }

    x = multiply(g, x, constant_floats(g, gain, 1, channels));
    return add(g, x, constant_floats(g, shift, 1, channels));
}
