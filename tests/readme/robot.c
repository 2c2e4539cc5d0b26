/* What the README's C leaves to its reader: a model, a robot and a clock. */
#include <math.h>
#include <sinew.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    JOINTS = 3,
    WANTED_MOVES = 10
};

bool wait_for_tick(void);
const sinew_observation *read_sensors(void);
void move_arm(const float *action);

static int moves;

bool wait_for_tick(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000000 / 30}, NULL);
    return moves < WANTED_MOVES;
}

const sinew_observation *read_sensors(void)
{
    static const uint8_t pixels[64 * 64 * 3];
    static const float state[] = {32, 32, 0, 0};
    static const sinew_frame frame = {.camera = "top", .pixels = pixels, .width = 64, .height = 64};
    static const sinew_observation observation = {.size = sizeof observation,
                                                  .frames = &frame,
                                                  .frame_count = 1,
                                                  .state = state,
                                                  .state_size = 4,
                                                  .task = "put the red block in the blue bowl"};
    return &observation;
}

void move_arm(const float *action)
{
    for (int joint = 0; joint < JOINTS; joint++)
        if (!isfinite(action[joint]))
            exit(EXIT_FAILURE);
    moves++;
}

int main(void)
{
    sinew_error error;
    sinew_model *model = NULL;
    sinew_stream *stream = NULL;
    if (!sinew_model_load("examples/tabletop/policy", NULL, &model, &error) &&
        !sinew_stream_create(model, NULL, &stream, &error)) {
#ifdef HAS_SNIPPET
#include "snippet.inc"
#endif
    }

    sinew_stream_free(stream);
    sinew_model_free(model);
    if (moves < WANTED_MOVES)
        fprintf(stderr, "the arm moved %d times: %s\n", moves, error.message);
    return moves < WANTED_MOVES;
}
