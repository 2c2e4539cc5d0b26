#include "nn/decoder.h"

#include "nn/layers.h"

/* In the order of an adaptive norm's outputs. */
typedef enum {
    GAIN,
    SHIFT,
    GATE
} Modulation;

static Value projection(Scope s, Value x, size_t outputs, bool has_bias)
{
    return has_bias ? linear(s, x, outputs) : linear_unbiased(s, x, outputs);
}

/* `kind` is q, k or v. */
static Value project_heads(Scope s, const DecoderConfig *c, char kind, Value x)
{
    size_t heads = kind == 'q' ? c->heads : c->key_heads;
    return projection(scope(s, "self_attn.%c_proj", kind), x, heads * c->head_size,
                      c->attention_bias);
}

static Value rotated_heads(Scope s, const DecoderConfig *c, char kind, Value x, Value rotations)
{
    x = project_heads(s, c, kind, x);
    if (c->norms_heads) {
        Value weight =
            parameter(scope(s, "self_attn.%c_norm", kind), "weight", SHAPE(c->head_size));
        x = normalise(s.graph, x, weight, NO_VALUE, c->epsilon, false);
    }
    return rope(s.graph, x, rotations, c->pairing);
}

static Value mlp_projection(Scope s, const DecoderConfig *c, const char *name, Value x,
                            size_t outputs)
{
    return projection(scope(s, "mlp.%s", name), x, outputs, c->mlp_bias);
}

static Value modulation(Scope norm, const DecoderConfig *c, Modulation part)
{
    Graph *g = norm.graph;
    Linear all =
        linear_parameters(scope(norm, "dense"), channels_of(g, c->conditions), 3 * c->width);
    Span outputs = {part * c->width, c->width};
    Linear own = {slice_rows(g, all.weight, outputs), slice_channels(g, all.bias, outputs)};
    return take_rows(g, affine(g, own, c->conditions), (Span){c->condition_row, 1});
}

Value decoder_norm(Scope s, const DecoderConfig *c, Value x)
{
    /* One address, so that an unrolled loop's sums are shared. */
    static const float one = 1;

    Graph *g = s.graph;
    bool adapts = c->conditions.id;
    Value gain = adapts ? modulation(s, c, GAIN) : parameter(s, "weight", SHAPE(c->width));
    if (c->gains_add_one)
        gain = add(
            g, gain,
            constant(g,
                     (Matrix){.type = ELEMENT_F32, .data = &one, .rows = 1, .columns = c->width}));
    return normalise(g, x, gain, adapts ? modulation(s, c, SHIFT) : NO_VALUE, c->epsilon, false);
}

static Value add_branch(Scope norm, const DecoderConfig *c, Value x, Value branch)
{
    if (c->conditions.id)
        branch = multiply(norm.graph, branch, modulation(norm, c, GATE));
    return add(norm.graph, x, branch);
}

static Scope input_norm(Scope s)
{
    return scope(s, "input_layernorm");
}

static Value finish_block(Scope s, const DecoderConfig *c, Value x, Value mixed)
{
    Graph *g = s.graph;
    mixed = projection(scope(s, "self_attn.o_proj"), mixed, c->width, c->output_bias);
    x = add_branch(input_norm(s), c, x, mixed);

    Scope norm = scope(s, "post_attention_layernorm");
    Value h = decoder_norm(norm, c, x);
    Value gate = activate(g, c->activation, mlp_projection(s, c, "gate_proj", h, c->hidden));
    h = multiply(g, gate, mlp_projection(s, c, "up_proj", h, c->hidden));
    return add_branch(norm, c, x, mlp_projection(s, c, "down_proj", h, c->width));
}

static Value wanted_rows(Graph *g, Value x, Value wanted)
{
    return x.id && wanted.id ? gather(g, x, wanted) : x;
}

static Value wanted_queries(Scope s, const DecoderConfig *c, Value h, Value rotations, Value wanted)
{
    h = wanted_rows(s.graph, h, wanted);
    return rotated_heads(s, c, 'q', h, wanted_rows(s.graph, rotations, wanted));
}

Value narrowing_decoder_block(Scope s, const DecoderConfig *c, Value x, Positions positions,
                              Value wanted, KeyValues *cache)
{
    Graph *g = s.graph;
    Value h = decoder_norm(input_norm(s), c, x);
    Value q = wanted_queries(s, c, h, positions.rotations, wanted);
    Value k = rotated_heads(s, c, 'k', h, positions.rotations);
    Value v = project_heads(s, c, 'v', h);

    cache->keys = concatenate(g, cache->keys, k);
    cache->values = concatenate(g, cache->values, v);
    Value visible = wanted_rows(g, positions.visible, wanted);
    h = attention(g, q, cache->keys, cache->values, visible, c->head_size);
    return finish_block(s, c, wanted_rows(g, x, wanted), h);
}

Value decoder_block(Scope s, const DecoderConfig *c, Value x, Positions positions, KeyValues *cache)
{
    return narrowing_decoder_block(s, c, x, positions, NO_VALUE, cache);
}

Value cached_decoder_block(Scope s, const DecoderConfig *c, Value x, Positions positions,
                           Value wanted, KeyValues *added)
{
    Graph *g = s.graph;
    Value h = decoder_norm(input_norm(s), c, x);
    added->keys = rotated_heads(s, c, 'k', h, positions.rotations);
    added->values = project_heads(s, c, 'v', h);
    Value cache = cache_append(g, added->keys, added->values, c->head_size);

    x = wanted_rows(g, x, wanted);
    Value visible = wanted_rows(g, positions.visible, wanted);
    Value q = wanted_queries(s, c, h, positions.rotations, wanted);
    return finish_block(s, c, x, attention(g, q, cache, cache, visible, c->head_size));
}

Value cross_decoder_block(Scope s, const DecoderConfig *c, Value x, Value rotations,
                          KeyValues context)
{
    Value k = project_heads(s, c, 'k', context.keys);
    Value v = project_heads(s, c, 'v', context.values);

    Value h = decoder_norm(input_norm(s), c, x);
    Value q = rotated_heads(s, c, 'q', h, rotations);
    return finish_block(s, c, x, attention(s.graph, q, k, v, NO_VALUE, c->head_size));
}
