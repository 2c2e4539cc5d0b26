#include "nn/flow.h"

#include "base/elementary.h"
#include "nn/layers.h"

Value flow_integrate(Graph *g, const FlowConfig *c, Value noise, VelocityFunction *velocity,
                     const void *context)
{
    double interval = (c->time_rises ? 1 : -1) / (double)c->steps;
    Value x = noise;
    for (size_t k = 0; k < c->steps; k++) {
        double time = c->time_rises ? (double)k / (double)c->steps : 1 + (double)k * interval;
        Value v = tap(g, "velocity", velocity(context, x, (FlowStep){k, time}));
        x = add(g, x, scale(g, v, (float)interval));
    }
    return x;
}

/* Sines and then cosines, with geometrically spaced periods. */
static Value time_embedding(Graph *g, const FlowConfig *c, FlowStep step, size_t width)
{
    float *values = graph_floats(g, 1, width);
    size_t half = width / 2;
    for (size_t i = 0; values && i < half; i++) {
        double fraction = half > 1 ? (double)i / (double)(half - 1) : 0;
        double period = c->min_period * power(c->max_period / c->min_period, fraction);
        SineCosine turn = sine_cosine(2 * PI * (float)step.time / period);
        values[i] = (float)turn.sine;
        values[half + i] = (float)turn.cosine;
    }
    return constant_floats(g, values, 1, width);
}

/* No activation parts the projection from the MLP's first layer. So with that layer as [A T],
 *     A (P x + p) + T t + b  =  (A P) x + (A p + T t + b),
 * and both brackets are constants. */
Value embed_actions(Scope s, const FlowConfig *c, Value actions, FlowStep step, size_t width)
{
    Graph *g = s.graph;
    Scope first = scope(s, "action_time_mlp_in");
    Value joint = parameter(first, "weight", SHAPE(width, 2 * width));
    Value of_actions = slice_channels(g, joint, (Span){0, width});
    Value of_time = slice_channels(g, joint, (Span){width, width});

    Value in_weight = parameter(s, "action_in_proj.weight", SHAPE(width, channels_of(g, actions)));
    Value weight = project(g, of_actions, transposed(g, in_weight));
    Value bias = project(g, parameter(s, "action_in_proj.bias", SHAPE(width)), of_actions);
    bias = biased(first, add(g, bias, project(g, time_embedding(g, c, step, width), of_time)));

    Value h = activate(g, MAP_SILU, add(g, project(g, actions, weight), bias));
    return linear(scope(s, "action_time_mlp_out"), h, width);
}
