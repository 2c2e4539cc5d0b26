#include "nn/decoder.h"

#include <math.h>

#include "nn/layers.h"

/* In the order of an adaptive norm's outputs. */
typedef enum {
    GAIN,
    SHIFT,
    GATE
} Modulation;

static Value projection(Scope s, const DecoderConfig *c, Value x, size_t outputs, bool has_bias)
{
    x = (c->project ? c->project : linear_unbiased)(s, x, outputs);
    return has_bias ? biased(s, x) : x;
}

/* The queries, or with `first` at a head's size their gates. The builder projects only once. */
static Value gated_heads(Scope s, const DecoderConfig *c, Value x, size_t first)
{
    Graph *g = s.graph;
    size_t width = c->heads * c->head_size;
    x = projection(scope(s, "self_attn.q_proj"), c, x, 2 * width, c->attention_bias);
    x = take_channels(g, reshape(g, x, 2 * c->head_size), (Span){first, c->head_size});
    return reshape(g, x, width);
}

/* `kind` is q, k or v. */
static Value project_heads(Scope s, const DecoderConfig *c, char kind, Value x)
{
    if (kind == 'q' && c->gates_attention)
        return gated_heads(s, c, x, 0);

    size_t heads = kind == 'q' ? c->heads : c->key_heads;
    return projection(scope(s, "self_attn.%c_proj", kind), c, x, heads * c->head_size,
                      c->attention_bias);
}

static Value whole_gain(Graph *g, const DecoderConfig *c, Value gain)
{
    return c->gains_add_one ? add(g, gain, constant_filled(g, 1, channels_of(g, gain), 1)) : gain;
}

static Value norm_heads(Scope s, const DecoderConfig *c, char kind, Value x)
{
    Graph *g = s.graph;
    Value gain = parameter(scope(s, "self_attn.%c_norm", kind), "weight", SHAPE(c->head_size));
    gain = whole_gain(g, c, gain);
    if (c->has_plain_scores && kind == 'q')
        gain = scale(g, gain, sqrtf((float)c->head_size));
    return normalise(g, x, gain, NO_VALUE, c->epsilon, false);
}

static Value rotated_heads(Scope s, const DecoderConfig *c, char kind, Value x, Positions positions)
{
    x = project_heads(s, c, kind, x);
    if (c->norms_heads)
        x = norm_heads(s, c, kind, x);
    if (positions.half_rotations.id)
        x = rope(s.graph, x, positions.half_rotations, c->pairing);
    return rope_part(s.graph, x, positions.rotations, c->pairing, c->head_size);
}

static Value value_heads(Scope s, const DecoderConfig *c, Value x)
{
    x = project_heads(s, c, c->projects_keys_only ? 'k' : 'v', x);
    return c->norms_values ? plain_rms_norm(s.graph, x, c->head_size, c->epsilon) : x;
}

