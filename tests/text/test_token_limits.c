/* Encoding at its limits: bad text, huge text, and no allocation. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "support/allocations.h"
#include "support/fixture_test.h"
#include "support/spelled.h"

#include "base/file.h"
#include "base/sizes.h"
#include "text/tokenizer.h"

#define FIXTURES SOURCE_DIR "/tests/fixtures/text/"

enum {
#ifdef HAS_SANITIZER
    HUGE_BYTES = 128 * 1024 /* they look for other faults than slowness */
#else
    HUGE_BYTES = 1024 * 1024
#endif
};

typedef struct {
    Tokenizer *tokenizer;
    TokenizerScratch *scratch;
    EncodeOptions options;
    Encoding encoding;
    Error error;
} Encoder;

static Encoder encoder_open(const char *fixture, size_t max_text_bytes)
{
    Encoder encoder = {.options.add_special_tokens = true};
    Path path = path_format(FIXTURES "%s/tokenizer.json", fixture);
    size_t before = allocation_count();
    encoder.tokenizer = tokenizer_open(path.text, &encoder.error);
    assert_string_equal(encoder.error.message, "");

    /* json-c makes one for each token, which shows that the count sees into libraries. */
    assert_true(allocation_count() > before + 1000);

    encoder.scratch = tokenizer_scratch_create(encoder.tokenizer, max_text_bytes, &encoder.error);
    assert_non_null(encoder.scratch);
    return encoder;
}

static Encoder encoder_open_file(const char *path, size_t max_text_bytes)
{
    Encoder encoder = {0};
    encoder.tokenizer = any_tokenizer(path, &encoder.error);
    require(encoder.tokenizer, "%s", encoder.error.message);

    encoder.scratch = tokenizer_scratch_create(encoder.tokenizer, max_text_bytes, &encoder.error);
    assert_non_null(encoder.scratch);
    return encoder;
}

static void encoder_close(Encoder *encoder)
{
    tokenizer_scratch_free(encoder->scratch);
    tokenizer_free(encoder->tokenizer);
}

/* Every test goes through here, so each of them checks that nothing is allocated. */
static bool encode(Encoder *encoder, const char *text, size_t length)
{
    encoder->error = (Error){0};
    size_t before = allocation_count();
    bool encoded = tokenizer_encode(encoder->tokenizer, encoder->scratch, text, length,
                                    encoder->options, &encoder->encoding, &encoder->error);
    assert_int_equal(allocation_count(), before);
    return encoded;
}

static bool encode_run(Encoder *encoder, const char *unit, size_t bytes)
{
    static char text[HUGE_BYTES];
    size_t unit_length = strlen(unit);
    size_t length = bytes - bytes % unit_length;
    for (size_t i = 0; i < length; i++)
        text[i] = unit[i % unit_length];
    return encode(encoder, text, length);
}

static void assert_refused(Encoder *encoder, const char *text, const char *cause)
{
    assert_false(encode(encoder, text, strlen(text)));
    assert_int_equal(encoder->error.status, SINEW_BAD_INPUT);
    assert_non_null(strstr(encoder->error.message, cause));
}

static void bad_text_is_refused(void **state)
{
    (void)state;
    Encoder encoder = encoder_open("llama", 8);
    assert_refused(&encoder, "ninebytes", "has 9 bytes, but the limit is 8");
    assert_refused(&encoder, "caf\xe9", "not valid UTF-8 at byte 3 (0xe9)");
    assert_refused(&encoder, "a\x80", "at byte 1");
    assert_refused(&encoder, "\xc0\x80", "at byte 0");
    assert_refused(&encoder, "\xed\xa0\x80", "at byte 0");
    assert_refused(&encoder, "\xf4\x90\x80\x80", "at byte 0");

    encoder.options.max_tokens = 2;
    assert_refused(&encoder, "a", "below the 3");

    encoder.options.max_tokens = 0;
    assert_true(encode(&encoder, NULL, 0));
    assert_int_equal(encoder.encoding.count, 3);

    assert_null(tokenizer_scratch_create(encoder.tokenizer, SIZE_MAX, &encoder.error));
    assert_int_equal(encoder.error.status, SINEW_BAD_INPUT);
    encoder_close(&encoder);
}

