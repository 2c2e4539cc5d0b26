/* One embodiment of the experiment_cfg/metadata.json in NVIDIA's GR00T N1.5 folders. */
#ifndef SINEW_MODELS_GROOT_N15_METADATA_H
#define SINEW_MODELS_GROOT_N15_METADATA_H

#include "models/groot_common.h"

typedef struct {
    Bounds state, action;

    /* If set, the state is not scaled. Each group of these sizes gives its sines, then cosines. */
    const size_t *angle_groups;
    size_t angle_group_count;
} GrootRobot;

/* This also fills in the cameras and the sizes of the state and the action. Errors latch. */
GrootRobot read_groot_metadata(const PolicySource *source, Json metadata, Features *features);

#endif
