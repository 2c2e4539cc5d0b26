#include "support/loop.h"

#include <math.h>
#include <string.h>

enum {
    SEED = 40,
    LONGEST_WAIT = 100
};

static double read_clock(void *context)
{
    const Loop *loop = context;
    return TICKS((double)loop->tick);
}

Loop *loop_open_with(Fixture *fixture, sinew_load_options load, sinew_stream_options options)
{
    Loop *loop = fixture_allocate(fixture, 1, sizeof *loop);
    loop->fixture = fixture;
    loop->model = load_model(fixture, load);
    loop->info = sinew_model_describe(loop->model);

    sinew_session_options session = {.size = sizeof session,
                                     .threads = 1,
                                     .allow_missing_cameras = true,
                                     .max_frame_width = 200,
                                     .max_frame_height = 200};
    loop->reference = create_session(loop->model, session);
    options.size = sizeof options;
    options.session = options.session ? options.session : &session;
    options.fps = LOOP_FPS;
    options.clock = read_clock;
    options.clock_context = loop;

    sinew_error error;
    require(sinew_stream_create(loop->model, &options, &loop->stream, &error) == SINEW_OK, "%s",
            error.message);
    return loop;
}

Loop *loop_open(Fixture *fixture, sinew_stream_options options)
{
    return loop_open_with(fixture, (sinew_load_options){.device = SINEW_DEVICE_CPU}, options);
}

void loop_close(Loop *loop)
{
    sinew_stream_free(loop->stream);
    sinew_session_free(loop->reference);
    sinew_model_free(loop->model);
}

sinew_observation sensed_at(Fixture *fixture, size_t tick)
{
    sinew_observation observation = fixture->observation;
    float *state = fixture_allocate(fixture, observation.state_size + 1, sizeof *state);
    for (size_t i = 0; i < observation.state_size; i++)
        state[i] = observation.state[i] * (1 + 0.05f * (float)tick);

    observation.state = state;
    observation.noise = NULL;
    observation.seed = SEED;
    return observation;
}

Chunk chunk_at(const Loop *loop, size_t tick, uint64_t number, const sinew_overlap *overlap)
{
    sinew_session_reset(loop->reference);
    for (size_t age = smaller(tick, loop->info->observation_steps - 1); age > 0; age--) {
        sinew_observation earlier = sensed_at(loop->fixture, tick - age);
        predict(loop->reference, &earlier);
    }

    sinew_observation observation = sensed_at(loop->fixture, tick);
    observation.seed += number;
    observation.overlap = overlap;
    return predict(loop->reference, &observation);
}

void loop_observe(Loop *loop)
{
    sinew_error error;
    sinew_observation observation = sensed_at(loop->fixture, loop->tick);
    require(sinew_stream_observe(loop->stream, &observation, &error) == SINEW_OK, "%s",
            error.message);
}

Action loop_take(Loop *loop)
{
    Action action;
    for (size_t i = 0; i < MAX_JOINTS; i++)
        action.values[i] = NAN;

    assert_int_equal(sinew_stream_take(loop->stream, action.values, MAX_JOINTS, &action.kind, NULL),
                     SINEW_OK);
    loop->tick++;
    return action;
}

Action loop_tick(Loop *loop)
{
    sinew_error error;
    loop_observe(loop);
    require(sinew_stream_wait(loop->stream, &error) == SINEW_OK, "%s", error.message);
    return loop_take(loop);
}

Action loop_start(Loop *loop)
{
    Action action = loop_tick(loop);
    for (size_t tick = 0; action.kind == SINEW_TICK_WAITING && tick < LONGEST_WAIT; tick++)
        action = loop_tick(loop);
    return action;
}

sinew_stream_status loop_status(const Loop *loop)
{
    sinew_stream_status status = {.size = sizeof status};
    assert_int_equal(sinew_stream_describe(loop->stream, &status, NULL), SINEW_OK);
    return status;
}

void expect_row(const Loop *loop, Action action, const Chunk *chunk, size_t row)
{
    size_t width = loop->info->action_size;
    assert_int_equal(action.kind, SINEW_TICK_MOVING);
    assert_true(row < loop->info->chunk_size);
    require(memcmp(action.values, chunk->values + row * width, width * sizeof(float)) == 0,
            "tick %zu gave %g, but row %zu starts with %g", loop->tick - 1,
            (double)action.values[0], row, (double)chunk->values[row * width]);
}
