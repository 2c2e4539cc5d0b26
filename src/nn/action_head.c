#include "nn/action_head.h"

#include "nn/sinusoid.h"

#define NORM_EPSILON 1e-5f

typedef struct {
    const ActionHeadConfig *config;
    Scope scope;
    Value leading; /* the tokens before the actions' */
    DitConditions conditions;
} Head;

static Linear own_layer(Scope s, const ActionHeadConfig *c, size_t inputs, size_t outputs)
{
    if (c->embodiments == 0)
        return linear_parameters(s, inputs, outputs);
    return chosen_parameters(s, "W", "b", SHAPE(c->embodiments, inputs, outputs), c->embodiment);
}

static Value two_layers(Scope s, const ActionHeadConfig *c, Value x, size_t outputs)
{
    Graph *g = s.graph;
    x = affine(g, own_layer(scope(s, "layer1"), c, channels_of(g, x), c->hidden), x);
    x = activate(g, MAP_RELU, x);
    return affine(g, own_layer(scope(s, "layer2"), c, c->hidden, outputs), x);
}

static Value encode_actions(Scope head, const ActionHeadConfig *c, Value actions, size_t step)
{
    Graph *g = head.graph;
    size_t width = dit_width(&c->dit);
    const char *stem = c->embodiments > 0 ? "action_encoder.W" : "action_encoder.layer";
    Linear first = own_layer(scope(head, "%s1", stem), c, c->action_width, width);
    Linear joint = own_layer(scope(head, "%s2", stem), c, 2 * width, width);
    Linear last = own_layer(scope(head, "%s3", stem), c, width, width);

    Span bucket = {time_bucket(step, c->steps, c->time_buckets), 1};
    Value time = sinusoid(g, (Sinusoid){.width = width, .order = SINES_FIRST}, bucket);
    Value x = affine(g, last, activate(g, MAP_SILU, join_time(g, first, joint, actions, time)));
    if (c->positions == 0)
        return x;

    Value table = parameter(head, "position_embedding.weight", SHAPE(c->positions, width));
    return add(g, x, slice_rows(g, table, (Span){0, c->horizon}));
}

static Value velocity(const void *context, Value actions, FlowStep step)
{
    const Head *head = context;
    const ActionHeadConfig *c = head->config;
    Scope s = head->scope;

    Value x = concatenate(s.graph, head->leading, encode_actions(s, c, actions, step.index));
    x = dit(scope(s, "model"), &c->dit, &head->conditions, x, step.index);
    return two_layers(scope(s, "action_decoder"), c, x, c->action_width);
}

static Value refine_features(Scope s, const ActionHeadConfig *c, Value features)
{
    Value x = c->norms_features ? layer_norm(scope(s, "vlln"), features, NORM_EPSILON) : features;
    x = dit_self_attention(scope(s, "vl_self_attention"), &c->refiner, x);
    return x.id == features.id ? x : tap(s.graph, "context", x);
}

static Value leading_tokens(Scope s, const ActionHeadConfig *c, Value state)
{
    Graph *g = s.graph;
    size_t width = dit_width(&c->dit);
    if (state.id)
        state = tap(g, "state_token", two_layers(scope(s, "state_encoder"), c, state, width));
    else
        ignore_parameters(s, "state_encoder.");

    const char *name = "future_tokens.weight";
    if (c->future_tokens > 0)
        return concatenate(g, state, parameter(s, name, SHAPE(c->future_tokens, width)));

    /* A config that asks for none still saves an empty table. */
    if (has_parameter(s, name) && shape_elements(parameter_shape(s, name)) == 0)
        ignore_parameters(s, name);
    return state;
}

Value action_head(Scope s, const ActionHeadConfig *c, ActionHeadInput input)
{
    Head head = {.config = c, .scope = s, .leading = leading_tokens(s, c, input.state)};
    head.conditions.context = refine_features(s, c, input.features);
    head.conditions.text_rows = input.text_rows;
    head.conditions.image_rows = input.image_rows;
    head.conditions.times = dit_times(scope(s, "model"), &c->dit, c->steps, c->time_buckets);
    head.conditions.wanted = (Span){(input.state.id ? 1 : 0) + c->future_tokens, c->horizon};

    FlowConfig flow = head_flow(c);
    return flow_integrate(s.graph, &flow, input.flow, velocity, &head);
}
