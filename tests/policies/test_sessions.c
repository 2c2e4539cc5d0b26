/* Sessions keep nothing from one prediction to the next, and share nothing but the model. */
#include "support/fixture_policy.h"
#include "support/loading.h"
#include "support/refusal.h"

#include <math.h>
#include <pthread.h>

enum {
    COLOURS = 3,
    VARIANTS = 7,
    REPEATS = 4
};

static const sinew_session_options ANY_CAMERAS = {.allow_missing_cameras = true};

/* Crops of the recorded frames and, where the policy allows, other tasks and fewer cameras. */
static sinew_observation variant(Fixture *fixture, size_t number)
{
    static const char *const tasks[] = {"stack the three cubes in the corner of the tray", "wave",
                                        "wipe"};
    sinew_observation observation = fixture->observation;
    size_t cameras = observation.frame_count;
    require(cameras > 0, "the case has no camera");

    sinew_frame *frames = fixture_allocate(fixture, cameras, sizeof *frames);
    for (size_t i = 0; i < cameras; i++) {
        frames[i] = fixture->frames[(i + number) % cameras];
        frames[i].stride = frames[i].width * COLOURS;
        frames[i].width = divide_up(frames[i].width, 1 + number % 4);
        frames[i].height = divide_up(frames[i].height, 1 + number % 3);
    }
    observation.frames = frames;

    if (observation.task) {
        observation.task = tasks[number % COUNT_OF(tasks)];
        observation.frame_count -= number % cameras;
    }
    return observation;
}

static void a_used_session_equals_a_new_one(void **state)
{
    Runner runner = {.model = load_model(*state, (sinew_load_options){0})};
    runner.session = create_session(runner.model, ANY_CAMERAS);
    for (size_t number = 0; number < VARIANTS; number++) {
        sinew_observation observation = variant(*state, number);
        Chunk used = predict(runner.session, &observation);
        Chunk new = predict_in_new_session(runner.model, ANY_CAMERAS, &observation);
        require(same_bytes(used, new), "variant %zu depends on what came before it", number);
    }
    runner_close(runner);
}

typedef struct {
    sinew_session *session;
    sinew_observation observation;
    Chunk expected;
    size_t matches;
} Caller;

/* Only counts: cmocka cannot fail a test from another thread. */
static void *predict_repeatedly(void *context)
{
    Caller *caller = context;
    for (size_t i = 0; i < REPEATS; i++) {
        Chunk chunk = {0};
        sinew_status status = sinew_predict(caller->session, &caller->observation, chunk.values,
                                            CHUNK_CAPACITY, NULL);
        caller->matches += status == SINEW_OK && same_bytes(chunk, caller->expected);
    }
    return NULL;
}

static void sessions_share_a_model_across_threads(void **state)
{
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    sinew_session_options options = ANY_CAMERAS;
    options.threads = 2;
    options.diagnostics = &(Diagnostics){.thread_everything = true};

    Caller callers[2];
    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        callers[i] = (Caller){.session = create_session(model, options)};
        callers[i].observation = variant(*state, i);
        callers[i].expected = predict_in_new_session(model, options, &callers[i].observation);
    }

    pthread_t other;
    assert_int_equal(pthread_create(&other, NULL, predict_repeatedly, &callers[0]), 0);
    predict_repeatedly(&callers[1]);
    assert_int_equal(pthread_join(other, NULL), 0);

    for (size_t i = 0; i < COUNT_OF(callers); i++) {
        assert_int_equal(callers[i].matches, REPEATS);
        sinew_session_free(callers[i].session);
    }
    sinew_model_free(model);
}

static void expect_no_actions(sinew_session *session, sinew_observation observation,
                              size_t capacity, sinew_status expected)
{
    sinew_error error;
    Chunk chunk = {0};
    sinew_status status = sinew_predict(session, &observation, chunk.values, capacity, &error);
    assert_int_equal(status, expected);
    assert_int_equal(error.status, expected);
    assert_true(same_bytes(chunk, (Chunk){0}));
}

