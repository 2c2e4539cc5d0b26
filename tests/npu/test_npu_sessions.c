/* Sessions that share an NPU, and that outlive its failures. */
#include "support/refusal.h"
#include "support/stand_in.h"
#include "support/subject.h"

#include <pthread.h>

enum {
    CALLERS = 3,
    REPEATS = 3
};

static sinew_session_options short_chunks(const sinew_model *model)
{
    return (sinew_session_options){.threads = 1, .prefill_chunk = chunk_for(model, 8)};
}

typedef struct {
    const Subject *subject;
    sinew_session *session;
    const Attempt *expected;
    size_t matches;
} Caller;

static void *call_repeatedly(void *context)
{
    Caller *caller = context;
    for (size_t i = 0; i < REPEATS; i++) {
        Attempt attempt = subject_attempt(caller->subject, caller->session);
        caller->matches += attempts_agree(&attempt, caller->expected);
    }
    return NULL;
}

static void sessions_take_turns_from_any_thread(void **state)
{
    stand_in_start((StandIn){0});
    sinew_model *model = subject_load(*state, NPU_DEFAULTS);
    Attempt expected = subject_run_anew(*state, model, short_chunks(model));

    Caller callers[CALLERS];
    pthread_t threads[CALLERS];
    for (size_t i = 0; i < CALLERS; i++) {
        callers[i] = (Caller){*state, create_session(model, short_chunks(model)), &expected, 0};
        assert_int_equal(pthread_create(&threads[i], NULL, call_repeatedly, &callers[i]), 0);
    }
    for (size_t i = 0; i < CALLERS; i++) {
        assert_int_equal(pthread_join(threads[i], NULL), 0);
        assert_int_equal(callers[i].matches, REPEATS);
        sinew_session_free(callers[i].session);
    }

    /* The pool's room served the first session, and then one of the callers. */
    assert_int_equal(stand_in_counters().mappings, CALLERS);
    assert_int_equal(stand_in_counters().frees, CALLERS - 1);
    sinew_model_free(model);
}

/* A language model fails in its second chunk, when the caches already hold the first. */
static void survive(const Subject *subject, sinew_load_options options, bool hangs)
{
    stand_in_start((StandIn){0});
    sinew_model *model = subject_load(subject, options);
    sinew_session *victim = create_session(model, short_chunks(model));
    sinew_session *bystander = create_session(model, short_chunks(model));
    Attempt expected = subject_run(subject, bystander);

    unsigned call = subject->language ? 2 : 1;
    stand_in_start(hangs ? (StandIn){.hangs_at = call} : (StandIn){.dies_at = call});
    Attempt failure = subject_attempt(subject, victim);
    assert_refusal(&failure.error, SINEW_DEVICE_FAILED, "NPU");
    assert_null(failure.answer);

    stand_in_start((StandIn){0});
    sinew_session *sessions[] = {victim, bystander};
    for (size_t i = 0; i < COUNT_OF(sessions); i++) {
        Attempt next = subject_run(subject, sessions[i]);
        assert_true(attempts_agree(&next, &expected));
        assert_true(!next.answer || next.answer->cached_token_count == 0);

        next = subject_run(subject, sessions[i]);
        assert_true(attempts_agree(&next, &expected));
        assert_true(!next.answer || next.answer->cached_token_count > 0);
        sinew_session_free(sessions[i]);
    }
    sinew_model_free(model);
}

static void the_request_after_a_death_works(void **state)
{
    survive(*state, NPU_DEFAULTS, false);
}

static void the_request_after_a_hang_works(void **state)
{
    survive(*state, ON_NPU(.npu_timeout_seconds = 2), true);
}

static void a_split_model_survives_a_death(void **state)
{
    stand_in_start((StandIn){0});
    sinew_model *model = subject_load(*state, NPU_DEFAULTS);
    const sinew_npu_info *npu = sinew_model_describe(model)->npu;
    size_t pool_bytes = npu->pool_bytes - npu->weight_bytes * 3 / 4;
    sinew_model_free(model);
    survive(*state, ON_NPU(.npu_pool_bytes = pool_bytes), false);
}

