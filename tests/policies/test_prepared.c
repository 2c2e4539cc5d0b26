/* sinew_predict_prepared, given what LeRobot's preprocessor hands to the policy. */
#include "support/fixture_policy.h"

#define STATISTICS "policy_preprocessor_step_3_normalizer_processor.safetensors"

enum {
    COLOURS = 3
};

static float camera_statistic(Fixture *fixture, const char *camera, const char *name, size_t colour)
{
    Path key = path_format("%s.%s", camera, name);
    Rows rows = stored_rows(fixture, STATISTICS, key.text);
    require(rows.values, "no %s", key.text);
    return rows.values[colour];
}

static sinew_planes prepare_frame(Fixture *fixture, sinew_frame frame, bool normalise)
{
    size_t area = frame.width * frame.height;
    float *values = fixture_allocate(fixture, COLOURS * area, sizeof(float));
    for (size_t colour = 0; colour < COLOURS; colour++) {
        float mean = normalise ? camera_statistic(fixture, frame.camera, "mean", colour) : 0;
        float deviation = normalise ? camera_statistic(fixture, frame.camera, "std", colour) : 1;
        for (size_t i = 0; i < area; i++) {
            float level = (float)frame.pixels[i * COLOURS + colour] / UINT8_MAX;
            values[colour * area + i] = (level - mean) / deviation;
        }
    }
    return (sinew_planes){frame.camera, values, frame.width, frame.height};
}

/* For the cases with the default modes: ACT normalises images, and SmolVLA does not. */
static sinew_prepared prepare(Fixture *fixture)
{
    const sinew_observation *raw = &fixture->observation;
    sinew_planes *images = fixture_allocate(fixture, MAX_FRAMES, sizeof *images);
    for (size_t i = 0; i < raw->frame_count; i++)
        images[i] = prepare_frame(fixture, raw->frames[i], !raw->task);

    Rows ids = recorded_rows(fixture, "stage.tokens");
    int32_t *tokens = ids.rows ? fixture_allocate(fixture, ids.rows, sizeof *tokens) : NULL;
    for (size_t i = 0; i < ids.rows; i++)
        tokens[i] = (int32_t)ids.values[i];

    return (sinew_prepared){.size = sizeof(sinew_prepared),
                            .images = images,
                            .image_count = raw->frame_count,
                            .state = recorded_rows(fixture, "stage.state").values,
                            .state_size = raw->state_size,
                            .environment_state = raw->environment_state,
                            .environment_state_size = raw->environment_state_size,
                            .tokens = tokens,
                            .token_count = ids.rows,
                            .noise = raw->noise,
                            .noise_size = raw->noise_size};
}

static void gives_the_normalised_chunk(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    sinew_prepared prepared = prepare(fixture);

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
    sinew_prepared prepared = prepare(fixture);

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
