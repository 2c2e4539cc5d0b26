/* The folders that lerobot-train writes: RUN/checkpoints/STEP/pretrained_model. */
#ifndef SINEW_FORMAT_TRAINING_RUN_H
#define SINEW_FORMAT_TRAINING_RUN_H

#include "base/file.h"

/* For any of the three folders around a policy, the policy's own: that of the step `last`, or else
 * of the highest. Another folder stands for itself. */
Path trained_policy_folder(const char *folder);

#endif
