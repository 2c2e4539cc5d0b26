#include "support/subject.h"

#include <string.h>

int subject_set_up(void **state)
{
    const char *name = *state;
    Subject *subject = calloc(1, sizeof *subject);
    require(subject, "out of memory");
    *state = subject;
    subject->name = name;

    if (is_folder(path_format(LANGUAGE_CASES "/%s", name).text)) {
        subject->language = language_fixture_open(name);
        subject->files = subject->language->files;
        subject->asking = recorded_question(subject->language);
    } else {
        subject->files = fixture_open(name);
    }
    return 0;
}

int subject_tear_down(void **state)
{
    Subject *subject = *state;
    if (subject->language)
        language_fixture_close(subject->language);
    else
        fixture_close(subject->files);
    free(subject);
    return 0;
}

int run_on_every_subject(CMUnitTestFunction test)
{
    const char *policies = SOURCE_DIR "/tests/fixtures/policies";
    int failures = run_on_every_case(policies, test, subject_set_up, subject_tear_down);
    return failures + run_on_every_case(LANGUAGE_CASES, test, subject_set_up, subject_tear_down);
}

const char *subject_path(const Subject *subject)
{
    const LanguageFixture *language = subject->language;
    return language && !*language->folder.text ? language->gguf.text : subject->files->model.text;
}

sinew_model *subject_try_load(const Subject *subject, sinew_load_options options,
                              sinew_error *error)
{
    const LanguageFixture *language = subject->language;
    options.size = sizeof options;
    if (language && !*language->folder.text && *language->mmproj.text)
        options.mmproj = language->mmproj.text;

    sinew_model *model;
    sinew_model_load(subject_path(subject), &options, &model, error);
    return model;
}

sinew_model *subject_load(const Subject *subject, sinew_load_options options)
{
    return subject->language ? load_language(subject->language, options)
                             : load_model(subject->files, options);
}

Attempt subject_attempt(const Subject *subject, sinew_session *session)
{
    Attempt attempt = {0};
    Hash hash = hash_begin(HASH_SHA256);
    if (subject->language) {
        sinew_request request = hashing_logits(subject->asking->request, &hash);
        sinew_generate(session, &request, &attempt.answer, &attempt.error);
    } else {
        Chunk chunk = {0};
        sinew_predict(session, &subject->files->observation, chunk.values, CHUNK_CAPACITY,
                      &attempt.error);
        hash_add(&hash, &chunk, sizeof chunk);
    }

    attempt.bytes = hash_end(&hash);
    return attempt;
}

Attempt subject_run(const Subject *subject, sinew_session *session)
{
    Attempt attempt = subject_attempt(subject, session);
    require(attempt.error.status == SINEW_OK, "%s", attempt.error.message);
    return attempt;
}

Attempt subject_run_anew(const Subject *subject, const sinew_model *model,
                         sinew_session_options options)
{
    sinew_session *session = create_session(model, options);
    Attempt attempt = subject_run(subject, session);
    sinew_session_free(session);
    attempt.answer = NULL;
    return attempt;
}

bool attempts_agree(const Attempt *a, const Attempt *b)
{
    return a->error.status == SINEW_OK && b->error.status == SINEW_OK &&
           strcmp(a->bytes.text, b->bytes.text) == 0;
}

void expect_same_result(const Subject *subject, sinew_session *session, const Attempt *expected)
{
    assert_string_equal(subject_run(subject, session).bytes.text, expected->bytes.text);
}

size_t expected_calls(const Attempt *attempt, size_t prefill_chunk)
{
    const sinew_answer *answer = attempt->answer;
    if (!answer)
        return 1;

    /* The last token of an answer is not run, unless it was to find a stop token. */
    size_t decoded = answer->token_count - (answer->ending != SINEW_ENDED_AT_STOP_TOKEN);
    size_t prompt = answer->prompt_token_count - answer->cached_token_count;
    return answer->view_count + divide_up(prompt, prefill_chunk) + decoded;
}

/* One is restored. Each that is saved takes a call, and may part a chunk in two. */
size_t most_snapshot_calls(const sinew_session *session)
{
    size_t count = sinew_session_describe(session)->snapshot_count;
    return count > 0 ? 1 + 2 * count : 0;
}
