/* The same episodes through an action stream: the arm moves at 30 Hz while the policy thinks. */
#ifndef TABLETOP_STREAMING_H
#define TABLETOP_STREAMING_H

#include "animation.h"
#include "options.h"

typedef struct streaming {
    sinew_stream *stream;
    bool is_real_time;
    _Atomic long ticks; /* which are the clock, unless time is real */

    /* From one action's x and y to the next's, where a new chunk came between them. In pixels.
     * After a grasp the goal rightly leaps to the bowl, so the last two leave those seams out. */
    size_t seams, steady_seams;
    double largest_jump, largest_steady_jump, total_steady_jump;
} streaming;

sinew_status streaming_open(streaming *run, const sinew_model *model, const options *given,
                            sinew_error *error);
sinew_status streaming_play(streaming *run, world *scene, animation *film, sinew_error *error);
void streaming_report(const streaming *run, const options *given, size_t successes);

#endif
