/* One embodiment of the experiment_cfg/metadata.json in NVIDIA's GR00T N1.5 folders. */
#ifndef SINEW_MODELS_POLICIES_GROOT_N15_METADATA_H
#define SINEW_MODELS_POLICIES_GROOT_N15_METADATA_H

#include "models/policy.h"

typedef struct {
    Bounds state, action;
    Bounds action_scale; /* what a normalised -1 and 1 stand for */

    /* If there are any, the state is not scaled. Each gives its sines, then its cosines. */
    GroupList angle_groups;
} GrootRobot;

/* This also fills in the cameras, and the sizes and groups of the state and the action. Errors
 * latch. */
GrootRobot read_groot_metadata(const PolicySource *source, Json metadata, Features *features);

#endif
