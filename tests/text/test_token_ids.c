/* Ids and decoding against those recorded from `tokenizers` and `sentencepiece`. An argument names
 * another folder of fixtures. */
#include <glob.h>
#include <pthread.h>
#include <string.h>

#include "support/fixture_test.h"
#include "support/spelled.h"

#include "base/memory.h"
#include "format/hub.h"
#include "text/fields.h"
#include "text/utf8_stream.h"

enum {
    THREADS = 3
};

/* json-c's readers may write to the tree, so each thread opens its own. */
typedef struct {
    const Tokenizer *tokenizer;
    Path cases;
    size_t first, count;
    Error error;
} Run;

static bool encoding_matches(Encoding encoding, Json expected)
{
    Json ids = json_required(expected, "ids");
    size_t dropped = (size_t)json_integer(json_field(expected, "dropped"), 0, 0, INT32_MAX);
    if (encoding.count != json_length(ids) || encoding.dropped != dropped)
        return false;

    for (size_t i = 0; i < encoding.count; i++)
        if (encoding.ids[i] != field_id(json_item(ids, i)))
            return false;
    return true;
}

static void check_encoding(const Tokenizer *tokenizer, Json expected)
{
    Error *error = expected.error;
    Text text = field_text(json_required(expected, "text"));
    uint8_t *flags = allocate(text.length, 1, error);
    if (!flags)
        return;

    memset(flags, 1, text.length);
    EncodeOptions options = {
        .add_special_tokens = json_flag(json_required(expected, "special"), false),
        .max_tokens = json_size(json_field(expected, "limit"), 0),
        .truncate_left = json_flag(json_field(expected, "left"), false),
        .is_typed = json_flag(json_field(expected, "typed"), false) ? flags : NULL,
    };

    /* The tightest scratch, so that sanitizers check its bounds. */
    TokenizerScratch *scratch = tokenizer_scratch_create(tokenizer, text.length, error);
    Encoding encoding;
    if (scratch &&
        tokenizer_encode(tokenizer, scratch, text.bytes, text.length, options, &encoding, error) &&
        !encoding_matches(encoding, expected))
        json_refuse(expected, SINEW_BAD_INPUT, "sinew gives other ids");
    tokenizer_scratch_free(scratch);
    free(flags);
}

static void check_decoding(const Tokenizer *tokenizer, Json expected)
{
    Json ids = json_required(expected, "ids");
    size_t room = 3 * (json_length(ids) * tokenizer_longest(tokenizer) + 1);
    char *whole = allocate(room, 1, expected.error);
    if (!whole)
        return;

    Utf8Stream stream = {0};
    size_t written = 0;
    for (size_t i = 0; i < json_length(ids); i++) {
        size_t length;
        const char *bytes = tokenizer_bytes(tokenizer, field_id(json_item(ids, i)), &length);
        written += utf8_stream_add(&stream, bytes, length, whole + written);
    }
    written += utf8_stream_end(&stream, whole + written);

    Json decoded = json_field(expected, "decoded");
    Text text = field_text(decoded.value ? decoded : json_field(expected, "text"));
    size_t dropped = tokenizer_drops_first_space(tokenizer) && whole[0] == ' ';
    if (!texts_equal(text_slice((Text){whole, written}, dropped, written), text))
        json_refuse(expected, SINEW_BAD_INPUT, "sinew decodes another text");
    free(whole);
}

static void check_tokens(const Tokenizer *tokenizer, Json root)
{
    for (JsonCursor cursor = json_fields(json_required(root, "tokens")); json_next(&cursor);) {
        int32_t id;
        if (!tokenizer_find(tokenizer, cursor.field.key, &id) || id != field_id(cursor.field) ||
            strcmp(tokenizer_spelling(tokenizer, id), cursor.field.key) != 0)
            json_refuse(cursor.field, SINEW_BAD_INPUT, "sinew finds another id");
    }

    Json size = json_required(root, "size");
    if (tokenizer_size(tokenizer) != json_size(size, 0))
        json_refuse(size, SINEW_BAD_INPUT, "sinew has another size");

    Json special = json_required(root, "special");
    size_t found = 0;
    for (int32_t id = 0; id < field_id(size); id++)
        if (tokenizer_is_special(tokenizer, id) && id != field_id(json_item(special, found++)))
            json_refuse(special, SINEW_BAD_INPUT, "sinew has other special tokens");
    if (found != json_length(special))
        json_refuse(special, SINEW_BAD_INPUT, "sinew has fewer special tokens");
}

static void *check_cases(void *argument)
{
    Run *run = argument;
    Json root = json_open(run->cases.text, &run->error);
    check_tokens(run->tokenizer, root);

    Json cases = json_required(root, "cases");
    for (size_t i = run->first; i < json_length(cases) && !failed(&run->error); i += THREADS) {
        Json expected = json_item(cases, i);
        if (!json_field(expected, "is_lossy").value)
            check_decoding(run->tokenizer, expected);
        if (json_field(expected, "text").value) {
            check_encoding(run->tokenizer, expected);
            run->count++;
        }
    }

    json_close(root);
    return NULL;
}

static void check_file(const char *path)
{
    Error error = {0};
    Tokenizer *tokenizer = any_tokenizer(path, &error);
    require(tokenizer, "%s", error.message);

    Run runs[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++) {
        runs[i] =
            (Run){.tokenizer = tokenizer, .cases = sibling_path(path, "cases.json"), .first = i};
        assert_int_equal(pthread_create(&threads[i], NULL, check_cases, &runs[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    tokenizer_free(tokenizer);

    size_t count = 0;
    for (size_t i = 0; i < THREADS; i++) {
        require(!failed(&runs[i].error), "%s: %s", path, runs[i].error.message);
        assert_true(runs[i].count > 0);
        count += runs[i].count;
    }
    print_message("%zu texts agree for %s\n", count, path);
}

static void ids_equal_the_recorded_ones(void **state)
{
    glob_t files;
    Path pattern = path_format("%s/*/{tokenizer.*,spiece.model,vocab.txt}", (char *)*state);
    assert_int_equal(glob(pattern.text, GLOB_BRACE, NULL, &files), 0);
    for (size_t i = 0; i < files.gl_pathc; i++)
        check_file(files.gl_pathv[i]);
    globfree(&files);
}

int main(int count, char **arguments)
{
    char *fixtures = count > 1 ? arguments[1]
                               : SOURCE_DIR
                         "/tests/fixtures/{text,text_encoders,gguf,sentencepiece}";
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(ids_equal_the_recorded_ones, fixtures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
