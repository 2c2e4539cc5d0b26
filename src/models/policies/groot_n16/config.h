/* The settings of a GR00T N1.6, as NVIDIA's code reads them. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_N16_CONFIG_H
#define SINEW_MODELS_POLICIES_GROOT_N16_CONFIG_H

#include "models/policies/groot/views.h"
#include "models/policies/groot_n16/state.h"
#include "models/shared/action_head_config.h"

typedef struct {
    const char *backbone; /* a path or a Hugging Face name */
    size_t layers, feature_width;
    ActionHeadConfig head;
    SolverSteps steps;

    ViewSteps view;
    bool formalises_task;
    StateEncoder state;
    ActionDecoder decoder;
    Bounds state_range, action_range; /* of the training data, whatever the scaling uses */
} GrootN16Config;

/* This also fills in the features. */
GrootN16Config read_groot_n16_config(const PolicySource *source, Features *features);

#endif
