/* Octo's config.json, as tools/export_octo.py leaves it. Errors latch in the config's. */
#ifndef SINEW_MODELS_POLICIES_OCTO_CONFIG_H
#define SINEW_MODELS_POLICIES_OCTO_CONFIG_H

#include "models/policies/octo/inputs.h"
#include "nn/block_transformer.h"
#include "nn/diffusion_head.h"
#include "nn/t5.h"

typedef struct {
    const char *name;
    T5Config encoder;
    size_t length; /* with its padding */
    int32_t padding_id;
    bool is_repeated; /* in each tick's observation */
} OctoTask;

typedef struct {
    const char *readout_name;
    size_t readouts; /* in each tick */
    bool pools_by_attention, diffuses;
    DiffusionHeadConfig chunk; /* only its sides and limit, unless it diffuses */
} OctoHead;

enum {
    OCTO_POOL_HEADS = 8
};

typedef struct {
    size_t width;
    size_t max_ticks; /* that have positions */
    BlockTransformerConfig transformer;

    /* The first release counted each group's first token to the group before it. */
    bool has_early_masks;

    OctoInputs inputs;
    OctoTask task;
    OctoHead head;
} OctoConfig;

/* Also fills in the features, but for the action's size. */
OctoConfig read_octo_config(const PolicySource *source, Features *features,
                            TokenizerPlan *tokenizer);

#endif
