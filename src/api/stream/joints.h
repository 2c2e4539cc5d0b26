/* The last word on each action: a joint's range and step, and what it means to hold it. */
#ifndef SINEW_API_STREAM_JOINTS_H
#define SINEW_API_STREAM_JOINTS_H

#include "base/memory.h"

typedef struct {
    float low, high, max_step;
    bool is_motion;
    float last;
} Joint;

typedef struct {
    Joint *items;
    size_t count;
    bool limits_steps, has_last;
} Joints;

bool joints_create(Joints *joints, size_t count, const sinew_stream_options *options,
                   Region *region, Error *error);

/* `position` is finite, or NULL if it is not known. */
void joints_reset(Joints *joints, const float *position);

/* Brings the action within the limits, and returns whether that changed it. */
bool joints_move(Joints *joints, float *action);

/* Writes nothing if it is not yet known where the robot is. */
void joints_hold(Joints *joints, float *action);

#endif