static sinew_status tick(const Subject *subject, sinew_session *session, Chunk *action)
{
    return sinew_next_action(session, &subject->files->observation, action->values, CHUNK_CAPACITY,
                             NULL);
}

/* Ensembling predicts at every tick, and blends that with what is queued. */
static void a_death_leaves_the_action_queue_alone(void **state)
{
    stand_in_start((StandIn){0});
    sinew_model *model = subject_load(*state, NPU_DEFAULTS);
    Chunk actions[2] = {0};
    for (size_t dies = 0; dies < COUNT_OF(actions); dies++) {
        sinew_session *session = create_session(model, short_chunks(model));
        Chunk first = {0};
        assert_int_equal(tick(*state, session, &first), SINEW_OK);
        if (dies) {
            stand_in_start((StandIn){.dies_at = 1});
            assert_int_equal(tick(*state, session, &actions[dies]), SINEW_DEVICE_FAILED);
            stand_in_start((StandIn){0});
        }

        assert_int_equal(tick(*state, session, &actions[dies]), SINEW_OK);
        assert_false(same_bytes(actions[dies], first));
        sinew_session_free(session);
    }

    assert_true(same_bytes(actions[0], actions[1]));
    sinew_model_free(model);
}

static void *cancel_in_the_first_call(void *session)
{
    while (stand_in_counters().heartbeats == 0)
        sched_yield();
    sinew_session_cancel(session);
    return NULL;
}

static void the_request_after_a_cancel_works(void **state)
{
    stand_in_start((StandIn){0});
    sinew_model *model = subject_load(*state, NPU_DEFAULTS);
    Attempt expected = subject_run_anew(*state, model, short_chunks(model));
    sinew_session *session = create_session(model, short_chunks(model));

    pthread_t other;
    stand_in_start((StandIn){.delay_milliseconds = 200});
    assert_int_equal(pthread_create(&other, NULL, cancel_in_the_first_call, session), 0);
    Attempt cancelled = subject_attempt(*state, session);
    assert_int_equal(pthread_join(other, NULL), 0);
    assert_int_equal(cancelled.error.status, SINEW_CANCELLED);
    assert_int_equal(stand_in_counters().calls, 1);

    stand_in_start((StandIn){0});
    expect_same_result(*state, session, &expected);
    assert_int_equal(stand_in_counters().opens, 0);
    sinew_session_free(session);
    sinew_model_free(model);
}

static void the_request_after_an_overflow_works(void **state)
{
    const Subject *subject = *state;
    stand_in_start((StandIn){0});
    sinew_model *model = subject_load(subject, NPU_DEFAULTS);
    sinew_session *session = create_session(model, short_chunks(model));
    Attempt expected = subject_run(subject, session);

    sinew_observation *observation = &subject->files->observation;
    const float *noise = observation->noise;
    float *huge = fixture_allocate(subject->files, observation->noise_size, sizeof(float));
    for (size_t i = 0; i < observation->noise_size; i++)
        huge[i] = 3.4e38f;

    observation->noise = huge;
    assert_int_equal(subject_attempt(subject, session).error.status, SINEW_NOT_FINITE);
    observation->noise = noise;
    expect_same_result(subject, session, &expected);
    sinew_session_free(session);
    sinew_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SUBJECT_TEST(sessions_take_turns_from_any_thread, "smolvla_basic"),
        SUBJECT_TEST(sessions_take_turns_from_any_thread, "llama"),
        SUBJECT_TEST(the_request_after_a_death_works, "act_basic"),
        SUBJECT_TEST(the_request_after_a_death_works, "llama"),
        SUBJECT_TEST(the_request_after_a_death_works, "idefics3"),
        SUBJECT_TEST(the_request_after_a_death_works, "qwen35"),
        SUBJECT_TEST(the_request_after_a_hang_works, "qwen2"),
        SUBJECT_TEST(a_split_model_survives_a_death, "llama"),
        SUBJECT_TEST(a_death_leaves_the_action_queue_alone, "act_ensemble_no_images"),
        SUBJECT_TEST(the_request_after_a_cancel_works, "smolvla_basic"),
        SUBJECT_TEST(the_request_after_a_cancel_works, "llama"),
        SUBJECT_TEST(the_request_after_an_overflow_works, "smolvla_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
