/* What a stream does when it has no rows, and its limits on the joints. */
#include <math.h>
#include <string.h>

#include "support/loop.h"

typedef struct {
    float of[MAX_JOINTS];
} PerJoint;

static PerJoint all(float value)
{
    PerJoint values;
    for (size_t i = 0; i < MAX_JOINTS; i++)
        values.of[i] = value;
    return values;
}

static size_t joint_count(Fixture *fixture)
{
    return stored_rows(fixture, "ticks.safetensors", "actions").width;
}

static void expect_values(const Loop *loop, Action action, sinew_tick kind, const float *values)
{
    assert_int_equal(action.kind, kind);
    assert_memory_equal(action.values, values, loop->info->action_size * sizeof(float));
}

static void writes_nothing_before_the_first_chunk(void **state)
{
    Loop *loop = loop_open(*state, (sinew_stream_options){0});
    expect_values(loop, loop_take(loop), SINEW_TICK_WAITING, all(NAN).of);
    assert_int_equal(loop_status(loop).holding_ticks, 0);
    loop_close(loop);
}

static void holds_when_starved_and_skips_no_row_for_it(void **state)
{
    Loop *loop =
        loop_open(*state, (sinew_stream_options){.seam = SINEW_SEAM_CUT, .min_latency = TICKS(9)});
    Chunk first = chunk_at(loop, 0, 0, NULL);
    Action last = loop_start(loop);
    for (size_t row = 1; row < 7; row++)
        expect_row(loop, last = loop_tick(loop), &first, row);

    /* The second prediction started with four rows left, at tick 12. */
    while (loop->tick < 12 + 9)
        expect_values(loop, loop_tick(loop), SINEW_TICK_HOLDING, last.values);
    Chunk second = chunk_at(loop, 12, 1, NULL);
    expect_row(loop, loop_tick(loop), &second, 4);

    sinew_stream_status status = loop_status(loop);
    assert_int_equal(status.holding_ticks, 5);
    assert_int_equal(status.moving_ticks, 8);
    loop_close(loop);
}

static void stops_a_motion_when_the_cameras_stop(void **state)
{
    const bool is_motion[MAX_JOINTS] = {false, true};
    Loop *loop = loop_open(
        *state, (sinew_stream_options){.joint_count = joint_count(*state), .is_motion = is_motion});
    Action last = loop_start(loop);
    for (size_t row = 1; row < 7; row++)
        last = loop_take(loop);

    assert_true(last.kind == SINEW_TICK_MOVING && last.values[1] != 0);
    last.values[1] = 0;
    expect_values(loop, loop_take(loop), SINEW_TICK_HOLDING, last.values);
    assert_int_equal(loop_status(loop).predictions, 1);
    loop_close(loop);
}

static void keeps_each_joint_in_its_range(void **state)
{
    PerJoint low = all(-INFINITY);
    PerJoint high = all(INFINITY);
    low.of[0] = 1000;
    high.of[1] = -1000;
    Loop *loop = loop_open(
        *state,
        (sinew_stream_options){.joint_count = joint_count(*state), .low = low.of, .high = high.of});
    low.of[0] = 0; /* the stream has its own copy */

    Chunk chunk = chunk_at(loop, 0, 0, NULL);
    chunk.values[0] = 1000;
    chunk.values[1] = -1000;
    expect_row(loop, loop_start(loop), &chunk, 0);
    assert_int_equal(loop_status(loop).limited_ticks, 1);
    loop_close(loop);
}

/* The start is far from the policy's actions, so every step is as long as it may be. */
static void expect_descent(Loop *loop, float start, float step)
{
    expect_values(loop, loop_take(loop), SINEW_TICK_WAITING, all(start).of);
    double before = start;
    for (size_t tick = 0; tick < 12; tick++) {
        Action action = loop_tick(loop);
        double moved = before - action.values[0];
        assert_true(moved <= step && moved > 0.99 * step);
        before = action.values[0];
    }
}

