/* Real-time chunking: LeRobot's numbers, the defaults, and what is refused. */
#include <math.h>

#include "support/allocations.h"
#include "support/fixture_edit.h"
#include "support/loading.h"
#include "support/overlaps.h"
#include "support/prepared.h"
#include "support/refusal.h"

static const sinew_load_options IN_F32 = {.precision = SINEW_PRECISION_F32};

static void matches_lerobot(void **state)
{
    expect_overlap_parity(*state, IN_F32);
    expect_overlap_parity(*state, (sinew_load_options){.precision = SINEW_PRECISION_I16});
}

static void the_ramp_has_the_checkpoints_rate(void **state)
{
    edit_json(*state, "config.json", "/rtc_ramp_rate", "1.5");
    expect_overlap_parity(read_overlaps(*state, "groot_n17_flat_ramp"), IN_F32);
}

static Chunk first_trial_with(const Overlaps *overlaps, sinew_load_options load,
                              sinew_session_options options)
{
    Runner runner = open_overlap_runner(overlaps, load);
    sinew_session *session = create_session(runner.model, options);
    Chunk chunk = predict_after(overlaps->fixture, session, &overlaps->trials[0].overlap);
    sinew_session_free(session);
    runner_close(runner);
    return chunk;
}

static void threads_kernels_and_fewer_rows_keep_the_bytes(void **state)
{
    const Overlaps *overlaps = *state;
    sinew_session_options one = {.threads = 1};
    sinew_session_options three = {.threads = 3,
                                   .diagnostics = &(Diagnostics){.thread_everything = true}};
    sinew_load_options plain = {.isa = SINEW_ISA_PORTABLE,
                                .diagnostics = &(Diagnostics){.no_fusion = true}};
    Chunk usual = first_trial_with(overlaps, USUAL_OPTIONS, one);
    assert_true(same_bytes(first_trial_with(overlaps, USUAL_OPTIONS, three), usual));
    assert_true(same_bytes(first_trial_with(overlaps, plain, one), usual));

    /* Fewer than the horizon, whose fade must not be shortened. */
    Chunk first = first_trial_with(overlaps, (sinew_load_options){.action_rows = 3}, one);
    assert_memory_equal(first.values, usual.values,
                        3 * overlaps->trials[0].actions.width * sizeof(float));
}

static void an_overlap_allocates_nothing_and_leaves_nothing_behind(void **state)
{
    const Overlaps *overlaps = *state;
    const Fixture *fixture = overlaps->fixture;
    Runner runner = open_overlap_runner(overlaps, USUAL_OPTIONS);
    Chunk unguided = predict_after(fixture, runner.session, NULL);

    size_t before = allocation_count();
    assert_false(
        same_bytes(predict_after(fixture, runner.session, &overlaps->trials[0].overlap), unguided));
    assert_int_equal(allocation_count(), before);
    assert_true(same_bytes(predict_after(fixture, runner.session, NULL), unguided));

    sinew_overlap empty = {.size = sizeof empty, .delay = 2};
    predict_after(fixture, runner.session, &overlaps->trials[0].overlap);
    assert_true(same_bytes(predict_after(fixture, runner.session, &empty), unguided));
    runner_close(runner);
}

/* The new chunk is written over the rows that it is guided by. */
static void the_rows_may_be_the_sessions_own(void **state)
{
    const Overlaps *overlaps = *state;
    Runner runner = open_overlap_runner(overlaps, USUAL_OPTIONS);
    size_t executed = sinew_model_describe(runner.model)->action_size;
    Chunk last = predict_after(overlaps->fixture, runner.session, NULL);

    sinew_overlap overlap = overlaps->trials[1].overlap;
    overlap.normalised_actions =
        sinew_session_describe(runner.session)->normalised_actions + executed;
    Chunk in_place = predict_after(overlaps->fixture, runner.session, &overlap);
    overlap.normalised_actions = last.values + executed;
    assert_true(same_bytes(in_place, predict_after(overlaps->fixture, runner.session, &overlap)));
    runner_close(runner);
}

static void prepared_tensors_take_anchored_rows(void **state)
{
    const Overlaps *overlaps = *state;
    Runner runner = open_overlap_runner(overlaps, IN_F32);
    sinew_prepared prepared = prepare_recorded(overlaps->fixture);
    for (size_t i = 0; i < overlaps->trial_count; i++) {
        const OverlapTrial *trial = &overlaps->trials[i];
        sinew_overlap overlap = trial->overlap;
        overlap.normalised_actions = trial->anchored.values;
        overlap.state = NULL;
        prepared.overlap = &overlap;

        Chunk chunk;
        sinew_error error;
        sinew_predict_prepared(runner.session, &prepared, chunk.values, CHUNK_CAPACITY, &error);
        require(error.status == SINEW_OK, "%s", error.message);
        double difference = largest_difference(chunk.values, trial->normalised_actions);
        require(difference <= F32_TOLERANCE, "trial %zu is off by %.2e", i, difference);
    }
    runner_close(runner);
}

