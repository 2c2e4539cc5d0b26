/* Each public call with NULL for a pointer that it needs, as after a load that failed unnoticed. */
#include "support/fixture_policy.h"
#include "support/refusal.h"

#define REFUSES(function, ...) expect_bad_input(function(__VA_ARGS__, &error), &error, #function)

static void expect_bad_input(sinew_status status, const sinew_error *error, const char *function)
{
    require(status == SINEW_BAD_INPUT && error->status == status && error->message[0],
            "%s gave %d: %s", function, status, error->message);
}

static void a_call_without_its_handle_is_refused(void **state)
{
    const sinew_observation *seen = &((Fixture *)*state)->observation;
    sinew_error error;
    sinew_model *model;
    sinew_session *session;
    sinew_stream *stream;
    sinew_tokenizer *tokenizer;
    sinew_frame *view;
    const sinew_answer *answer;
    float action;
    sinew_tick tick;
    int32_t token;
    size_t count;

    REFUSES(sinew_model_load, NULL, NULL, &model);
    REFUSES(sinew_session_create, NULL, NULL, &session);
    REFUSES(sinew_predict, NULL, seen, &action, 1);
    REFUSES(sinew_next_action, NULL, seen, &action, 1);
    REFUSES(sinew_predict_prepared, NULL, &(sinew_prepared){.size = sizeof(sinew_prepared)},
            &action, 1);
    REFUSES(sinew_view_create, NULL, seen, 0, &view);
    REFUSES(sinew_generate, NULL, &(sinew_request){.size = sizeof(sinew_request)}, &answer);
    REFUSES(sinew_tokenizer_load, NULL, NULL, &tokenizer);
    REFUSES(sinew_tokenize, NULL, "a", 1, &token, 1, &count);

    REFUSES(sinew_stream_create, NULL, NULL, &stream);
    REFUSES(sinew_stream_observe, NULL, seen);
    REFUSES(sinew_stream_take, NULL, &action, 1, &tick);
    REFUSES(sinew_stream_reset, NULL, NULL, 0);
    REFUSES(sinew_stream_wait, NULL);
    REFUSES(sinew_stream_describe, NULL,
            &(sinew_stream_status){.size = sizeof(sinew_stream_status)});
    assert_true(!model && !session && !stream && !tokenizer && !view && !answer);
}

static void a_call_without_its_input_or_result_is_refused(void **state)
{
    const Fixture *fixture = *state;
    const sinew_observation *seen = &fixture->observation;
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    sinew_session *session = create_session(model, (sinew_session_options){0});
    sinew_error error;
    sinew_frame *view;
    Chunk chunk;

    REFUSES(sinew_model_load, fixture->model.text, NULL, NULL);
    REFUSES(sinew_tokenizer_load, fixture->model.text, NULL, NULL);
    REFUSES(sinew_session_create, model, NULL, NULL);
    REFUSES(sinew_stream_create, model, NULL, NULL);
    REFUSES(sinew_view_create, model, seen, 0, NULL);
    REFUSES(sinew_view_create, model, NULL, 0, &view);
    REFUSES(sinew_predict, session, NULL, chunk.values, CHUNK_CAPACITY);
    REFUSES(sinew_predict, session, seen, NULL, CHUNK_CAPACITY);
    REFUSES(sinew_next_action, session, NULL, chunk.values, CHUNK_CAPACITY);
    REFUSES(sinew_next_action, session, seen, NULL, CHUNK_CAPACITY);
    REFUSES(sinew_predict_prepared, session, NULL, chunk.values, CHUNK_CAPACITY);
    REFUSES(sinew_generate, session, NULL, NULL);
    assert_null(sinew_find_camera(model, NULL));

    sinew_session_free(session);
    sinew_model_free(model);
}

static void a_call_without_a_status_does_nothing(void **state)
{
    (void)state;
    size_t length = 1;
    assert_null(sinew_model_describe(NULL));
    assert_null(sinew_session_describe(NULL));
    assert_null(sinew_find_camera(NULL, "top"));
    sinew_token_bytes(NULL, 0, &length);
    assert_int_equal(length, 0);

    sinew_session_cancel(NULL);
    sinew_session_reset(NULL);
    sinew_session_free(NULL);
    sinew_stream_free(NULL);
    sinew_tokenizer_free(NULL);
    sinew_view_free(NULL);
    sinew_model_free(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_call_without_its_handle_is_refused, "smolvla_basic"),
        FIXTURE_TEST(a_call_without_its_input_or_result_is_refused, "smolvla_basic"),
        cmocka_unit_test(a_call_without_a_status_does_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
