/* A fixture of either kind with its recorded request, for tests that treat policies and language
 * models alike. */
#ifndef SINEW_TESTS_SUBJECT_H
#define SINEW_TESTS_SUBJECT_H

#include "support/asking.h"

typedef struct {
    const char *name;
    Fixture *files;

    /* Both are NULL for a policy. */
    LanguageFixture *language;
    Asking *asking;
} Subject;

/* A cmocka test that finds the named case's Subject in its state. */
#define SUBJECT_TEST(test, name)                                                                   \
    ((struct CMUnitTest){#test " on " name, test, subject_set_up, subject_tear_down, name})

int subject_set_up(void **state);
int subject_tear_down(void **state);

/* Runs `test` in that way on every case of both kinds, and returns the number of failures. */
int run_on_every_subject(CMUnitTestFunction test);

#define ON_NPU(...) ((sinew_load_options){.device = SINEW_DEVICE_HEXAGON, __VA_ARGS__})

static const sinew_load_options NPU_DEFAULTS = {.device = SINEW_DEVICE_HEXAGON};

/* The folder, or else the GGUF file. */
const char *subject_path(const Subject *subject);

/* These two set the options' `size`. The first gives NULL after an error. */
sinew_model *subject_try_load(const Subject *subject, sinew_load_options options,
                              sinew_error *error);
sinew_model *subject_load(const Subject *subject, sinew_load_options options);

typedef struct {
    sinew_error error;
    Digest bytes;               /* of the actions, or of all the logits */
    const sinew_answer *answer; /* NULL for a policy */
} Attempt;

/* It never fails the test, so any thread may call it. */
Attempt subject_attempt(const Subject *subject, sinew_session *session);

/* These require success. */
Attempt subject_run(const Subject *subject, sinew_session *session);
Attempt subject_run_anew(const Subject *subject, const sinew_model *model,
                         sinew_session_options options);

/* Whether both succeeded, with the same bytes. */
bool attempts_agree(const Attempt *a, const Attempt *b);

/* Runs the request, and requires the expected bytes. */
void expect_same_result(const Subject *subject, sinew_session *session, const Attempt *expected);

/* One for a prediction; or one for each view, each chunk and each token that was run. */
size_t expected_calls(const Attempt *attempt, size_t prefill_chunk);

/* Beyond those, in a request of a model with a recurrent state. */
size_t most_snapshot_calls(const sinew_session *session);

/* For prefill_chunk, which a policy refuses. */
static inline size_t chunk_for(const sinew_model *model, size_t tokens)
{
    return sinew_model_describe(model)->language ? tokens : 0;
}

#endif
