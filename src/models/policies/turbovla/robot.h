/* What the authors' two evaluations do to a state and to the actions. */
#ifndef SINEW_MODELS_POLICIES_TURBOVLA_ROBOT_H
#define SINEW_MODELS_POLICIES_TURBOVLA_ROBOT_H

#include "models/policy.h"

typedef struct {
    const Features *features;
    bool is_robotwin;

    /* In the network's order, and without sizes if the user declined them. LIBERO's state has its
     * mean and its deviation. */
    Bounds state, action;
    const bool *is_gripper; /* for each value of an action */

    /* In the robot's order. */
    Bounds state_range, action_range;
    float *typical_state;
} TurboRobot;

TurboRobot read_turbo_robot(const PolicySource *source, bool is_robotwin);

/* As the Architecture's functions. A gripper stays as the network gave it until the last. */
void turbo_normalise_state(const TurboRobot *robot, float *state);
void turbo_unnormalise(const TurboRobot *robot, float *actions);
void turbo_binarise_grippers(const TurboRobot *robot, float *actions);

#endif
