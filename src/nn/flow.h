/* Flow matching: from noise to actions, in equal Euler steps. */
#ifndef SINEW_NN_FLOW_H
#define SINEW_NN_FLOW_H

#include "nn/layers.h"

typedef struct {
    size_t steps;
    bool time_rises;               /* from 0 at the noise to 1. Otherwise it falls from 1 to 0 */
    double min_period, max_period; /* of pi0's time embedding */
    bool has_ramp;                 /* for an overlap, in place of guidance */
    double ramp_rate;
} FlowConfig;

/* Each has a row for each action. With zero gains, or paces of 1, they change no bit. */
typedef struct {
    Value noise;
    Value earlier, gains; /* the actions to pull towards, and each step's pull, side by side */
    Value paces;          /* with a ramp instead: factors of the velocity */
} FlowInput;

typedef struct {
    size_t index;
    double time; /* at the step's start, rounded as upstream's Python has it */
} FlowStep;

typedef Value VelocityFunction(const void *context, Value actions, FlowStep step);

/* The loop is unrolled, so that whatever depends only on time is folded at load, and whatever does
 * not depend on the step is computed once. */
Value flow_integrate(Graph *g, const FlowConfig *c, FlowInput input, VelocityFunction *velocity,
                     const void *context);

/* pi0's, with a row for each step: sines and then cosines, with geometrically spaced periods. */
Value time_embeddings(Graph *g, const FlowConfig *c, Span steps, size_t width);

/* The `joint` layer of each action's projection, with a constant row for the time beside it. */
Value join_time(Graph *g, Linear projection, Linear joint, Value actions, Value time);

/* An expert's input, as in pi0: the actions projected, joined to the time, and through an MLP. */
Value embed_actions(Scope s, const FlowConfig *c, Value actions, FlowStep step, size_t width);

#endif
