/* The constants that OpenVLA-OFT's code takes from its command line, and no checkpoint saves. */
#ifndef SINEW_MODELS_POLICIES_PRISMATIC_ROBOT_H
#define SINEW_MODELS_POLICIES_PRISMATIC_ROBOT_H

#include "models/policy.h"

enum {
    MAX_PRISMATIC_CAMERAS = 3,
    MAX_PRISMATIC_CHUNK = 256
};

typedef struct {
    size_t chunk_size, cameras;
    bool uses_percentiles, crops;
} PrismaticRobot;

/* Each comes from the first that tells it: --embodiment, the config's num_actions_chunk and
 * num_images_in_input, the robot in the dataset's name, or the robot of these sizes. Errors
 * latch. */
PrismaticRobot read_prismatic_robot(const PolicySource *source, const char *dataset,
                                    size_t action_size, size_t state_size);

#endif
