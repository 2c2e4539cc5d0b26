/* What the robot's sensors give the policy. */
#ifndef TABLETOP_OBSERVATION_H
#define TABLETOP_OBSERVATION_H

#include <sinew.h>

#include "world.h"

/* It copies nothing, so `view` and `frame` must outlive it. */
static inline sinew_observation observation_of(const world_view *view, sinew_frame *frame)
{
    *frame = (sinew_frame){
        .camera = "top",
        .pixels = view->pixels,
        .width = WORLD_SIDE,
        .height = WORLD_SIDE,
    };
    return (sinew_observation){
        .size = sizeof(sinew_observation),
        .frames = frame,
        .frame_count = 1,
        .state = view->state,
        .state_size = WORLD_STATE_SIZE,
        .task = view->task,
    };
}

#endif
