#include "nn/block_transformer.h"

#include "nn/layers.h"

#define NORM_EPSILON 1e-6f

enum {
    POOL_EXPANSION = 4
};

static void write_ranges(float *ranges, Span rows, size_t first, size_t end)
{
    for (size_t row = rows.first; row < rows.first + rows.count; row++) {
        ranges[2 * row] = (float)first;
        ranges[2 * row + 1] = (float)end;
    }
}

void write_block_ranges(const TickBlocks *blocks, float *ranges)
{
    size_t task = blocks->ticks * blocks->readouts;
    size_t end = task + blocks->task;
    write_ranges(ranges, (Span){task, blocks->task}, task, end);

    for (size_t tick = 0; tick < blocks->ticks; tick++) {
        Span observation = {end, blocks->observations[tick]};
        Span readouts = {task - (tick + 1) * blocks->readouts, blocks->readouts};
        end += observation.count;
        write_ranges(ranges, observation, task, end);
        write_ranges(ranges, readouts, readouts.first, end);
    }
}

static Value attend(Scope layer, size_t heads, Value queries, Value x, Value visible)
{
    Scope s = scope(layer, "MultiHeadDotProductAttention_0");
    size_t width = channels_of(s.graph, x);
    Value q = stacked_linear(s, "qkv.weight", "qkv.bias", QUERIES, queries);
    Value k = stacked_linear(s, "qkv.weight", "qkv.bias", KEYS, x);
    Value v = stacked_linear(s, "qkv.weight", "qkv.bias", VALUES, x);
    return linear(scope(s, "out"), attention(s.graph, q, k, v, visible, width / heads), width);
}

static Value add_mlp(Scope layer, const char *norm, Value x, size_t hidden)
{
    Graph *g = layer.graph;
    Value h = layer_norm(scope(layer, "%s", norm), x, NORM_EPSILON);
    h = activate(g, MAP_GELU_TANH, linear(scope(layer, "MlpBlock_0.Dense_0"), h, hidden));
    return add(g, x, linear(scope(layer, "MlpBlock_0.Dense_1"), h, channels_of(g, x)));
}

Value block_transformer(Scope s, const BlockTransformerConfig *c, Value x, Value visible,
                        Value kept)
{
    Graph *g = s.graph;
    for (size_t index = 0; index < c->layers; index++) {
        Scope layer = scope(s, "encoderblock_%zu", index);
        Value h = layer_norm(scope(layer, "LayerNorm_0"), x, NORM_EPSILON);
        Value queries = h;
        if (index + 1 == c->layers) {
            queries = gather(g, h, kept);
            visible = gather(g, visible, kept);
            x = gather(g, x, kept);
        }
        x = add(g, x, attend(layer, c->heads, queries, h, visible));
        x = add_mlp(layer, "LayerNorm_1", x, c->hidden);
    }
    return layer_norm(scope(s, "encoder_norm"), x, NORM_EPSILON);
}

Value attention_pool(Scope s, Value x, size_t heads)
{
    size_t width = channels_of(s.graph, x);
    x = attend(s, heads, parameter(s, "probe", SHAPE(1, 1, width)), x, NO_VALUE);
    return add_mlp(s, "LayerNorm_0", x, POOL_EXPANSION * width);
}
