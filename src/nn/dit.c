#include "nn/dit.h"

#include "nn/layers.h"
#include "nn/sinusoid.h"

/* Upstream fixes these, whatever the config says. */
#define ADAPTIVE_EPSILON 1e-5f
#define OUTPUT_EPSILON 1e-6f

enum {
    TIME_CHANNELS = 256,
    MLP_RATIO = 4
};

typedef struct {
    Value times;
    size_t index;
} Moment;

/* Every reader of the time starts with SiLU, so that is done here. */
Value dit_times(Scope s, const DitConfig *c, size_t steps, size_t buckets)
{
    Graph *g = s.graph;
    Sinusoid kind = {TIME_CHANNELS, COSINES_FIRST, .reaches_base = true};
    Value h = NO_VALUE;
    for (size_t step = 0; step < steps; step++)
        h = concatenate(g, h, sinusoid(g, kind, (Span){time_bucket(step, steps, buckets), 1}));

    Scope mlp = scope(s, "timestep_encoder.timestep_embedder");
    h = linear(scope(mlp, "linear_1"), h, dit_width(c));
    h = linear(scope(mlp, "linear_2"), activate(g, MAP_SILU, h), dit_width(c));
    return activate(g, MAP_SILU, h);
}

/* The first or second half of a layer's outputs. */
static Value linear_half(Scope s, Value x, size_t half, size_t outputs)
{
    Graph *g = s.graph;
    Span part = {half * outputs, outputs};
    Value weight = parameter(s, "weight", SHAPE(2 * outputs, channels_of(g, x)));
    Value bias = parameter(s, "bias", SHAPE(2 * outputs));
    return add(g, project(g, x, slice_rows(g, weight, part)), slice_channels(g, bias, part));
}

/* One half of the scope's layer gives the scale, and the other the shift. */
static Value adaptive_norm(Scope s, Value x, Moment moment, size_t scale_half, float epsilon)
{
    Graph *g = s.graph;
    size_t width = channels_of(g, x);
    Value gains = linear_half(s, moment.times, scale_half, width);
    Value shifts = linear_half(s, moment.times, 1 - scale_half, width);

    Span now = {moment.index, 1};
    Value gain = add(g, take_rows(g, gains, now), constant_filled(g, 1, width, 1));
    return normalise(g, x, gain, take_rows(g, shifts, now), epsilon, true);
}

static Value plain_norm(Scope s, const DitConfig *c, Value x)
{
    if (c->has_norm_weights)
        return layer_norm(s, x, c->epsilon);

    Value ones = constant_filled(s.graph, 1, channels_of(s.graph, x), 1);
    return normalise(s.graph, x, ones, NO_VALUE, c->epsilon, true);
}

static Value to_heads(Scope s, const DitConfig *c, Value x)
{
    x = linear_unbiased(s, x, dit_width(c));
    return c->attention_bias ? biased(s, x) : x;
}

static Value attend(Scope block, const DitConfig *c, Value from, Value to)
{
    Scope s = scope(block, "attn1");
    Value q = to_heads(scope(s, "to_q"), c, from);
    Value k = to_heads(scope(s, "to_k"), c, to);
    Value v = to_heads(scope(s, "to_v"), c, to);
    Value mixed = attention(s.graph, q, k, v, NO_VALUE, c->head_size);
    return linear(scope(s, "to_out.0"), mixed, dit_width(c));
}

static Value feed_forward(Scope block, const DitConfig *c, Value x)
{
    Graph *g = block.graph;
    Scope first = scope(block, "ff.net.0.proj");
    size_t hidden = MLP_RATIO * dit_width(c);

    Value h = plain_norm(scope(block, "norm3"), c, x);
    if (c->is_gated) {
        Value gate = activate(g, c->activation, linear_half(first, h, 1, hidden));
        h = multiply(g, gate, linear_half(first, h, 0, hidden));
    } else {
        h = activate(g, c->activation, linear(first, h, hidden));
    }
    return add(g, x, linear(scope(block, "ff.net.2"), h, dit_width(c)));
}

static Value attention_input(Scope block, const DitConfig *c, Value x, Moment moment, Span rows)
{
    Graph *g = block.graph;
    x = c->adapts_to_time
            ? adaptive_norm(scope(block, "norm1.linear"), x, moment, 0, ADAPTIVE_EPSILON)
            : plain_norm(scope(block, "norm1"), c, x);
    if (c->positions == 0)
        return x;

    Value table = parameter_layer(block, "pos_embed.pe", SHAPE(1, c->positions, dit_width(c)), 0);
    return add(g, x, slice_rows(g, table, rows));
}

/* The builder reuses identical nodes, so all steps share a block's keys and values of this. */
static Value context_of(Graph *g, const DitConfig *c, const DitConditions *conditions, size_t layer)
{
    if (c->text_spacing == 0)
        return conditions->context;

    bool sees_text = layer % (2 * c->text_spacing) == 0;
    return gather(g, conditions->context,
                  sees_text ? conditions->text_rows : conditions->image_rows);
}

/* Rows meet only in self-attention, so those that are not wanted end as the last one's keys. */
Value dit(Scope s, const DitConfig *c, const DitConditions *conditions, Value x, size_t step)
{
    Graph *g = s.graph;
    Moment moment = {conditions->times, step};
    Span wanted = conditions->wanted;
    Span rows = {0, wanted.first + wanted.count};
    if (!c->interleaves || c->layers < 2) {
        x = take_rows(g, x, wanted);
        rows = wanted;
    }

    for (size_t layer = 0; layer < c->layers; layer++) {
        Scope block = scope(s, "transformer_blocks.%zu", layer);
        bool attends_to_itself = c->interleaves && layer % 2 == 1;
        Value h = attention_input(block, c, x, moment, rows);
        Value seen = attends_to_itself ? h : context_of(g, c, conditions, layer);
        if (attends_to_itself && layer + 2 >= c->layers) {
            x = take_rows(g, x, wanted);
            h = take_rows(g, h, wanted);
            rows = wanted;
        }
        x = feed_forward(block, c, add(g, x, attend(block, c, h, seen)));
    }

    x = adaptive_norm(scope(s, "proj_out_1"), x, moment, 1, OUTPUT_EPSILON);
    return linear(scope(s, "proj_out_2"), x, c->output_width);
}

Value dit_self_attention(Scope s, const DitConfig *c, Value x)
{
    for (size_t layer = 0; layer < c->layers; layer++) {
        Scope block = scope(s, "transformer_blocks.%zu", layer);
        Value h = plain_norm(scope(block, "norm1"), c, x);
        x = feed_forward(block, c, add(s.graph, x, attend(block, c, h, h)));
    }
    return x;
}
