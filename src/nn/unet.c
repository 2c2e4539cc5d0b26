#include "nn/unet.h"

#include "nn/layers.h"

#define NORM_EPSILON 1e-5f

typedef struct {
    const UnetConfig *config;
    Value condition; /* after its Mish */
} Unet;

static Value conv(Scope s, Value x, size_t outputs, size_t size, size_t stride)
{
    Value weight = parameter(s, "weight", SHAPE(outputs, channels_of(s.graph, x), size));
    return biased(s, convolve_sequence(s.graph, x, weight, (Window){size, stride, size / 2, 1}));
}

static Value conv_block(Scope s, const UnetConfig *c, Value x, size_t outputs)
{
    x = conv(scope(s, "block.0"), x, outputs, c->kernel_size, 1);
    return activate(s.graph, MAP_MISH, group_norm(scope(s, "block.1"), x, c->groups, NORM_EPSILON));
}

static Value affine_part(Graph *g, Linear layer, Span outputs, Value x)
{
    Linear part = {slice_rows(g, layer.weight, outputs), slice_channels(g, layer.bias, outputs)};
    return affine(g, part, x);
}

/* What a norm's result meets is computed before it, so that those steps fuse with the norm. */
static Value residual_block(Scope s, const Unet *u, Value x, size_t outputs)
{
    Graph *g = s.graph;
    size_t gains = u->config->modulates_scale ? outputs : 0;
    Linear film = linear_parameters(scope(s, "cond_encoder.1"), channels_of(g, u->condition),
                                    gains + outputs);
    Value gain = gains ? affine_part(g, film, (Span){0, gains}, u->condition) : NO_VALUE;
    Value shift = affine_part(g, film, (Span){gains, outputs}, u->condition);
    Value skip =
        channels_of(g, x) == outputs ? x : conv(scope(s, "residual_conv"), x, outputs, 1, 1);

    Value h = conv_block(scope(s, "conv1"), u->config, x, outputs);
    h = add(g, gains ? multiply(g, h, gain) : h, shift);
    return add(g, conv_block(scope(s, "conv2"), u->config, h, outputs), skip);
}

static Value two_blocks(Scope s, const Unet *u, Value x, size_t outputs)
{
    return residual_block(scope(s, "1"), u, residual_block(scope(s, "0"), u, x, outputs), outputs);
}

/* Row i of `first` and then row i of `second`, for each i. With `channels` 2 they share a row. */
static Value interleave(Graph *g, Value first, Value second, size_t rows, size_t channels)
{
    float *indices = graph_floats(g, rows, 2);
    for (size_t row = 0; indices && row < rows; row++) {
        indices[2 * row] = (float)row;
        indices[2 * row + 1] = (float)(rows + row);
    }
    return gather(g, concatenate(g, first, second),
                  constant_floats(g, indices, 2 * rows / channels, channels));
}

/* The transposed convolution of 4 taps, stride 2 and padding 1, with no product of a zero:
 *     y[2 i] = W1 x[i] + W3 x[i - 1]        y[2 i + 1] = W2 x[i] + W0 x[i + 1] */
static Value upsample(Scope s, Value x, size_t rows)
{
    enum {
        TAPS = 4
    };
    Graph *g = s.graph;
    size_t width = channels_of(g, x);
    Value weight = transposed(g, parameter(s, "weight", SHAPE(width, width, TAPS)));
    Value taps[TAPS];
    for (size_t tap = 0; tap < TAPS; tap++)
        taps[tap] = every_nth_row(g, weight, tap, TAPS);

    Value zeros = constant_filled(g, 1, width, 0);
    Value before = project(g, take_rows(g, concatenate(g, zeros, x), (Span){0, rows}), taps[3]);
    Value after = project(g, take_rows(g, concatenate(g, x, zeros), (Span){1, rows}), taps[0]);
    Value even = biased(s, add(g, project(g, x, taps[1]), before));
    Value odd = biased(s, add(g, project(g, x, taps[2]), after));
    return interleave(g, even, odd, rows, 1);
}

Value unet(Scope s, const UnetConfig *c, Value x, Value condition)
{
    Graph *g = s.graph;
    const Unet u = {c, activate(g, MAP_MISH, condition)};
    size_t outputs = channels_of(g, x);
    size_t last = c->levels - 1;

    Value skips[MAX_UNET_LEVELS];
    for (size_t level = 0; level <= last; level++) {
        Scope down = scope(s, "down_modules.%zu", level);
        x = skips[level] = two_blocks(down, &u, x, c->widths[level]);
        if (level < last)
            x = conv(scope(down, "2"), x, c->widths[level], 3, 2);
    }

    x = two_blocks(scope(s, "mid_modules"), &u, x, c->widths[last]);

    /* The first level's skip is never read. */
    for (size_t level = last; level > 0; level--) {
        Scope up = scope(s, "up_modules.%zu", last - level);
        size_t rows = c->rows >> level;
        x = two_blocks(up, &u, interleave(g, x, skips[level], rows, 2), c->widths[level - 1]);
        x = upsample(scope(up, "2"), x, rows);
    }

    UnetConfig ending = {.kernel_size = c->kernel_size, .groups = LAST_NORM_GROUPS};
    x = conv_block(scope(s, "final_conv.0"), &ending, x, c->widths[0]);
    return conv(scope(s, "final_conv.1"), x, outputs, 1, 1);
}
