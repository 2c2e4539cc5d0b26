/* SmolVLA's options, read and checked. */
#ifndef SINEW_MODELS_POLICIES_SMOLVLA_CONFIG_H
#define SINEW_MODELS_POLICIES_SMOLVLA_CONFIG_H

#include "models/languages/smolvlm/config.h"
#include "models/policy.h"
#include "nn/flow.h"

typedef struct {
    SmolVlmConfig vlm; /* cut to the layers in use */
    DecoderConfig expert;
    size_t expert_spacing;         /* the expert has one layer for this many of the VLM's */
    size_t self_attention_spacing; /* 0: it only ever cross-attends */
    SolverSteps steps;
    FlowConfig flow;

    size_t state_width, action_width; /* padded */
    Grid canvas;
    size_t shuffle_side; /* in patches */
    bool adapts_aloha;

    bool marks_images; /* with special tokens */
    int32_t around_image_token, global_image_token;
} SmolVlaConfig;

/* Errors latch. */
SmolVlaConfig read_smolvla_config(const PolicySource *source);

static inline bool attends_to_itself(const SmolVlaConfig *c, size_t layer)
{
    return c->self_attention_spacing > 0 && layer % c->self_attention_spacing == 0;
}

extern const char *const SMOLVLA_OPTIONS[];

#endif