static void limits_each_step_from_the_start_of_each_episode(void **state)
{
    size_t count = joint_count(*state);
    Loop *loop = loop_open(*state, (sinew_stream_options){.joint_count = count,
                                                          .max_step = all(0.1f).of,
                                                          .start_position = all(3000).of});
    expect_descent(loop, 3000, 0.1f);
    assert_int_equal(sinew_stream_reset(loop->stream, all(1000).of, count, NULL), SINEW_OK);
    expect_descent(loop, 1000, 0.1f);
    assert_int_equal(sinew_stream_reset(loop->stream, NULL, 0, NULL), SINEW_BAD_INPUT);
    loop_close(loop);
}

static void a_reset_never_sends_the_robot_back_to_the_first_start(void **state)
{
    Loop *loop = loop_open(*state, (sinew_stream_options){.joint_count = joint_count(*state),
                                                          .start_position = all(3000).of});
    loop_start(loop);
    assert_int_equal(sinew_stream_reset(loop->stream, NULL, 0, NULL), SINEW_OK);
    expect_values(loop, loop_take(loop), SINEW_TICK_WAITING, all(NAN).of);
    loop_close(loop);
}

typedef struct {
    double latency; /* in ticks */
    size_t camera_period;
    bool takes_first;
} Rhythm;

static uint64_t count_held_ticks(Fixture *fixture, Rhythm rhythm)
{
    Loop *loop = loop_open(fixture, (sinew_stream_options){.min_latency = TICKS(rhythm.latency)});
    while (loop->tick < 60) {
        Action action;
        if (rhythm.takes_first)
            sinew_stream_take(loop->stream, action.values, MAX_JOINTS, &action.kind, NULL);
        if (loop->tick % rhythm.camera_period == 0)
            sinew_stream_observe(loop->stream, &fixture->observation, NULL);
        if (!rhythm.takes_first)
            sinew_stream_take(loop->stream, action.values, MAX_JOINTS, &action.kind, NULL);
        assert_int_equal(sinew_stream_wait(loop->stream, NULL), SINEW_OK);
        loop->tick++;
    }

    sinew_stream_status status = loop_status(loop);
    loop_close(loop);
    assert_true(status.moving_ticks > 40);
    return status.holding_ticks;
}

/* Chunks have 7 rows. */
static void keeps_moving_in_each_rhythm(void **state)
{
    const Rhythm rhythms[] = {{3, 1, false}, {2.8, 1, true}, {2.8, 2, false},
                              {2, 3, false}, {1.8, 2, true}, {1.8, 3, true}};
    for (size_t i = 0; i < COUNT_OF(rhythms); i++)
        require(count_held_ticks(*state, rhythms[i]) == 0, "rhythm %zu held", i);
}

static void a_reset_starts_the_same_episode_again(void **state)
{
    Loop *loop = loop_open(*state, (sinew_stream_options){.min_latency = TICKS(1.5)});
    Action first[9];
    for (size_t tick = 0; tick < COUNT_OF(first); tick++)
        first[tick] = loop_tick(loop);

    assert_int_equal(sinew_stream_reset(loop->stream, NULL, 0, NULL), SINEW_OK);
    assert_int_equal(loop_status(loop).queued_rows, 0);
    loop->tick = 0;
    for (size_t tick = 0; tick < COUNT_OF(first); tick++)
        expect_values(loop, loop_tick(loop), first[tick].kind, first[tick].values);
    loop_close(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(writes_nothing_before_the_first_chunk, "smolvla_basic"),
        FIXTURE_TEST(holds_when_starved_and_skips_no_row_for_it, "smolvla_basic"),
        FIXTURE_TEST(stops_a_motion_when_the_cameras_stop, "smolvla_basic"),
        FIXTURE_TEST(keeps_each_joint_in_its_range, "smolvla_basic"),
        FIXTURE_TEST(limits_each_step_from_the_start_of_each_episode, "smolvla_basic"),
        FIXTURE_TEST(a_reset_never_sends_the_robot_back_to_the_first_start, "smolvla_basic"),
        FIXTURE_TEST(keeps_moving_in_each_rhythm, "smolvla_basic"),
        FIXTURE_TEST(a_reset_starts_the_same_episode_again, "smolvla_basic"),
        FIXTURE_TEST(a_reset_starts_the_same_episode_again, "diffusion_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
