#include "nn/flow.h"

#include "base/elementary.h"

static FlowStep flow_step(const FlowConfig *c, size_t index)
{
    double k = (double)index;
    double steps = (double)c->steps;
    return (FlowStep){index, c->time_rises ? k / steps : 1 + k * (-1 / steps)};
}

static Value pull(Graph *g, const FlowConfig *c, FlowInput input, FlowStep step, Value x, Value v)
{
    size_t width = channels_of(g, x);
    double time_left = (c->time_rises ? 1 : 0) - step.time;
    Value estimate = add(g, scale(g, v, (float)time_left), x);
    Value gap = add(g, scale(g, estimate, -1), input.earlier);
    return multiply(g, gap, take_channels(g, input.gains, (Span){step.index * width, width}));
}

Value flow_integrate(Graph *g, const FlowConfig *c, FlowInput input, VelocityFunction *velocity,
                     const void *context)
{
    double interval = (c->time_rises ? 1 : -1) / (double)c->steps;
    Value x = input.noise;
    for (size_t k = 0; k < c->steps; k++) {
        FlowStep step = flow_step(c, k);
        Value v = tap(g, "velocity", velocity(context, x, step));
        Value move = scale(g, v, (float)interval);
        if (c->has_ramp)
            x = add(g, x, multiply(g, move, input.paces));
        else
            x = add(g, x, add(g, move, pull(g, c, input, step, x, v)));
    }
    return x;
}

Value time_embeddings(Graph *g, const FlowConfig *c, Span steps, size_t width)
{
    float *values = graph_floats(g, steps.count, width);
    size_t half = width / 2;
    for (size_t i = 0; values && i < half; i++) {
        double fraction = half > 1 ? (double)i / (double)(half - 1) : 0;
        double period = c->min_period * power(c->max_period / c->min_period, fraction);
        for (size_t row = 0; row < steps.count; row++) {
            float time = (float)flow_step(c, steps.first + row).time;
            SineCosine turn = sine_cosine(2 * PI * time / period);
            values[row * width + i] = (float)turn.sine;
            values[row * width + half + i] = (float)turn.cosine;
        }
    }
    return constant_floats(g, values, steps.count, width);
}

/* No activation parts the projection from the joint layer. So with that layer as [A T],
 *     A (P x + p) + T t + b  =  (A P) x + (A p + T t + b),
 * and both brackets are constants. */
Value join_time(Graph *g, Linear projection, Linear joint, Value actions, Value time)
{
    size_t width = channels_of(g, projection.bias);
    Value of_actions = slice_channels(g, joint.weight, (Span){0, width});
    Value of_time = slice_channels(g, joint.weight, (Span){width, channels_of(g, time)});

    Value weight = project(g, of_actions, transposed(g, projection.weight));
    Value bias = project(g, projection.bias, of_actions);
    bias = add(g, add(g, bias, project(g, time, of_time)), joint.bias);
    return affine(g, (Linear){weight, bias}, actions);
}

Value embed_actions(Scope s, const FlowConfig *c, Value actions, FlowStep step, size_t width)
{
    Graph *g = s.graph;
    Linear joint = linear_parameters(scope(s, "action_time_mlp_in"), 2 * width, width);
    Linear first = linear_parameters(scope(s, "action_in_proj"), channels_of(g, actions), width);
    Value h =
        join_time(g, first, joint, actions, time_embeddings(g, c, (Span){step.index, 1}, width));
    h = activate(g, MAP_SILU, h);
    return linear(scope(s, "action_time_mlp_out"), h, width);
}
