/* The load options `solver_steps` and `action_rows`. */
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/refusal.h"

enum {
    TICKS = 9
};

static const sinew_session_options ONE_THREAD = {.threads = 1};

static Chunk predict_with(const Fixture *fixture, sinew_load_options options)
{
    sinew_model *model = load_model(fixture, options);
    Chunk chunk = predict_in_new_session(model, ONE_THREAD, &fixture->observation);
    sinew_model_free(model);
    return chunk;
}

static void other_steps_match_lerobot(void **state)
{
    Fixture *fixture = *state;
    sinew_load_options options = {.precision = SINEW_PRECISION_F32, .solver_steps = 3};
    Chunk chunk = predict_with(fixture, options);
    Rows expected = stored_rows(fixture, "other_steps.safetensors", "stage.actions");
    assert_true(relative_error(chunk.values, expected) <= F32_TOLERANCE);
    assert_true(relative_error(chunk.values, recorded_rows(fixture, "stage.actions")) >
                100 * F32_TOLERANCE);
}

static void steps_stand_for_the_configs_own(void **state)
{
    Chunk chosen = predict_with(*state, (sinew_load_options){.solver_steps = 200});
    edit_json(*state, "config.json", "/num_steps", "200");
    assert_true(same_bytes(chosen, predict_with(*state, (sinew_load_options){0})));
}

static double projection_work(const Fixture *fixture, size_t rows)
{
    return projection_arithmetic(fixture, (sinew_load_options){.action_rows = rows});
}

static void each_row_left_out_saves_its_work(void **state)
{
    double one = projection_work(*state, 1);
    double each = projection_work(*state, 2) - one;
    assert_true(each > 0);
    assert_true(projection_work(*state, 7) == one + 6 * each);
}

/* The state changes at each tick, so an action shows when it was predicted. */
static Chunk run_episode(const Fixture *fixture, size_t rows, size_t action_steps)
{
    sinew_model *model = load_model(fixture, (sinew_load_options){.action_rows = rows});
    sinew_session *session = create_session(model, ONE_THREAD);
    size_t width = sinew_model_describe(model)->action_size;
    assert_int_equal(sinew_model_describe(model)->action_steps, action_steps);

    Chunk actions = {0};
    Chunk joints = {0};
    sinew_observation observation = fixture->observation;
    observation.state = joints.values;
    for (size_t tick = 0; tick < TICKS; tick++) {
        joints.values[0] = (float)tick;
        float *action = actions.values + tick * width;
        assert_int_equal(sinew_next_action(session, &observation, action, width, NULL), SINEW_OK);
    }

    sinew_session_free(session);
    sinew_model_free(model);
    return actions;
}

static void fewer_rows_than_action_steps_predict_sooner(void **state)
{
    Chunk usual = run_episode(*state, 0, 3);
    assert_true(same_bytes(run_episode(*state, 3, 3), usual));
    assert_true(same_bytes(run_episode(*state, 5, 3), usual));

    Chunk sooner = run_episode(*state, 2, 2);
    assert_false(same_bytes(sooner, usual));
    edit_json(*state, "config.json", "/n_action_steps", "2");
    assert_true(same_bytes(sooner, run_episode(*state, 0, 2)));
}

static void ensembling_keeps_whole_chunks(void **state)
{
    assert_true(same_bytes(run_episode(*state, 2, 1), run_episode(*state, 0, 1)));
}

static void other_amounts_of_noise_are_refused(void **state)
{
    Fixture *fixture = *state;
    sinew_model *model = load_model(fixture, (sinew_load_options){.action_rows = 2});
    sinew_session *session = create_session(model, ONE_THREAD);
    fixture->observation.noise_size = 3 * sinew_model_describe(model)->noise_width;

    Chunk chunk;
    sinew_error error;
    sinew_predict(session, &fixture->observation, chunk.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "2 rows of 11, or those of the whole chunk");
    sinew_session_free(session);
    sinew_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(other_steps_match_lerobot, "groot_n17_flat"),
        FIXTURE_TEST(other_steps_match_lerobot, "smolvla_basic"),
        FIXTURE_TEST(other_steps_match_lerobot, "evo1_basic"),
        FIXTURE_TEST(other_steps_match_lerobot, "vla_jepa_basic"),
        FIXTURE_TEST(steps_stand_for_the_configs_own, "smolvla_aloha"),
        FIXTURE_TEST(each_row_left_out_saves_its_work, "smolvla_basic"),
        FIXTURE_TEST(each_row_left_out_saves_its_work, "act_basic"),
        FIXTURE_TEST(fewer_rows_than_action_steps_predict_sooner, "smolvla_basic"),
        FIXTURE_TEST(ensembling_keeps_whole_chunks, "act_ensemble_no_images"),
        FIXTURE_TEST(other_amounts_of_noise_are_refused, "smolvla_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
