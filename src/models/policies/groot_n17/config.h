/* The settings of a GR00T N1.7, from LeRobot's folder or from NVIDIA's. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_N17_CONFIG_H
#define SINEW_MODELS_POLICIES_GROOT_N17_CONFIG_H

#include "models/policies/groot/actions.h"
#include "models/policies/groot/views.h"
#include "models/shared/action_head_config.h"

#define GROOT_N17_PACK_STEP "groot_n1_7_pack_inputs_v1"
#define GROOT_N17_ENCODE_STEP "groot_n1_7_vlm_encode_v1"
#define GROOT_N17_DECODE_STEP "groot_n1_7_action_decode_v1"
#define GROOT_N17_UNPACK_STEP "groot_action_unpack_unnormalize_v2"

typedef struct {
    /* The model. */
    const char *backbone, *processor; /* a path or a Hugging Face name */
    size_t layers, feature_width;
    ActionHeadConfig head;
    SolverSteps steps;

    /* Its processors. */
    ViewOrder order;
    ViewSteps view;
    bool formalises_task;
    Bounds state;
    bool clips_state;
    ActionDecoder decoder;
    Bounds state_range, action_range; /* of the training data, whatever the scaling uses */
} GrootN17Config;

extern const char *const GROOT_N17_OPTIONS[];

/* Each also sets the sizes of the state and the chunk, and NVIDIA's all the other features. */
void read_lerobot_n17(GrootN17Config *c, const PolicySource *source, Features *features);
void read_nvidia_n17(GrootN17Config *c, const PolicySource *source, Features *features);

/* ---- For both readers ---- */

/* From NVIDIA's config.json. With no value, it gives the published model's. */
void read_n17_model(GrootN17Config *c, const PolicySource *source, Json config);

/* What a checkpoint that saves no mapping of tags to sets of weights uses. Close it. */
Json usual_n17_embodiments(Error *error);

/* Shortens the chunk to the rows that the embodiment was trained on. */
void limit_n17_chunk(const GrootN17Config *c, Json modalities, const char *tag, Features *features);

/* Takes the sizes of the state and of an action from their statistics. */
void settle_n17_sizes(const GrootN17Config *c, const PolicySource *source, Features *features);

#endif
