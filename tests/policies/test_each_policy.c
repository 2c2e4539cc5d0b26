/* What every architecture owes its caller, whatever its network. */
#include "support/fixture_policy.h"

#include <string.h>

#include "base/elementary.h"
#include "support/refusal.h"

typedef struct {
    const char *fixture;
    bool has_uniform_noise;
    bool keeps_work; /* of an unchanged task or an absent camera */
} Case;

static const Case CASES[] = {
    {.fixture = "act_basic"},
    {.fixture = "bitvla_basic"},
    {.fixture = "diffusion_basic"},
    {.fixture = "evo1_basic", .has_uniform_noise = true},
    {.fixture = "evo1_original", .has_uniform_noise = true, .keeps_work = true},
    {.fixture = "groot_n15_basic"},
    {.fixture = "groot_n16_basic"},
    {.fixture = "groot_n17_flat"},
    {.fixture = "octo_basic", .keeps_work = true},
    {.fixture = "openvla_oft_basic"},
    {.fixture = "pi0_basic"},
    {.fixture = "pi05_openpi"},
    {.fixture = "smolvla_basic"},
    {.fixture = "turbovla_robotwin", .keeps_work = true},
    {.fixture = "vla_adapter_pro"},
    {.fixture = "vla_jepa_basic"}};

/* The tests of one case share it, as most of their time would go into making and loading it. */
static const Case *current;
static Fixture *fixture;
static sinew_model *model;

static int set_up(void **state)
{
    fixture = fixture_open(current->fixture);
    model = load_model(fixture, (sinew_load_options){.device = SINEW_DEVICE_CPU});
    *state = create_session(model, (sinew_session_options){.threads = 1});
    return 0;
}

static int tear_down(void **state)
{
    runner_close((Runner){model, *state});
    fixture_close(fixture);
    return 0;
}

static uint64_t operations_of_tick(sinew_session *session, size_t tick)
{
    uint64_t before = sinew_session_describe(session)->cpu_operations;
    sinew_observation observation = with_frames_of_tick(fixture, tick);
    predict(session, &observation);
    return sinew_session_describe(session)->cpu_operations - before;
}

static void the_first_prediction_does_no_extra_work(void **state)
{
    (void)state;
    sinew_session *session = create_session(model, (sinew_session_options){.threads = 1});
    uint64_t first = operations_of_tick(session, 0);
    uint64_t second = operations_of_tick(session, 1);
    sinew_session_free(session);

    assert_true(second > 0);
    if (current->keeps_work)
        assert_true(second < first);
    else
        assert_int_equal(first, second);
}

static void a_seed_draws_the_noise_of_training(void **state)
{
    const sinew_model_info *info = sinew_model_describe(model);
    sinew_observation seeded = fixture->observation;
    seeded.noise = NULL;
    seeded.noise_size = 0;
    seeded.seed = 7;
    sinew_session_reset(*state);
    Chunk chunk = predict(*state, &seeded);

    sinew_observation given = seeded;
    given.seed++;
    sinew_session_reset(*state);
    assert_int_equal(same_bytes(predict(*state, &given), chunk), info->noise_width == 0);
    if (info->noise_width == 0)
        return;

    given.noise_size = larger(info->noise_steps, 1) * info->noise_rows * info->noise_width;
    float *noise = fixture_allocate(fixture, given.noise_size, sizeof *noise);
    (current->has_uniform_noise ? uniform_noise : normal_noise)(7, noise, given.noise_size);
    given.noise = noise;
    sinew_session_reset(*state);
    assert_true(same_bytes(predict(*state, &given), chunk));
}

/* The pixels are a block of their own, so that a sanitizer sees a read on either side. */
static void a_tiny_or_thin_frame_is_run_or_refused(void **state)
{
    static const size_t sizes[][2] = {{1, 1}, {2, 3}, {15, 17}, {1, 300}, {300, 2}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        size_t size = sizes[i][0] * sizes[i][1] * 3;
        uint8_t *pixels = malloc(size);
        require(pixels, "out of memory");
        memset(pixels, 90, size);

        sinew_frame frames[MAX_FRAMES];
        sinew_observation observation = fixture->observation;
        for (size_t k = 0; k < observation.frame_count; k++)
            frames[k] = (sinew_frame){fixture->frames[k].camera, pixels, .width = sizes[i][0],
                                      .height = sizes[i][1]};
        observation.frames = frames;

        Chunk chunk = {0};
        sinew_error error;
        sinew_session_reset(*state);
        sinew_predict(*state, &observation, chunk.values, CHUNK_CAPACITY, &error);
        require(error.status == SINEW_OK || error.status == SINEW_BAD_INPUT, "%s", error.message);
        assert_int_equal(same_bytes(chunk, (Chunk){0}), error.status != SINEW_OK);
        free(pixels);
    }
}

static void a_token_outside_the_vocabulary_is_refused(void **state)
{
    static const int32_t wrong_ids[] = {-1, 99999, INT32_MAX, INT32_MIN};
    if (!sinew_model_describe(model)->needs_task)
        return;

    Rows ids = recorded_rows(fixture, "stage.tokens");
    int32_t *tokens = fixture_allocate(fixture, ids.rows, sizeof *tokens);
    for (size_t i = 0; i < ids.rows; i++)
        tokens[i] = (int32_t)ids.values[i];

    sinew_observation observation = fixture->observation;
    observation.task = NULL;
    observation.tokens = tokens;
    observation.token_count = ids.rows;
    predict(*state, &observation);

    for (size_t i = 0; i < COUNT_OF(wrong_ids); i++) {
        Chunk chunk;
        sinew_error error;
        tokens[0] = wrong_ids[i];
        sinew_predict(*state, &observation, chunk.values, CHUNK_CAPACITY, &error);
        assert_refusal(&error, SINEW_BAD_INPUT, "is outside");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_first_prediction_does_no_extra_work),
                                       cmocka_unit_test(a_seed_draws_the_noise_of_training),
                                       cmocka_unit_test(a_tiny_or_thin_frame_is_run_or_refused),
                                       cmocka_unit_test(a_token_outside_the_vocabulary_is_refused)};
    int failures = 0;
    for (current = CASES; current < CASES + COUNT_OF(CASES); current++) {
        print_message("%s\n", current->fixture);
        failures += cmocka_run_group_tests_name(current->fixture, tests, set_up, tear_down);
    }
    return failures;
}
