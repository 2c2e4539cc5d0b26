/* Which rows a stream gives, against chunks from a plain session. */
#include <math.h>
#include <string.h>

#include "support/loop.h"
#include "support/stand_in.h"

static void follow_each_new_chunk(Loop *loop)
{
    uint64_t number = 0;
    for (size_t tick = 0; tick < 3; tick++) {
        Chunk chunk = chunk_at(loop, tick, number++, NULL);
        expect_row(loop, loop_tick(loop), &chunk, 0);
    }
    loop_close(loop);
}

/* It covers histories too, which are made of the latest ticks. */
static void with_no_latency_it_gives_what_predict_gives(void **state)
{
    follow_each_new_chunk(
        loop_open(*state, (sinew_stream_options){.seam = SINEW_SEAM_CUT, .interval = 1}));
}

static void runs_on_the_npu(void **state)
{
    stand_in_start((StandIn){0});
    follow_each_new_chunk(
        loop_open_with(*state, (sinew_load_options){.device = SINEW_DEVICE_HEXAGON},
                       (sinew_stream_options){.seam = SINEW_SEAM_CUT, .interval = 1}));
}

static void a_history_skips_no_tick_between_predictions(void **state)
{
    Loop *loop = loop_open(*state, (sinew_stream_options){.seam = SINEW_SEAM_CUT, .interval = 5});
    for (size_t tick = 0; tick < 5; tick++)
        loop_tick(loop);

    Chunk chunk = chunk_at(loop, 5, 1, NULL);
    expect_row(loop, loop_tick(loop), &chunk, 0);
    assert_int_equal(loop_status(loop).dropped_observations, 2);
    loop_close(loop);
}

/* Chunks have 7 rows and take 1.5 ticks. The first is there at tick 2, and the robot has not moved,
 * so nothing of it is skipped. The second starts at tick 5, and is there at tick 7. */
#define DELAYED(...) ((sinew_stream_options){.min_latency = TICKS(1.5), __VA_ARGS__})

static Chunk play_first_chunk(Loop *loop)
{
    Chunk first = chunk_at(loop, 0, 0, NULL);
    expect_row(loop, loop_start(loop), &first, 0);
    assert_int_equal(loop->tick, 3);
    for (size_t row = 1; row < 5; row++)
        expect_row(loop, loop_tick(loop), &first, row);
    return first;
}

static void skips_exactly_the_executed_rows(void **state)
{
    Loop *loop = loop_open(*state, DELAYED(.seam = SINEW_SEAM_CUT));
    play_first_chunk(loop);
    for (uint64_t number = 1; number < 4; number++) {
        Chunk chunk = chunk_at(loop, 2 + 3 * number, number, NULL);
        for (size_t row = 2; row < 5; row++)
            expect_row(loop, loop_tick(loop), &chunk, row);
        assert_int_equal(loop_status(loop).skipped_rows, 2);
    }
    assert_int_equal(loop_status(loop).holding_ticks, 0);
    loop_close(loop);
}

static void a_long_interval_gives_way_to_the_latency(void **state)
{
    Loop *loop = loop_open(*state, DELAYED(.seam = SINEW_SEAM_CUT, .interval = 7));
    loop_start(loop);
    for (size_t tick = 0; tick < 20; tick++)
        assert_int_equal(loop_tick(loop).kind, SINEW_TICK_MOVING);
    loop_close(loop);
}

static void guides_a_chunk_by_the_rows_that_are_left(void **state)
{
    Loop *loop = loop_open(*state, DELAYED(.interval = 3));
    assert_int_equal(loop_status(loop).seam, SINEW_SEAM_GUIDED);
    play_first_chunk(loop);

    const float *normalised = sinew_session_describe(loop->reference)->normalised_actions;
    for (uint64_t number = 1; number < 3; number++) {
        size_t tick = 2 + 3 * number;
        sinew_overlap overlap = {.size = sizeof overlap,
                                 .normalised_actions = normalised + 3 * loop->info->action_size,
                                 .rows = 4,
                                 .delay = 2,
                                 .state = sensed_at(*state, number == 1 ? 0 : tick - 3).state};
        Chunk chunk = chunk_at(loop, tick, number, &overlap);
        for (size_t row = 2; row < 5; row++)
            expect_row(loop, loop_tick(loop), &chunk, row);
    }
    loop_close(loop);
}

static void expect_mix(const Loop *loop, Action action, const float *old, const float *new,
                       double share)
{
    for (size_t i = 0; i < loop->info->action_size; i++) {
        double expected = old[i] + share * (new[i] - old[i]);
        assert_true(fabs(action.values[i] - expected) <= 1e-6 * fmax(1, fabs(expected)));
    }
}

static const float *row_of(const Loop *loop, const Chunk *chunk, size_t row)
{
    return chunk->values + row * loop->info->action_size;
}

