/* Once a session exists, not even its first prediction allocates or maps memory. */
#include "support/fixture_policy.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/allocations.h"

#ifndef HAS_SANITIZER
/* The engine is linked into this program, so its own calls come here. */
void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset) // NOLINT
{
    allocations++;
    return (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset); // NOLINT
}
#endif

static void expect_no_allocation(Fixture *fixture, sinew_precision precision)
{
    size_t at_start = allocation_count();
    sinew_model *model = load_model(fixture, (sinew_load_options){.precision = precision});
    sinew_session *session =
        create_session(model, (sinew_session_options){.threads = 3,
                                                      .allow_missing_cameras = true,
                                                      .max_frame_width = 700,
                                                      .max_frame_height = 700});

    sinew_observation seeded = fixture->observation;
    seeded.noise = NULL;
    sinew_observation wrong = seeded;
    wrong.state_size++;
    wrong.state = (const float[64]){0};

    /* OpenVLA's family takes prepared images only at its tower's size. */
    static float grey[3 * 224 * 224];
    bool is_exact = strcmp(sinew_model_describe(model)->architecture, "vla_adapter") == 0;
    size_t width = is_exact ? 224 : 5;
    size_t height = is_exact ? 224 : 7;
    sinew_planes planes[MAX_FRAMES];
    for (size_t i = 0; i < seeded.frame_count; i++)
        planes[i] = (sinew_planes){seeded.frames[i].camera, grey, width, height};

    /* Some prompts must have a token for each picture. */
    Rows ids = recorded_rows(fixture, "stage.tokens");
    int32_t *tokens = fixture_allocate(fixture, ids.rows + 1, sizeof *tokens);
    for (size_t i = 0; i < ids.rows; i++)
        tokens[i] = (int32_t)ids.values[i];

    sinew_prepared prepared = {.size = sizeof prepared,
                               .images = planes,
                               .image_count = seeded.frame_count,
                               .state = seeded.state,
                               .state_size = seeded.state_size,
                               .environment_state = seeded.environment_state,
                               .environment_state_size = seeded.environment_state_size,
                               .tokens = tokens,
                               .token_count = ids.rows};

    Chunk chunk;
    size_t before = allocation_count();
    sinew_status statuses[] = {
        sinew_predict(session, &fixture->observation, chunk.values, CHUNK_CAPACITY, NULL),
        sinew_next_action(session, &seeded, chunk.values, CHUNK_CAPACITY, NULL),
        sinew_predict_prepared(session, &prepared, chunk.values, CHUNK_CAPACITY, NULL),
        sinew_predict(session, &wrong, chunk.values, CHUNK_CAPACITY, NULL)};
    size_t after = allocation_count();

    assert_true(before > at_start); /* or the counter would prove nothing */
    assert_int_equal(after, before);
    assert_int_equal(statuses[0], SINEW_OK);
    assert_int_equal(statuses[1], SINEW_OK);
    assert_int_equal(statuses[2], SINEW_OK);
    assert_int_equal(statuses[3], SINEW_BAD_INPUT);
    sinew_session_free(session);
    sinew_model_free(model);
}

static void inference_allocates_nothing(void **state)
{
    expect_no_allocation(*state, SINEW_PRECISION_I16);
    expect_no_allocation(*state, SINEW_PRECISION_F32);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(inference_allocates_nothing, "act_basic"),
        FIXTURE_TEST(inference_allocates_nothing, "act_ensemble_no_images"),
        FIXTURE_TEST(inference_allocates_nothing, "groot_n15_nvidia"),
        FIXTURE_TEST(inference_allocates_nothing, "diffusion_basic"),
        FIXTURE_TEST(inference_allocates_nothing, "groot_n17_grouped"),
        FIXTURE_TEST(inference_allocates_nothing, "octo_basic"),
        FIXTURE_TEST(inference_allocates_nothing, "smolvla_basic"),
        FIXTURE_TEST(inference_allocates_nothing, "evo1_options"),
        FIXTURE_TEST(inference_allocates_nothing, "turbovla_robotwin"),
        FIXTURE_TEST(inference_allocates_nothing, "evo1_original"),
        FIXTURE_TEST(inference_allocates_nothing, "smolvla_empty_cameras"),
        FIXTURE_TEST(inference_allocates_nothing, "vla_adapter_pro"),
        FIXTURE_TEST(inference_allocates_nothing, "vla_jepa_options"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