static void a_language_models_options_are_refused(void **state)
{
    expect_load_refusal(*state, (sinew_load_options){.chat_template = "chat.jinja"},
                        SINEW_BAD_INPUT, "--chat-template");

    sinew_model *model = load_model(*state, USUAL_OPTIONS);
    const sinew_session_options wrong[] = {{.size = sizeof wrong[0], .context_length = 99},
                                           {.size = sizeof wrong[0], .prefill_chunk = 7}};
    for (size_t i = 0; i < COUNT_OF(wrong); i++) {
        sinew_error error;
        sinew_session *session;
        sinew_session_create(model, &wrong[i], &session, &error);
        assert_refusal(&error, SINEW_BAD_INPUT, "is for language models");
    }
    sinew_model_free(model);
}

static void a_refusal_writes_nothing_and_leaves_no_trace(void **state)
{
    const Fixture *fixture = *state;
    sinew_observation good = fixture->observation;
    Runner runner = {.model = load_model(fixture, (sinew_load_options){0})};
    runner.session = create_session(runner.model, ANY_CAMERAS);
    const sinew_model_info *info = sinew_model_describe(runner.model);
    Chunk expected = predict(runner.session, &good);

    sinew_frame frames[] = {good.frames[0], good.frames[0], good.frames[0], good.frames[0]};
    frames[2].stride = frames[2].width;
    frames[3].height = 0;
    sinew_observation wrong[] = {good, good, good, good, good, good};
    wrong[0].frames = &frames[0]; /* one camera twice */
    wrong[0].frame_count = 2;
    wrong[1].frames = &frames[2];
    wrong[1].frame_count = 1;
    wrong[2].frames = &frames[3];
    wrong[2].frame_count = 1;
    wrong[3].state = (float[]){1, 2, 3, 4, 5, NAN};
    wrong[4].noise_size--;
    wrong[5].task = NULL;

    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        expect_no_actions(runner.session, wrong[i], CHUNK_CAPACITY, SINEW_BAD_INPUT);
    size_t too_few = info->chunk_size * info->action_size - 1;
    expect_no_actions(runner.session, good, too_few, SINEW_BAD_INPUT);

    assert_true(same_bytes(predict(runner.session, &good), expected));
    runner_close(runner);
}

static void a_cut_task_is_reported(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_DEFAULT);
    const sinew_session_info *info = sinew_session_describe(runner.session);

    /* No merge applies to digits, the newline is one more token, and the limit is 9. */
    fixture->observation.task = "0123456789";
    predict(runner.session, &fixture->observation);
    assert_int_equal(info->task_tokens, 9);
    assert_int_equal(info->dropped_tokens, 2);

    fixture->observation.task = "012";
    predict(runner.session, &fixture->observation);
    assert_int_equal(info->task_tokens, 4);
    assert_int_equal(info->dropped_tokens, 0);
    runner_close(runner);
}

static void cancel_once(void *context, const Timing *timing)
{
    sinew_session **session = context;
    (void)timing;
    if (*session)
        sinew_session_cancel(*session);
    *session = NULL;
}

static void cancelling_stops_one_prediction(void **state)
{
    const Fixture *fixture = *state;
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    sinew_session *to_cancel = NULL;
    sinew_session_options options = {.diagnostics = &(Diagnostics){.on_timing = cancel_once},
                                     .observer_context = &to_cancel};
    sinew_session *session = create_session(model, options);
    Chunk expected = predict(session, &fixture->observation);

    to_cancel = session;
    expect_no_actions(session, fixture->observation, CHUNK_CAPACITY, SINEW_CANCELLED);
    assert_true(same_bytes(predict(session, &fixture->observation), expected));

    sinew_session_free(session);
    sinew_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_used_session_equals_a_new_one, "act_basic"),
        FIXTURE_TEST(a_used_session_equals_a_new_one, "smolvla_basic"),
        FIXTURE_TEST(a_used_session_equals_a_new_one, "smolvla_empty_cameras"),
        FIXTURE_TEST(sessions_share_a_model_across_threads, "act_basic"),
        FIXTURE_TEST(sessions_share_a_model_across_threads, "smolvla_basic"),
        FIXTURE_TEST(a_refusal_writes_nothing_and_leaves_no_trace, "smolvla_basic"),
        FIXTURE_TEST(a_language_models_options_are_refused, "smolvla_basic"),
        FIXTURE_TEST(a_cut_task_is_reported, "smolvla_empty_cameras"),
        FIXTURE_TEST(cancelling_stops_one_prediction, "smolvla_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