static Chunk guided_by(const Overlaps *overlaps, sinew_session *session, sinew_guidance guidance)
{
    sinew_overlap overlap = overlaps->trials[0].overlap;
    overlap.guidance = guidance;
    return predict_after(overlaps->fixture, session, &overlap);
}

static void the_checkpoints_rtc_config_gives_the_defaults(void **state)
{
    const Overlaps *overlaps = *state;
    sinew_guidance saved = overlaps->trials[0].overlap.guidance;
    sinew_guidance other = overlaps->trials[3].overlap.guidance;
    other.horizon = 4;
    Runner plain = open_overlap_runner(overlaps, USUAL_OPTIONS);
    edit_json(overlaps->fixture, "config.json", "/rtc_config", overlaps->rtc_config);
    Runner configured = open_overlap_runner(overlaps, USUAL_OPTIONS);

    const sinew_guidance pairs[][2] = {
        {{0}, saved},
        {{.horizon = other.horizon}, {other.horizon, saved.schedule, saved.max_weight}},
        {{.schedule = other.schedule}, {saved.horizon, other.schedule, saved.max_weight}},
        {{.max_weight = other.max_weight}, {saved.horizon, saved.schedule, other.max_weight}}};
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        require(same_bytes(guided_by(overlaps, configured.session, pairs[i][0]),
                           guided_by(overlaps, plain.session, pairs[i][1])),
                "pair %zu differs", i);
    runner_close(plain);
    runner_close(configured);
}

static void expect_defaults(Fixture *fixture, size_t steps, size_t delay, sinew_guidance expected)
{
    sinew_model *model = load_model(fixture, (sinew_load_options){.solver_steps = steps});
    sinew_session *session = create_session(model, (sinew_session_options){.threads = 1});
    sinew_overlap overlap = {.size = sizeof overlap,
                             .normalised_actions = (const float[CHUNK_CAPACITY]){1, 2, 3},
                             .rows = sinew_model_describe(model)->chunk_size,
                             .delay = delay};
    Chunk by_default = predict_after(fixture, session, &overlap);
    overlap.guidance = expected;
    assert_true(same_bytes(by_default, predict_after(fixture, session, &overlap)));
    runner_close((Runner){model, session});
}

static void the_other_defaults_follow_the_delay_and_the_steps(void **state)
{
    Fixture *fixture = *state;
    edit_json(fixture, "config.json", "/chunk_size", "20");
    fixture->observation.noise = NULL;
    fixture->observation.noise_size = 0;
    expect_defaults(fixture, 12, 2, (sinew_guidance){10, SINEW_SCHEDULE_LINEAR, 10});
    expect_defaults(fixture, 3, 7, (sinew_guidance){14, SINEW_SCHEDULE_LINEAR, 3});

    edit_json(fixture, "config.json", "/rtc_config", "{\"execution_horizon\": 7}");
    expect_defaults(fixture, 3, 6, (sinew_guidance){7, SINEW_SCHEDULE_LINEAR, 3});
    expect_defaults(fixture, 3, 7, (sinew_guidance){14, SINEW_SCHEDULE_LINEAR, 3});
}

static void a_damaged_rtc_config_is_refused(void **state)
{
    static const BadSetting settings[] = {
        {"config.json", "/rtc_config", "{\"prefix_attention_schedule\": \"COSINE\"}",
         SINEW_UNSUPPORTED, "COSINE"},
        {"config.json", "/rtc_config", "{\"max_guidance_weight\": -1}", SINEW_BAD_FILE,
         "max_guidance_weight"},
        {"config.json", "/rtc_config", "{\"execution_horizon\": -1}", SINEW_BAD_FILE,
         "execution_horizon"}};
    expect_settings_refused(*state, settings, COUNT_OF(settings));
}

static void expect_refused(const Fixture *fixture, sinew_session *session, sinew_overlap overlap,
                           sinew_status status, const char *cause)
{
    Chunk chunk = {0};
    sinew_error error;
    sinew_observation observation = fixture->observation;
    observation.overlap = &overlap;
    sinew_predict(session, &observation, chunk.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, status, cause);
    assert_true(same_bytes(chunk, (Chunk){0}));
}

static void a_bad_overlap_is_refused(void **state)
{
    const Overlaps *overlaps = *state;
    const Fixture *fixture = overlaps->fixture;
    Runner runner = open_overlap_runner(overlaps, USUAL_OPTIONS);
    const sinew_overlap good = overlaps->trials[0].overlap;
    const Chunk not_finite = {{0, NAN}};
    Chunk expected = predict_after(fixture, runner.session, &good);

    sinew_overlap bad[] = {good, good, good, good, good, good, good, good};
    const char *causes[] = {"finite", "normalised_actions", "state",      "finite",
                            "size",   "max_weight",         "max_weight", "max_weight"};
    bad[0].normalised_actions = not_finite.values;
    bad[1].normalised_actions = NULL;
    bad[2].state = NULL;
    bad[3].state = not_finite.values;
    bad[4].size = 0;
    bad[5].guidance.max_weight = -1;
    bad[6].guidance.max_weight = NAN;
    bad[7].guidance.max_weight = INFINITY;
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        expect_refused(fixture, runner.session, bad[i], SINEW_BAD_INPUT, causes[i]);

    sinew_overlap unknown = good;
    unknown.guidance.schedule = (sinew_schedule)(SINEW_SCHEDULE_ONES + 1);
    expect_refused(fixture, runner.session, unknown, SINEW_UNSUPPORTED, "schedule");

    Chunk action;
    sinew_error error;
    sinew_observation observation = fixture->observation;
    observation.overlap = &good;
    sinew_next_action(runner.session, &observation, action.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "overlap");

    assert_true(same_bytes(predict_after(fixture, runner.session, &good), expected));
    runner_close(runner);
}

