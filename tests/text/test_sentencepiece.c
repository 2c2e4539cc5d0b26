/* A tokenizer.model that is damaged, or asks for what is not implemented, is refused by name. */
#include <stdlib.h>

#include "support/refusal.h"
#include "support/spelled.h"
#include "support/temporary.h"

#include "base/sizes.h"
#include "text/auto.h"
#include "text/text.h"

#define FIXTURE SOURCE_DIR "/tests/fixtures/sentencepiece/gemma/tokenizer.model"
#define T5 SOURCE_DIR "/tests/fixtures/text_encoders/t5_pieces/spiece.model"

/* Fields in the wire format. Of two specs, the later counts. */
#define PIECES "\x0a\x03\x0a\x01x\x0a\x03\x0a\x01y"
#define SOUND PIECES "\x12\x02\x18\x02\x1a\x02\x18\x01"
#define BYTES(text)                                                                                \
    {                                                                                              \
        text, sizeof(text) - 1                                                                     \
    }

static Tokenizer *open_bytes(const char *folder, Text bytes, Error *error)
{
    Path path = path_format("%s/tokenizer.model", folder);
    write_whole_file(path.text, bytes.bytes, bytes.length);
    return tokenizer_open(path.text, error);
}

static void faults_are_named(void **state)
{
    (void)state;
    static const struct {
        Text file;
        sinew_status status;
        const char *cause;
    } cases[] = {
        {BYTES(SOUND), SINEW_OK, ""},
        {BYTES(SOUND "\x12\x00"), SINEW_BAD_FILE, "no piece for what is unknown"},
        {BYTES(SOUND "\x12\x00\x0a\x05\x0a\x01z\x18\x04"), SINEW_UNSUPPORTED, "user-defined"},
        {BYTES(SOUND "\x12\x02\x18\x03"), SINEW_UNSUPPORTED, "word or character"},
        {BYTES(SOUND "\x1a\x09\x0a\x04nfkc\x12\x01?"), SINEW_BAD_FILE,
         "damaged precompiled_charsmap"},
        {BYTES(SOUND "\x2a\x03\x12\x01?"), SINEW_UNSUPPORTED, "denormalizer_spec"},
        {BYTES(SOUND "\x12\x05\x18\x02\xc0\x01\x01"), SINEW_UNSUPPORTED, "whitespace_as_suffix"},
        {BYTES(SOUND "\x1a\x02\x28\x00"), SINEW_UNSUPPORTED, "escape_whitespaces"},
        {BYTES(SOUND "\x0a\x06\x0a\x02xy\x18\x05"), SINEW_BAD_FILE, "token 2 is marked unused"},
        {BYTES(SOUND "\x0a\x03\x0a\x01x"), SINEW_BAD_FILE, "token 2 repeats"},
        {BYTES(SOUND "\x0a\x00"), SINEW_BAD_FILE, "token 2 is empty"},
        {BYTES(SOUND "\x0a\x03\x0a\x01\xff"), SINEW_BAD_FILE, "not valid UTF-8"},
        {BYTES(SOUND "\x0a\x08\x0a\x01z\x15\x00\x00\xc0\x7f"), SINEW_BAD_FILE, "not a number"},
        {BYTES(SOUND "\x0a\x05\x0a\x01z\x18\x07"), SINEW_BAD_FILE, "not a whole"},
        {BYTES(SOUND "\x0a\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"), SINEW_BAD_FILE,
         "not a whole"},
        {BYTES(PIECES), SINEW_BAD_FILE, "not a whole"},
        {BYTES("IQ== 0\nIg== 1\n"), SINEW_BAD_FILE, "use that"}, /* Llama 3's is tiktoken's */
    };

    Path folder = temporary_folder();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Error error = {0};
        Tokenizer *tokenizer = open_bytes(folder.text, cases[i].file, &error);
        assert_refusal(&error, cases[i].status, cases[i].cause);
        assert_int_equal(tokenizer == NULL, failed(&error));
        tokenizer_free(tokenizer);
    }
    remove_folder(folder.text);
}

static void damage_never_passes_the_end_of_the_file(void **state)
{
    (void)state;
    const size_t step = 97;
    size_t size;
    char *bytes = read_whole_file(FIXTURE, &size);
    Path folder = temporary_folder();

    for (size_t place = 1; place < size; place += step) {
        Error error = {0};
        assert_null(open_bytes(folder.text, (Text){bytes, place}, &error));
        assert_refusal(&error, SINEW_BAD_FILE, "tokenizer.model");

        error = (Error){0};
        bytes[place] ^= 0x55;
        Tokenizer *tokenizer = open_bytes(folder.text, (Text){bytes, size}, &error);
        bytes[place] ^= 0x55;
        assert_int_equal(tokenizer == NULL, failed(&error));
        tokenizer_free(tokenizer);
    }
    remove_folder(folder.text);
    free(bytes);
}

/* Most of the file's end is its map, whose trie is followed while a text is encoded. */
static void a_damaged_map_is_refused_or_harmless(void **state)
{
    (void)state;
    size_t size;
    uint8_t *bytes = (uint8_t *)read_whole_file(T5, &size);
    size_t refusals = 0;
    for (size_t place = size / 2; place < size; place++) {
        Error error = {0};
        bytes[place] ^= 0x91;
        Tokenizer *tokenizer =
            tokenizer_from_sentencepiece_bytes(bytes, size, "t5", (Json){0}, &error);
        bytes[place] ^= 0x91;

        if (tokenizer)
            assert_true(spelled_tokens(tokenizer, "e\u0301\u0323--\ufb01\t\u00b2", NULL).text[0]);
        refusals += failed(&error);
        tokenizer_free(tokenizer);
    }
    assert_true(refusals > 0);
    free(bytes);
}

static void a_model_in_memory_outlives_its_bytes(void **state)
{
    (void)state;
    size_t size;
    Error error = {0};
    uint8_t *bytes = (uint8_t *)read_whole_file(T5, &size);
    Tokenizer *tokenizer = tokenizer_from_sentencepiece_bytes(bytes, size, "t5", (Json){0}, &error);
    memset(bytes, 0, size);

    Tokenizer *from_file = tokenizer_open(T5, &error);
    assert_string_equal(spelled_tokens(tokenizer, "\tpick \u00b2", NULL).text,
                        spelled_tokens(from_file, "pick 2", NULL).text);
    assert_string_equal(spelled_tokens(tokenizer, "", NULL).text, "</s>");
    tokenizer_free(from_file);
    tokenizer_free(tokenizer);
    free(bytes);
}

static void paligemma_needs_no_settings_beside_it(void **state)
{
    (void)state;
    Error error = {0};
    Json settings = tokenizer_settings(FIXTURE, "google/paligemma-3b-pt-224", &error);
    assert_non_null(settings.value);

    Tokenizer *tokenizer = tokenizer_open_auto(FIXTURE, settings);
    assert_string_equal(spelled_tokens(tokenizer, "up  <eos>\n", NULL).text,
                        "<bos>, up, \u2581\u2581, <eos>, \n");
    tokenizer_free(tokenizer);
    json_close(settings);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(damage_never_passes_the_end_of_the_file),
        cmocka_unit_test(a_damaged_map_is_refused_or_harmless),
        cmocka_unit_test(a_model_in_memory_outlives_its_bytes),
        cmocka_unit_test(paligemma_needs_no_settings_beside_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
