/* A control loop over a stream, whose clock moves only when the test says so. */
#ifndef SINEW_TESTS_LOOP_H
#define SINEW_TESTS_LOOP_H

#include "support/fixture_policy.h"

enum {
    LOOP_FPS = 30,
    MAX_JOINTS = 64
};

typedef struct {
    Fixture *fixture;
    sinew_model *model;
    const sinew_model_info *info;
    sinew_stream *stream;
    sinew_session *reference; /* for the chunks to expect */
    _Atomic size_t tick;
} Loop;

typedef struct {
    sinew_tick kind;
    float values[MAX_JOINTS]; /* NaN where nothing was written */
} Action;

#define TICKS(count) ((count) / (double)LOOP_FPS)

/* Sets the options' size, rate and clock. */
Loop *loop_open(Fixture *fixture, sinew_stream_options options);
Loop *loop_open_with(Fixture *fixture, sinew_load_options load, sinew_stream_options options);
void loop_close(Loop *loop);

/* What the robot senses at a tick: each has its own state, and its noise comes from the seed. */
sinew_observation sensed_at(Fixture *fixture, size_t tick);

/* What a session gives for that, as the episode's prediction of this number. */
Chunk chunk_at(const Loop *loop, size_t tick, uint64_t number, const sinew_overlap *overlap);

void loop_observe(Loop *loop);
Action loop_take(Loop *loop); /* and moves the clock on */

/* Observes, waits for the computing, and takes. */
Action loop_tick(Loop *loop);

/* The same, until there is a first chunk. Returns the action that moved. */
Action loop_start(Loop *loop);

sinew_stream_status loop_status(const Loop *loop);

/* The action must move, with the bytes of that row. */
void expect_row(const Loop *loop, Action action, const Chunk *chunk, size_t row);

#endif
