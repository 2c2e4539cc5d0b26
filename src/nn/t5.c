/* Attention has no operand for a bias, so the heads are widened instead. A query gains its row of
 * the bias, and a key gains a mark in the column of its own place, which picks that row's entry. */
#include "nn/t5.h"

#include <math.h>

#include "base/elementary.h"
#include "nn/layers.h"

/* About a trained key's length, so that neither part of a head drowns the other in rounding. */
#define MARK 8.0f

/* What follows each head is cut into rows of a head's size. Indices then interleave the two. */
typedef struct {
    Value biases, marks, order;
    size_t head_size;
} Widening;

/* Near distances have a bucket each, and far ones share them on a logarithmic scale. */
static size_t bucket_of(const T5Config *c, size_t query, size_t key)
{
    const double slack = 1e-9; /* for the distances that are exactly at a bucket's start */
    size_t half = c->buckets / 2;
    size_t exact = half / 2;
    size_t bucket = key > query ? key - query : query - key;
    if (bucket >= exact) {
        double share = logarithm((double)bucket / (double)exact) /
                       logarithm((double)c->max_distance / (double)exact);
        bucket = smaller(exact + (size_t)(share * (double)(half - exact) + slack), half - 1);
    }
    return bucket + (key > query ? half : 0);
}

static Widening plan_widening(Scope s, const T5Config *c, size_t length)
{
    Graph *g = s.graph;
    size_t parts = divide_up(length, c->head_size);
    size_t added = parts * c->head_size;
    size_t heads = length * c->heads;
    const float *table = parameter_copy(s, "weight", SHAPE(c->buckets, c->heads));
    float *biases = graph_floats(g, heads, added);
    float *marks = graph_floats(g, heads, added);
    float *order = graph_floats(g, heads, 1 + parts);
    if (!table || !biases || !marks || !order)
        return (Widening){0};

    for (size_t head = 0; head < heads; head++) {
        size_t token = head / c->heads;
        for (size_t key = 0; key < length; key++)
            biases[head * added + key] =
                table[bucket_of(c, token, key) * c->heads + head % c->heads] / MARK;
        marks[head * added + token] = MARK;

        order[head * (1 + parts)] = (float)head;
        for (size_t part = 0; part < parts; part++)
            order[head * (1 + parts) + 1 + part] = (float)(heads + head * parts + part);
    }
    return (Widening){constant_floats(g, biases, heads * parts, c->head_size),
                      constant_floats(g, marks, heads * parts, c->head_size),
                      constant_floats(g, order, length, c->heads * (1 + parts)),
                      c->head_size + added};
}

static Value widened_heads(Scope s, const T5Config *c, Value x, Value added, Value order)
{
    Graph *g = s.graph;
    Value heads = reshape(g, linear_unbiased(s, x, c->heads * c->head_size), c->head_size);
    return gather(g, concatenate(g, heads, added), order);
}

static Value self_attention(Scope s, const T5Config *c, const Widening *w, Value x, Value visible)
{
    Graph *g = s.graph;
    Value q = widened_heads(scope(s, "q"), c, x, w->biases, w->order);
    Value k = widened_heads(scope(s, "k"), c, x, w->marks, w->order);
    Value v = widened_heads(scope(s, "v"), c, x, w->marks, w->order);

    /* T5 does not divide its scores. */
    q = scale(g, q, sqrtf((float)w->head_size));
    x = reshape(g, attention(g, q, k, v, visible, w->head_size), w->head_size);
    x = reshape(g, take_channels(g, x, (Span){0, c->head_size}), c->heads * c->head_size);
    return linear_unbiased(scope(s, "o"), x, c->width);
}

static Value feed_forward(Scope s, const T5Config *c, Value x)
{
    Value h = linear_unbiased(scope(s, c->is_gated ? "wi_0" : "wi"), x, c->hidden);
    h = activate(s.graph, c->activation, h);
    if (c->is_gated)
        h = multiply(s.graph, linear_unbiased(scope(s, "wi_1"), x, c->hidden), h);
    return linear_unbiased(scope(s, "wo"), h, c->width);
}

Value t5_encoder(Scope s, const T5Config *c, Value tokens, Value visible, size_t length)
{
    Graph *g = s.graph;
    Widening widening = plan_widening(
        scope(s, "encoder.block.0.layer.0.SelfAttention.relative_attention_bias"), c, length);
    Value x = gather(g, parameter(s, "shared.weight", SHAPE(c->vocabulary, c->width)), tokens);

    for (size_t index = 0; index < c->layers; index++) {
        Scope layer = scope(s, "encoder.block.%zu.layer", index);
        Value h = rms_norm(scope(layer, "0.layer_norm"), x, c->epsilon);
        x = add(g, x, self_attention(scope(layer, "0.SelfAttention"), c, &widening, h, visible));
        h = rms_norm(scope(layer, "1.layer_norm"), x, c->epsilon);
        x = add(g, x, feed_forward(scope(layer, "1.DenseReluDense"), c, h));
    }
    return rms_norm(scope(s, "encoder.final_layer_norm"), x, c->epsilon);
}