static void expect_fade(Loop *loop, const Chunk *first, const Chunk *second)
{
    expect_mix(loop, loop_tick(loop), row_of(loop, first, 5), row_of(loop, second, 2), 1 / 3.0);
    expect_mix(loop, loop_tick(loop), row_of(loop, first, 6), row_of(loop, second, 3), 2 / 3.0);
    expect_row(loop, loop_tick(loop), second, 4);
    loop_close(loop);
}

static void a_blend_fades_over_the_rows_that_are_left(void **state)
{
    Loop *loop = loop_open(*state, DELAYED(.seam = SINEW_SEAM_BLEND));
    Chunk first = play_first_chunk(loop);
    Chunk second = chunk_at(loop, 5, 1, NULL);
    expect_fade(loop, &first, &second);
}

static void a_chunk_that_comes_after_its_horizon_is_blended(void **state)
{
    Loop *loop = loop_open(*state, DELAYED(.guidance.horizon = 2));
    Chunk first = play_first_chunk(loop);
    const float *normalised = sinew_session_describe(loop->reference)->normalised_actions;
    sinew_overlap overlap = {sizeof overlap, normalised + 3 * loop->info->action_size, .rows = 2,
                             .delay = 2};
    Chunk second = chunk_at(loop, 5, 1, &overlap);
    expect_fade(loop, &first, &second);
}

static void a_delayed_ensemble_lines_its_chunks_up(void **state)
{
    const double coefficient = 0.7;
    Loop *loop = loop_open(*state, DELAYED(.ensemble_coefficient = &coefficient, .interval = 3));
    assert_int_equal(loop_status(loop).seam, SINEW_SEAM_ENSEMBLE);
    Chunk first = play_first_chunk(loop);
    Chunk second = chunk_at(loop, 5, 1, NULL);

    double share = exp(-coefficient) / (1 + exp(-coefficient));
    expect_mix(loop, loop_tick(loop), row_of(loop, &first, 5), row_of(loop, &second, 2), share);
    expect_mix(loop, loop_tick(loop), row_of(loop, &first, 6), row_of(loop, &second, 3), share);
    expect_row(loop, loop_tick(loop), &second, 4);
    loop_close(loop);
}

static void an_ensemble_gives_lerobots_actions(void **state)
{
    Loop *loop = loop_open_with(*state, (sinew_load_options){.precision = SINEW_PRECISION_F32},
                                (sinew_stream_options){0});
    Rows states = stored_rows(*state, "ticks.safetensors", "states");
    Rows actions = stored_rows(*state, "ticks.safetensors", "actions");
    assert_true(states.rows > loop->info->chunk_size);

    for (size_t turn = 0; turn < 2 * states.rows; turn++) {
        size_t tick = turn % states.rows;
        if (tick == 0)
            assert_int_equal(sinew_stream_reset(loop->stream, NULL, 0, NULL), SINEW_OK);

        sinew_observation observation = loop->fixture->observation;
        observation.state = states.values + tick * states.width;
        assert_int_equal(sinew_stream_observe(loop->stream, &observation, NULL), SINEW_OK);
        assert_int_equal(sinew_stream_wait(loop->stream, NULL), SINEW_OK);

        Rows expected = {actions.values + tick * actions.width, 1, actions.width};
        assert_true(relative_error(loop_take(loop).values, expected) <= F32_TOLERANCE);
    }
    loop_close(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(with_no_latency_it_gives_what_predict_gives, "diffusion_group_norm"),
        FIXTURE_TEST(with_no_latency_it_gives_what_predict_gives, "evo1_single"),
        FIXTURE_TEST(with_no_latency_it_gives_what_predict_gives, "groot_n16_basic"),
        FIXTURE_TEST(with_no_latency_it_gives_what_predict_gives, "octo_basic"),
        FIXTURE_TEST(with_no_latency_it_gives_what_predict_gives, "turbovla_robotwin"),
        FIXTURE_TEST(runs_on_the_npu, "smolvla_basic"),
        FIXTURE_TEST(a_history_skips_no_tick_between_predictions, "diffusion_group_norm"),
        FIXTURE_TEST(skips_exactly_the_executed_rows, "smolvla_basic"),
        FIXTURE_TEST(a_long_interval_gives_way_to_the_latency, "smolvla_basic"),
        FIXTURE_TEST(guides_a_chunk_by_the_rows_that_are_left, "smolvla_basic"),
        FIXTURE_TEST(guides_a_chunk_by_the_rows_that_are_left, "pi0_basic"),
        FIXTURE_TEST(guides_a_chunk_by_the_rows_that_are_left, "pi05_openpi"),
        FIXTURE_TEST(a_blend_fades_over_the_rows_that_are_left, "smolvla_basic"),
        FIXTURE_TEST(a_chunk_that_comes_after_its_horizon_is_blended, "smolvla_basic"),
        FIXTURE_TEST(a_delayed_ensemble_lines_its_chunks_up, "act_renamed_relative"),
        FIXTURE_TEST(an_ensemble_gives_lerobots_actions, "act_ensemble_no_images"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
