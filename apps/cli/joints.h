/* The values of a state or an action, one by one. */
#ifndef SINEW_CLI_JOINTS_H
#define SINEW_CLI_JOINTS_H

#include "sinew.h"

typedef struct {
    char text[96];
} JointName;

/* Such as "action[5]", or "gripper" and "arm[2]" where there are groups. */
JointName name_joint(const char *vector, const sinew_group *groups, size_t group_count,
                     size_t index);

/* On standard error, if the state is far from the training data or seems to be in other units. */
void warn_of_strange_state(const sinew_model_info *info, const float *state);

#endif
