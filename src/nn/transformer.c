#include "nn/transformer.h"

#include "nn/layers.h"

#define NORM_EPSILON 1e-5f

static Value in_projection(Scope s, HeadKind kind, Value x)
{
    return stacked_linear(s, "in_proj_weight", "in_proj_bias", kind, x);
}

static Value masked_attention(Scope s, size_t heads, Value queries, Value keys, Value values,
                              Value visible)
{
    size_t width = channels_of(s.graph, queries);
    Value q = in_projection(s, QUERIES, queries);
    Value k = in_projection(s, KEYS, keys);
    Value v = in_projection(s, VALUES, values);
    Value mixed = attention(s.graph, q, k, v, visible, width / heads);
    return linear(scope(s, "out_proj"), mixed, width);
}

Value multihead_attention(Scope s, size_t heads, Value queries, Value keys, Value values)
{
    return masked_attention(s, heads, queries, keys, values, NO_VALUE);
}

static Value positioned(Graph *g, Sequence x)
{
    return x.positions.id ? add(g, x.tokens, x.positions) : x.tokens;
}

static Value attend(Scope s, const TransformerConfig *c, Sequence from, Sequence to, Value visible)
{
    Value queries = positioned(s.graph, from);
    return masked_attention(s, c->heads, queries, positioned(s.graph, to), to.tokens, visible);
}

/* A sublayer's one norm comes either before it or after its residual sum. */

static Value enter(Scope norm, const TransformerConfig *c, Value x)
{
    return c->pre_norm ? layer_norm(norm, x, NORM_EPSILON) : x;
}

static Value leave(Scope norm, const TransformerConfig *c, Value x, Value change)
{
    x = add(norm.graph, x, change);
    return c->pre_norm ? x : layer_norm(norm, x, NORM_EPSILON);
}

static Value self_attention(Scope layer, const TransformerConfig *c, Sequence x, Value visible)
{
    Scope norm = scope(layer, "norm1");
    Sequence inner = {enter(norm, c, x.tokens), x.positions};
    return leave(norm, c, x.tokens, attend(scope(layer, "self_attn"), c, inner, inner, visible));
}

static Value cross_attention(Scope layer, const TransformerConfig *c, Sequence x, Sequence memory)
{
    Scope norm = scope(layer, "norm2");
    Sequence inner = {enter(norm, c, x.tokens), x.positions};
    Value change = attend(scope(layer, "multihead_attn"), c, inner, memory, NO_VALUE);
    return leave(norm, c, x.tokens, change);
}

static Value feed_forward(Scope layer, Scope norm, const TransformerConfig *c, Value x)
{
    Value h = linear(scope(layer, "linear1"), enter(norm, c, x), c->hidden);
    h = activate(layer.graph, c->activation, h);
    return leave(norm, c, x, linear(scope(layer, "linear2"), h, c->width));
}

Value encoder_layer(Scope layer, const TransformerConfig *c, Sequence input, Value visible)
{
    return feed_forward(layer, scope(layer, "norm2"), c, self_attention(layer, c, input, visible));
}

Value transformer_encoder(Scope s, const TransformerConfig *c, Sequence input)
{
    for (size_t index = 0; index < c->encoder_layers; index++)
        input.tokens = encoder_layer(scope(s, "layers.%zu", index), c, input, NO_VALUE);
    return c->pre_norm ? layer_norm(scope(s, "norm"), input.tokens, NORM_EPSILON) : input.tokens;
}

static Sequence first_rows(Graph *g, Sequence x, size_t count)
{
    Value tokens = take_rows(g, x.tokens, (Span){0, count});
    return (Sequence){tokens,
                      x.positions.id ? slice_rows(g, x.positions, (Span){0, count}) : NO_VALUE};
}

Value transformer_decoder(Scope s, const TransformerConfig *c, Sequence queries, Sequence memory,
                          size_t kept)
{
    for (size_t index = 0; index < c->decoder_layers; index++) {
        Scope layer = scope(s, "layers.%zu", index);
        queries.tokens = self_attention(layer, c, queries, NO_VALUE);
        if (kept > 0 && index + 1 == c->decoder_layers)
            queries = first_rows(s.graph, queries, kept);
        queries.tokens = cross_attention(layer, c, queries, memory);
        queries.tokens = feed_forward(layer, scope(layer, "norm3"), c, queries.tokens);
    }
    return c->lacks_decoder_norm ? queries.tokens
                                 : layer_norm(scope(s, "norm"), queries.tokens, NORM_EPSILON);
}