static Value mlp_projection(Scope s, const DecoderConfig *c, const char *name, Value x,
                            size_t outputs)
{
    return projection(scope(s, "mlp.%s", name), c, x, outputs, c->mlp_bias);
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
    Graph *g = s.graph;
    bool adapts = c->conditions.id;
    Value gain = adapts ? modulation(s, c, GAIN) : parameter(s, "weight", SHAPE(c->width));
    gain = whole_gain(g, c, gain);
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

Value decoder_mlp(Scope s, const DecoderConfig *c, Value x)
{
    Graph *g = s.graph;
    Scope norm = scope(s, "%s_layernorm", c->norms_branches ? "pre_feedforward" : "post_attention");
    Value h = decoder_norm(norm, c, x);
    Value gate = activate(g, c->activation, mlp_projection(s, c, "gate_proj", h, c->hidden));
    h = multiply(g, gate, mlp_projection(s, c, "up_proj", h, c->hidden));
    if (c->squares_activation)
        h = multiply(g, h, gate);
    if (c->norms_mixtures)
        h = rms_norm(scope(s, "mlp.ffn_sub_norm"), h, c->epsilon);
    h = mlp_projection(s, c, "down_proj", h, c->width);
    if (c->norms_branches)
        h = decoder_norm(scope(s, "post_feedforward_layernorm"), c, h);
    return add_branch(norm, c, x, h);
}

static Value finish_block(Scope s, const DecoderConfig *c, Value x, Value mixed)
{
    if (c->norms_mixtures)
        mixed = rms_norm(scope(s, "self_attn.attn_sub_norm"), mixed, c->epsilon);
    mixed = projection(scope(s, "self_attn.o_proj"), c, mixed, c->width, c->output_bias);
    if (c->norms_branches)
        mixed = decoder_norm(scope(s, "post_attention_layernorm"), c, mixed);
    return decoder_mlp(s, c, add_branch(input_norm(s), c, x, mixed));
}

Value wanted_rows(Graph *g, Value x, Value wanted)
{
    return x.id && wanted.id ? gather(g, x, wanted) : x;
}

Positions wanted_positions(Graph *g, Positions positions, Value wanted)
{
    positions.rotations = wanted_rows(g, positions.rotations, wanted);
    positions.visible = wanted_rows(g, positions.visible, wanted);
    positions.half_rotations = wanted_rows(g, positions.half_rotations, wanted);
    return positions;
}

Value narrowing_decoder_block(Scope s, const DecoderConfig *c, Value x, Positions positions,
                              Value wanted, KeyValues *cache)
{
    Graph *g = s.graph;
    Value h = decoder_norm(input_norm(s), c, x);
    Value k = rotated_heads(s, c, 'k', h, positions);
    Value v = value_heads(s, c, h);
    Positions own = wanted_positions(g, positions, wanted);
    Value q = rotated_heads(s, c, 'q', wanted_rows(g, h, wanted), own);

    cache->keys = concatenate(g, cache->keys, k);
    cache->values = concatenate(g, cache->values, v);
    h = attention(g, q, cache->keys, cache->values, own.visible, c->head_size);
    return finish_block(s, c, wanted_rows(g, x, wanted), h);
}

Value decoder_block(Scope s, const DecoderConfig *c, Value x, Positions positions, KeyValues *cache)
{
    return narrowing_decoder_block(s, c, x, positions, NO_VALUE, cache);
}

/* `h` is the norm of x. */
static Value attend_to_cache(Scope s, const DecoderConfig *c, Value x, Value h, Positions positions,
                             Value cache)
{
    Graph *g = s.graph;
    Value q = rotated_heads(s, c, 'q', h, positions);
    Value mixed = attention(g, q, cache, cache, positions.visible, c->head_size);
    if (c->gates_attention)
        mixed = multiply(g, activate(g, MAP_SIGMOID, gated_heads(s, c, h, c->head_size)), mixed);
    return finish_block(s, c, x, mixed);
}

Value cached_decoder_block(Scope s, const DecoderConfig *c, Value x, Positions positions,
                           Value wanted, KeyValues *added)
{
    Graph *g = s.graph;
    Value h = decoder_norm(input_norm(s), c, x);
    added->keys = rotated_heads(s, c, 'k', h, positions);
    added->values = value_heads(s, c, h);
    added->cache = cache_append(g, added->keys, added->values, c->head_size);

    x = wanted_rows(g, x, wanted);
    h = wanted_rows(g, h, wanted);
    return attend_to_cache(s, c, x, h, wanted_positions(g, positions, wanted), added->cache);
}

Value sharing_decoder_block(Scope s, const DecoderConfig *c, Value x, Positions positions,
                            Value cache)
{
    return attend_to_cache(s, c, x, decoder_norm(input_norm(s), c, x), positions, cache);
}

Value cross_decoder_block(Scope s, const DecoderConfig *c, Value x, Value rotations,
                          KeyValues context)
{
    Value k = project_heads(s, c, 'k', context.keys);
    Value v = value_heads(s, c, context.values);

    Value h = decoder_norm(input_norm(s), c, x);
    Value q = rotated_heads(s, c, 'q', h, (Positions){.rotations = rotations});
    return finish_block(s, c, x, attention(s.graph, q, k, v, NO_VALUE, c->head_size));
}
