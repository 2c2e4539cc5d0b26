/* Evo-1's network, for LeRobot's port and for its authors' own checkpoints. */
#ifndef SINEW_MODELS_POLICIES_EVO1_EVO1_H
#define SINEW_MODELS_POLICIES_EVO1_EVO1_H

#include "models/policies/evo1/config.h"
#include "models/shared/flow_slots.h"

typedef struct {
    const Features *features;
    Evo1Config config;
    InternVl vlm;
    Slot state;
    FlowSlots flow;
} Evo1;

/* Once the features, the config and the backbone's settings are in. */
PolicyTraits build_evo1(Evo1 *evo, Scope weights);

/* For an Architecture whose policy starts with an Evo1. */
void evo1_limit(const void *policy, PolicyLimits limits, SlotLimits *slots);
void evo1_write_prompt(const void *policy, const char *task, const PolicyInput *input,
                       Prompt *prompt);
CameraView evo1_view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera);
void evo1_predict(const void *policy, Runner *runner, const PolicyInput *input, float *actions);

#endif
