#ifndef SINEW_CLI_TYPICAL_OBSERVATION_H
#define SINEW_CLI_TYPICAL_OBSERVATION_H

#include "sinew.h"

/* With the states in the middle of the training data, for runs whose actions do not matter. */
static inline sinew_observation typical_observation(const sinew_model_info *info,
                                                    const sinew_frame *frames, size_t frame_count,
                                                    const char *task)
{
    return (sinew_observation){.size = sizeof(sinew_observation),
                               .frames = frames,
                               .frame_count = frame_count,
                               .state = info->typical_state,
                               .state_size = info->state_size,
                               .environment_state = info->typical_environment_state,
                               .environment_state_size = info->environment_state_size,
                               .task = task};
}

#endif
