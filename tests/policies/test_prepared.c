/* sinew_predict_prepared, given what LeRobot's preprocessor hands to the policy. */
#include "support/fixture_policy.h"
#include "support/prepared.h"

static void gives_the_normalised_chunk(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    sinew_prepared prepared = prepare_recorded(fixture);

    sinew_error error;
    float actions[CHUNK_CAPACITY];
    sinew_status status =
        sinew_predict_prepared(runner.session, &prepared, actions, CHUNK_CAPACITY, &error);
    require(status == SINEW_OK, "%s", error.message);

    Rows expected = recorded_rows(fixture, "stage.normalised_actions");
    double difference = largest_difference(actions, expected);
    require(difference <= F32_TOLERANCE, "the actions are off by %.2e", difference);
    runner_close(runner);
}

static void refuses_tokens_outside_the_vocabulary(void **state)
{
    static const int32_t wrong_ids[] = {-1, 272, INT32_MAX};
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_DEFAULT);
    sinew_prepared prepared = prepare_recorded(fixture);

    for (size_t i = 0; i < COUNT_OF(wrong_ids); i++) {
        float actions[CHUNK_CAPACITY];
        prepared.tokens = &wrong_ids[i];
        prepared.token_count = 1;
        sinew_status status =
            sinew_predict_prepared(runner.session, &prepared, actions, CHUNK_CAPACITY, NULL);
        assert_int_equal(status, SINEW_BAD_INPUT);
    }
    runner_close(runner);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(gives_the_normalised_chunk, "act_basic"),
        FIXTURE_TEST(gives_the_normalised_chunk, "act_ensemble_no_images"),
        FIXTURE_TEST(gives_the_normalised_chunk, "diffusion_no_images"),
        FIXTURE_TEST(gives_the_normalised_chunk, "smolvla_basic"),
        FIXTURE_TEST(gives_the_normalised_chunk, "smolvla_aloha"),
        FIXTURE_TEST(gives_the_normalised_chunk, "smolvla_empty_cameras"),
        FIXTURE_TEST(gives_the_normalised_chunk, "smolvla_few_expert_layers"),
        FIXTURE_TEST(gives_the_normalised_chunk, "evo1_basic"),
        FIXTURE_TEST(gives_the_normalised_chunk, "evo1_original"),
        FIXTURE_TEST(gives_the_normalised_chunk, "vla_jepa_basic"),
        FIXTURE_TEST(refuses_tokens_outside_the_vocabulary, "smolvla_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
