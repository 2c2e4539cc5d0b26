/* VLA-JEPA's settings, from config.json and its processor steps. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_VLA_JEPA_CONFIG_H
#define SINEW_MODELS_POLICIES_VLA_JEPA_CONFIG_H

#include "models/backbones/qwen3_vl.h"

#define JEPA_CLIP_STEP "vla_jepa_clip_actions"
#define JEPA_SNAP_STEP "vla_jepa_pre_snap_gripper"
#define JEPA_BINARISE_STEP "vla_jepa_binarize_gripper"

typedef struct {
    bool is_on;
    size_t column;
    float threshold;
} GripperStep;

typedef struct {
    ChatTurn turn;
    const char *text; /* the filled template, with a zero for each place where the task goes */
    size_t text_length;
    int32_t embodied_token;
    size_t embodied_count;

    Extent shrunk; /* the size of the first resize, or zeros without one */
    bool clips;
    GripperStep snap, binarise;
} JepaConfig;

extern const char *const VLA_JEPA_OPTIONS[];

/* The backbone's tokenizer, with the action tokens and then the embodied token added. */
TokenizerPlan plan_jepa_tokenizer(const PolicySource *source);

void read_jepa_config(JepaConfig *config, const PolicySource *source, const TokenizerPlan *plan);

#endif
