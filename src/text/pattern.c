#include "text/pattern.h"

#include <stdlib.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "text/dialect.h"

enum {
    FRAME_BUFFER_SIZE = 512 * 1024,

    FREE_STEPS = 256, /* at each place, which is enough for any ordinary word */
    STEP_GROWTH = 4,
    BASE_STEPS = 40 * 1000 * 1000,
    STEPS_PER_BYTE = 128
};

/* PCRE2 grows its backtracking frames by copying, so it holds two blocks at most. */
typedef struct {
    void *bytes;
    bool is_lent;
} FrameBuffer;

struct Matcher {
    pcre2_general_context *memory;
    pcre2_match_context *context;
    pcre2_match_data *data;
    FrameBuffer buffers[2];
    bool is_ready; /* from then on, PCRE2 gets memory only from the buffers */
    size_t spare_steps;
};

typedef struct {
    char text[160];
} Cause;

static Cause cause_of(int code)
{
    Cause cause = {""};
    pcre2_get_error_message(code, (PCRE2_UCHAR *)cause.text, sizeof cause.text);
    return cause;
}

static Pattern *compile(Text pattern, uint32_t options, Text source, const char *file, Error *error)
{
    int code;
    PCRE2_SIZE offset;
    pcre2_code *compiled = pcre2_compile((PCRE2_SPTR)pattern.bytes, pattern.length,
                                         options | PCRE2_UTF, &code, &offset, NULL);
    if (!compiled)
        error_set(error, code == PCRE2_ERROR_HEAP_FAILED ? SINEW_OUT_OF_MEMORY : SINEW_BAD_FILE,
                  "%s: the pattern \"%.*s\" does not compile: %s", file,
                  (int)smaller(source.length, 200), source.bytes, cause_of(code).text);
    return (Pattern *)compiled;
}

Pattern *pattern_compile(Text source, const char *file, Error *error)
{
    char *translation = allocate(dialect_bound(source.length), 1, error);
    if (!translation)
        return NULL;

    Pattern *pattern = NULL;
    const char *obstacle = dialect_translate(source, translation);
    if (obstacle)
        error_set(error, SINEW_UNSUPPORTED,
                  "%s: the pattern \"%.200s\" has syntax that sinew does not support at \"%.12s\"",
                  file, source.bytes, obstacle);
    else
        pattern = compile(text_of(translation), PCRE2_UCP | PCRE2_MULTILINE, source, file, error);

    free(translation);
    return pattern;
}

Pattern *pattern_compile_literal(Text literal, const char *file, Error *error)
{
    return compile(literal, PCRE2_LITERAL, literal, file, error);
}

void pattern_free(Pattern *pattern)
{
    pcre2_code_free((pcre2_code *)pattern);
}

static void *lend(size_t size, void *owner)
{
    Matcher *matcher = owner;
    if (!matcher->is_ready)
        return malloc(size);

    FrameBuffer *buffer = &matcher->buffers[matcher->buffers[0].is_lent];
    if (buffer->is_lent || size > FRAME_BUFFER_SIZE)
        return NULL;

    buffer->is_lent = true;
    return buffer->bytes;
}

static void take_back(void *bytes, void *owner)
{
    Matcher *matcher = owner;
    for (size_t i = 0; i < COUNT_OF(matcher->buffers); i++) {
        if (bytes == matcher->buffers[i].bytes) {
            matcher->buffers[i].is_lent = false;
            return;
        }
    }
    free(bytes);
}

Matcher *matcher_create(Buffers *buffers, Error *error)
{
    Matcher *matcher = allocate(1, sizeof *matcher, error);
    if (!matcher)
        return NULL;

    for (size_t i = 0; i < COUNT_OF(matcher->buffers); i++)
        matcher->buffers[i].bytes = buffers_add(buffers, FRAME_BUFFER_SIZE, 1, error);

    matcher->memory = pcre2_general_context_create(lend, take_back, matcher);
    if (matcher->memory) {
        matcher->context = pcre2_match_context_create(matcher->memory);
        matcher->data = pcre2_match_data_create(1, matcher->memory);
    }
    if (!matcher->context || !matcher->data)
        error_set(error, SINEW_OUT_OF_MEMORY, "out of memory while preparing to match patterns");

    if (failed(error)) {
        matcher_free(matcher);
        return NULL;
    }
    matcher->is_ready = true;
    return matcher;
}

void matcher_free(Matcher *matcher)
{
    if (!matcher)
        return;

    pcre2_match_data_free(matcher->data);
    pcre2_match_context_free(matcher->context);
    pcre2_general_context_free(matcher->memory);
    free(matcher);
}

void matcher_begin_text(Matcher *matcher, size_t length)
{
    /* A sound pattern may backtrack over all of a long run. */
    matcher->spare_steps = size_sum(BASE_STEPS, size_product(length, STEPS_PER_BYTE));
}

static int search(const Pattern *pattern, Matcher *matcher, Text text, size_t offset,
                  uint32_t options, size_t steps)
{
    pcre2_set_match_limit(matcher->context, (uint32_t)smaller(steps, UINT32_MAX));
    return pcre2_match((const pcre2_code *)pattern, (PCRE2_SPTR)text.bytes, text.length, offset,
                       options | PCRE2_NO_UTF_CHECK, matcher->data, matcher->context);
}

/* PCRE2 does not tell how many steps it took, so this pays for ever larger limits. */
static int match_at(const Pattern *pattern, Matcher *matcher, Text text, size_t offset)
{
    for (size_t steps = FREE_STEPS;;) {
        int result = search(pattern, matcher, text, offset, PCRE2_ANCHORED, steps);
        steps = size_product(steps, STEP_GROWTH);
        if (result != PCRE2_ERROR_MATCHLIMIT || steps > matcher->spare_steps)
            return result;
        matcher->spare_steps -= steps;
    }
}

/* PCRE2's limit holds anew at each place that it tries, so a large one needs a call for each. */
static int search_slowly(const Pattern *pattern, Matcher *matcher, Text text, size_t offset)
{
    for (;; text_next(text, &offset)) {
        int result = match_at(pattern, matcher, text, offset);
        if (result != PCRE2_ERROR_NOMATCH || offset == text.length)
            return result;
    }
}

bool pattern_find(const Pattern *pattern, Matcher *matcher, Text text, size_t offset, Match *match,
                  Error *error)
{
    int result = search(pattern, matcher, text, offset, 0, FREE_STEPS);
    if (result == PCRE2_ERROR_MATCHLIMIT)
        result = search_slowly(pattern, matcher, text, offset);
    if (result == PCRE2_ERROR_NOMATCH)
        return false;
    if (result < 0)
        return fail(error, SINEW_UNSUPPORTED,
                    "the tokenizer's pattern backtracks too much on this text (%s); shorten it",
                    cause_of(result).text);

    const PCRE2_SIZE *bounds = pcre2_get_ovector_pointer(matcher->data);
    *match = (Match){bounds[0], bounds[1]};
    return true;
}
