/* The settings of GR00T N1.5, from a folder of LeRobot's or of NVIDIA's. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_N15_CONFIG_H
#define SINEW_MODELS_POLICIES_GROOT_N15_CONFIG_H

#include "models/policies/groot/task.h"
#include "models/policies/groot_n15/metadata.h"
#include "nn/action_head.h"

#define GROOT_N15_ENCODE_STEP "groot_eagle_encode_v3"
#define GROOT_N15_COLLATE_STEP "groot_eagle_collate_v3"
#define GROOT_N15_UNPACK_STEP "groot_action_unpack_unnormalize_v1"
#define GROOT_N15_METADATA_FILE "experiment_cfg/metadata.json"

typedef struct {
    const char *backbone_name, *processor_name; /* paths or Hugging Face names */
    size_t text_layers;
    size_t feature_width; /* of a projection after the backbone, or 0 without one */
    ActionHeadConfig head;
    SolverSteps steps;

    /* NVIDIA's code and LeRobot's prepare pictures and text differently. */
    bool is_nvidias;
    TaskStyle task_style;
    GrootRobot robot;
} GrootN15Config;

extern const char *const GROOT_N15_OPTIONS[];
extern const char *const GROOT_N15_PRE_STEPS[];
extern const char *const GROOT_N15_POST_STEPS[];

/* This also corrects or fills in the features. */
GrootN15Config read_groot_n15_config(const PolicySource *source, Features *features);

#endif
