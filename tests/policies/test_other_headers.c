/* A program that was built with an older or a newer sinew.h has shorter or longer structs. */
#include "support/subject.h"

#include <string.h>

#include "support/refusal.h"

enum {
    GARBAGE = 0xa5
};

static void a_shorter_struct_gets_the_defaults(void **state)
{
    const Fixture *fixture = *state;
    sinew_load_options load;
    memset(&load, GARBAGE, sizeof load);
    memset(&load, 0, offsetof(sinew_load_options, progress));
    load.size = offsetof(sinew_load_options, progress);
    load.precision = SINEW_PRECISION_F32;

    sinew_error error;
    sinew_model *model;
    require(sinew_model_load(fixture->folder.text, &load, &model, &error) == SINEW_OK, "%s",
            error.message);
    assert_string_equal(sinew_model_describe(model)->precision, "f32");

    sinew_observation shorter = fixture->observation;
    shorter.size = offsetof(sinew_observation, overlap);
    memset((char *)&shorter + shorter.size, GARBAGE, sizeof shorter - shorter.size);
    sinew_session *session = create_session(model, (sinew_session_options){0});
    assert_true(same_bytes(predict(session, &shorter), predict(session, &fixture->observation)));
    runner_close((Runner){model, session});
}

static void a_longer_struct_may_not_set_its_new_fields(void **state)
{
    const Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_DEFAULT);
    Chunk expected = predict(runner.session, &fixture->observation);
    struct {
        sinew_observation known;
        size_t later[2];
    } longer = {.known = fixture->observation};
    longer.known.size = sizeof longer;
    assert_true(same_bytes(predict(runner.session, &longer.known), expected));

    sinew_error error;
    longer.later[1] = 1;
    sinew_predict(runner.session, &longer.known, expected.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_UNSUPPORTED, "sinew_observation sets a field that is newer");
    runner_close(runner);
}

/* A stream would otherwise run without the limits that it was given. */
static void a_size_that_no_header_has_is_refused(void **state)
{
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    const size_t sizes[] = {0, sizeof(void *), sizeof(sinew_stream_options) - 1, 1 << 20};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        sinew_error error;
        sinew_stream *stream;
        sinew_stream_create(model, &(sinew_stream_options){.size = sizes[i]}, &stream, &error);
        assert_refusal(&error, SINEW_BAD_INPUT, "sizeof(sinew_stream_options)");
    }
    sinew_model_free(model);
}

static void a_status_is_filled_only_to_its_size(void **state)
{
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    sinew_stream *stream;
    assert_int_equal(sinew_stream_create(model, NULL, &stream, NULL), SINEW_OK);

    const size_t size = offsetof(sinew_stream_status, skipped_rows);
    sinew_stream_status status = {.size = size, .queued_rows = GARBAGE, .skipped_rows = GARBAGE};
    assert_int_equal(sinew_stream_describe(stream, &status, NULL), SINEW_OK);
    assert_int_equal(status.size, size);
    assert_int_equal(status.queued_rows, 0);
    assert_int_equal(status.skipped_rows, GARBAGE);
    sinew_stream_free(stream);
    sinew_model_free(model);
}

static void messages_lie_as_far_apart_as_their_size(void **state)
{
    const Subject *subject = *state;
    const sinew_message messages[] = {{sizeof *messages, "system", .text = "Be brief."},
                                      {sizeof *messages, "user", .text = "Why?"}};
    sinew_request request = {sizeof request, messages, COUNT_OF(messages), .max_tokens = 2};
    sinew_model *model = subject_load(subject, (sinew_load_options){0});
    Scored expected = score_in_new_session(model, (sinew_session_options){0}, request);

    const size_t sizes[] = {offsetof(sinew_message, reasoning), sizeof *messages + sizeof(size_t)};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *packed = fixture_allocate(subject->files, COUNT_OF(messages), sizes[i]);
        for (size_t place = 0; place < COUNT_OF(messages); place++) {
            sinew_message message = messages[place];
            message.size = sizes[i];
            memcpy(packed + place * sizes[i], &message, smaller(sizes[i], sizeof message));
        }

        request.messages = (const sinew_message *)packed;
        Scored scored = score_in_new_session(model, (sinew_session_options){0}, request);
        assert_true(same_logits(scored, expected));
    }
    sinew_model_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_shorter_struct_gets_the_defaults, "smolvla_basic"),
        FIXTURE_TEST(a_longer_struct_may_not_set_its_new_fields, "smolvla_basic"),
        FIXTURE_TEST(a_size_that_no_header_has_is_refused, "smolvla_basic"),
        FIXTURE_TEST(a_status_is_filled_only_to_its_size, "smolvla_basic"),
        SUBJECT_TEST(messages_lie_as_far_apart_as_their_size, "qwen3")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
