/* Names for the values of a state or an action. */
#ifndef SINEW_CLI_JOINTS_H
#define SINEW_CLI_JOINTS_H

#include "sinew.h"

typedef struct {
    char text[96];
} JointName;

/* Such as "action[5]", or "gripper" and "arm[2]" where there are groups. */
JointName name_joint(const char *vector, const sinew_group *groups, size_t group_count,
                     size_t index);

#endif