/* U+FDFA and U+1D160 grow the most when normalised. */
static void the_worst_texts_fit_the_scratch(void **state)
{
    (void)state;
    static const char *const units[] = {"\ufdfa", "\U0001d160", "1a",     "a\t",    "\x01",  "<a>x",
                                        " ",      "1 ",         "\u65b9", "\u023a", "\uac01"};
    enum {
        BYTES = 600
    };

    const char *pattern =
        FIXTURES "{.,../sentencepiece,../text_encoders}/*/{tokenizer.*,*.txt,spiece.*}";
    glob_t files;
    assert_int_equal(glob(pattern, GLOB_BRACE, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++) {
        Encoder encoder = encoder_open_file(files.gl_pathv[i], BYTES);
        for (size_t unit = 0; unit < COUNT_OF(units); unit++)
            assert_true(encode_run(&encoder, units[unit], BYTES));
        encoder_close(&encoder);
    }
    globfree(&files);
}

static size_t decoded_length(const Encoder *encoder)
{
    size_t total = 0;
    for (size_t i = 0, length; i < encoder->encoding.count; i++, total += length)
        tokenizer_bytes(encoder->tokenizer, encoder->encoding.ids[i], &length);
    return total;
}

/* Anything quadratic would take hours here. */
static void a_megabyte_of_one_character_is_encoded(void **state)
{
    (void)state;
    static const char *const families[] = {"llama-bpe", "qwen2",  "qwen35",
                                           "minicpm5",  "smollm", "gpt-2"};
    static const char *const units[] = {"a", " ", "\n", "3", ".", "\U0001f916", "\u0301"};

    for (size_t i = 0; i < COUNT_OF(families); i++) {
        Path path = path_format(FIXTURES "../gguf/%s/tokenizer.gguf", families[i]);
        Encoder encoder = encoder_open_file(path.text, HUGE_BYTES);
        for (size_t unit = 0; unit < COUNT_OF(units); unit++) {
            require(encode_run(&encoder, units[unit], HUGE_BYTES), "%s", encoder.error.message);
            assert_int_equal(decoded_length(&encoder), HUGE_BYTES);
        }
        encoder_close(&encoder);
    }
}

/* SentencePiece does not split a text, so all of it is one word. */
static void a_megabyte_is_merged_as_one_word(void **state)
{
    (void)state;
    static const char *const units[] = {"a", " ", "red cube ", "\U0001f9ff"};
    static const char *const files[] = {FIXTURES "../sentencepiece/gemma/tokenizer.model",
                                        FIXTURES "../sentencepiece/gemma4/tokenizer.gguf"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Encoder encoder = encoder_open_file(files[i], HUGE_BYTES);
        for (size_t unit = 0; unit < COUNT_OF(units); unit++) {
            assert_true(encode_run(&encoder, units[unit], HUGE_BYTES));
            assert_int_equal(decoded_length(&encoder),
                             HUGE_BYTES - HUGE_BYTES % strlen(units[unit]));
        }
        encoder_close(&encoder);
    }
}

static void a_megabyte_is_scored_or_given_up_as_one_word(void **state)
{
    (void)state;
    Encoder encoder = encoder_open_file(FIXTURES "../text_encoders/t5/tokenizer.json", HUGE_BYTES);
    assert_true(encode_run(&encoder, "a", HUGE_BYTES));
    assert_int_equal(decoded_length(&encoder), HUGE_BYTES + 1);
    encoder_close(&encoder);

    encoder = encoder_open_file(FIXTURES "../text_encoders/bert/tokenizer.json", HUGE_BYTES);
    assert_true(encode_run(&encoder, "a", HUGE_BYTES));
    assert_int_equal(decoded_length(&encoder), strlen(" [UNK]"));
    encoder_close(&encoder);
}

static void a_megabyte_of_marks_is_put_in_order(void **state)
{
    (void)state;
    Encoder encoder = encoder_open("nfc", HUGE_BYTES);
    assert_true(encode_run(&encoder, "\u0301\u0323", HUGE_BYTES));
    assert_int_equal(decoded_length(&encoder), HUGE_BYTES);
    encoder_close(&encoder);
}

/* A repeated group costs PCRE2 a frame for each turn. */
static void deep_backtracking_grows_and_then_fails_cleanly(void **state)
{
    (void)state;
    enum {
        BYTES = 100000
    };

    Encoder encoder = encoder_open("groups", BYTES);
    assert_true(encode_run(&encoder, "ab", 1000));
    assert_false(encode_run(&encoder, "ab", BYTES));
    assert_non_null(strstr(encoder.error.message, "backtracks too much"));
    assert_true(encode_run(&encoder, "ab", 1000));
    encoder_close(&encoder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_text_is_refused),
        cmocka_unit_test(the_worst_texts_fit_the_scratch),
        cmocka_unit_test(a_megabyte_of_one_character_is_encoded),
        cmocka_unit_test(a_megabyte_is_merged_as_one_word),
        cmocka_unit_test(a_megabyte_is_scored_or_given_up_as_one_word),
        cmocka_unit_test(a_megabyte_of_marks_is_put_in_order),
        cmocka_unit_test(deep_backtracking_grows_and_then_fails_cleanly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