static void a_policy_that_takes_none_refuses_it(void **state)
{
    const Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_DEFAULT);
    assert_false(sinew_model_describe(runner.model)->takes_overlap);
    sinew_overlap overlap = {.size = sizeof overlap,
                             .normalised_actions = (const float[CHUNK_CAPACITY]){0},
                             .rows = 1,
                             .state = fixture->observation.state};
    expect_refused(fixture, runner.session, overlap, SINEW_UNSUPPORTED, "cannot guide this");
    runner_close(runner);
}

/* GR00T scales by itself, so the steps cannot move its normalised rows to a new state. */
static void groot_with_relative_steps_takes_none(void **state)
{
    edit_json(*state, "config.json", "/output_features/action/shape", "[5]");
    edit_json(*state, "policy_preprocessor.json", "/steps/1",
              "{'registry_name': 'relative_actions_processor', 'config': {'enabled': true}}");
    edit_json(*state, "policy_postprocessor.json", "/steps/1",
              "{'registry_name': 'absolute_actions_processor', 'config': {'enabled': true}}");
    a_policy_that_takes_none_refuses_it(state);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        OVERLAP_TEST(matches_lerobot, "smolvla_basic"),
        OVERLAP_TEST(matches_lerobot, "smolvla_few_expert_layers"),
        OVERLAP_TEST(matches_lerobot, "pi0_basic"),
        OVERLAP_TEST(matches_lerobot, "pi05_openpi"),
        OVERLAP_TEST(matches_lerobot, "evo1_basic"),
        OVERLAP_TEST(matches_lerobot, "groot_n17_flat"),
        OVERLAP_TEST(matches_lerobot, "groot_n17_nvidia"),
        FIXTURE_TEST(the_ramp_has_the_checkpoints_rate, "groot_n17_flat"),
        OVERLAP_TEST(threads_kernels_and_fewer_rows_keep_the_bytes, "smolvla_basic"),
        OVERLAP_TEST(threads_kernels_and_fewer_rows_keep_the_bytes, "pi05_openpi"),
        OVERLAP_TEST(threads_kernels_and_fewer_rows_keep_the_bytes, "evo1_basic"),
        OVERLAP_TEST(threads_kernels_and_fewer_rows_keep_the_bytes, "groot_n17_flat"),
        OVERLAP_TEST(an_overlap_allocates_nothing_and_leaves_nothing_behind, "pi0_basic"),
        OVERLAP_TEST(an_overlap_allocates_nothing_and_leaves_nothing_behind, "groot_n17_flat"),
        OVERLAP_TEST(the_rows_may_be_the_sessions_own, "pi05_openpi"),
        OVERLAP_TEST(prepared_tensors_take_anchored_rows, "smolvla_few_expert_layers"),
        OVERLAP_TEST(prepared_tensors_take_anchored_rows, "evo1_basic"),
        OVERLAP_TEST(the_checkpoints_rtc_config_gives_the_defaults, "smolvla_basic"),
        OVERLAP_TEST(the_checkpoints_rtc_config_gives_the_defaults, "pi05_openpi"),
        OVERLAP_TEST(the_checkpoints_rtc_config_gives_the_defaults, "evo1_basic"),
        FIXTURE_TEST(the_other_defaults_follow_the_delay_and_the_steps, "smolvla_basic"),
        FIXTURE_TEST(a_damaged_rtc_config_is_refused, "smolvla_basic"),
        OVERLAP_TEST(a_bad_overlap_is_refused, "pi0_basic"),
        FIXTURE_TEST(a_policy_that_takes_none_refuses_it, "act_ensemble_no_images"),
        FIXTURE_TEST(a_policy_that_takes_none_refuses_it, "diffusion_no_images"),
        FIXTURE_TEST(a_policy_that_takes_none_refuses_it, "groot_n16_basic"),
        FIXTURE_TEST(a_policy_that_takes_none_refuses_it, "smolvla_aloha"),
        FIXTURE_TEST(a_policy_that_takes_none_refuses_it, "evo1_options"),
        FIXTURE_TEST(a_policy_that_takes_none_refuses_it, "groot_n17_grouped"),
        FIXTURE_TEST(groot_with_relative_steps_takes_none, "groot_n17_flat"),
        FIXTURE_TEST(groot_with_relative_steps_takes_none, "groot_n15_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
