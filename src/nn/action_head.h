/* The flow-matching head of GR00T and VLA-JEPA.
 *
 *     context = self-attention(norm(features))
 *     x = noise;  for t = 0, 1/N ...:
 *         x += decode(DiT([state token, learned tokens, encode(x, t)], context, t)) / N
 *
 * It taps "state_token", each step's "velocity", and "context" unless that is the features. */
#ifndef SINEW_NN_ACTION_HEAD_H
#define SINEW_NN_ACTION_HEAD_H

#include "nn/dit.h"
#include "nn/flow.h"

typedef struct {
    bool norms_features;
    DitConfig refiner; /* the self-attention over the features, which may have no layers */
    DitConfig dit;

    size_t state_width;           /* 0 without a state token */
    size_t horizon, action_width; /* of the noise and the result */
    size_t hidden;                /* of the state's encoder and the actions' decoder */
    size_t future_tokens;
    size_t positions; /* rows of the actions' learned position table, or 0 */
    size_t steps, time_buckets;
    bool has_ramp; /* as in FlowConfig */
    double ramp_rate;

    /* The encoders and the decoder have weights for each embodiment, or with 0 are plain layers. */
    size_t embodiments, embodiment;
} ActionHeadConfig;

typedef struct {
    Value features;              /* the backbone's */
    Value text_rows, image_rows; /* indices into those, one a row, if the DiT has a text_spacing */
    Value state;                 /* one row, or NO_VALUE to leave its token out */
    FlowInput flow;              /* all rows of the horizon, since each sees every other */
} ActionHeadInput;

static inline FlowConfig head_flow(const ActionHeadConfig *c)
{
    return (FlowConfig){
        .steps = c->steps, .time_rises = true, .has_ramp = c->has_ramp, .ramp_rate = c->ramp_rate};
}

/* The normalised chunk. Claims every tensor of the scope. */
Value action_head(Scope s, const ActionHeadConfig *c, ActionHeadInput input);

#endif
