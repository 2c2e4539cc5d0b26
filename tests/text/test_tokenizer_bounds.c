/* Files that would cost too much are refused, and those just within the limits still work. */
#include <unistd.h>

#include "support/capped.h"
#include "support/refusal.h"
#include "support/spelled.h"
#include "support/temporary.h"

#include "base/sizes.h"
#include "text/bounds.h"

#define SMALL_MODEL "'model': {'vocab': {'a': 0}, 'merges': []}"
#define ADDED(content, strips)                                                                     \
    "{'content': '" content "', 'special': false, 'single_word': false, 'lstrip': false, "         \
    "'rstrip': " strips ", 'normalized': false}"
#define QWEN_SETTINGS "{'tokenizer_class': 'Qwen2Tokenizer', 'added_tokens_decoder': {}}"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static Path folder;

static int make_folder(void **state)
{
    (void)state;
    folder = temporary_folder();
    return 0;
}

static int drop_folder(void **state)
{
    (void)state;
    remove_folder(folder.text);
    return 0;
}

static char *repeated(const char *unit, size_t count)
{
    size_t length = strlen(unit);
    char *text = calloc(length * count + 1, 1);
    require(text, "out of memory");
    for (size_t i = 0; i < count; i++)
        stpcpy(text + i * length, unit);
    return text;
}

static Path put(const char *name, const char *text)
{
    Path path = path_format("%s/%s", folder.text, name);
    write_whole_file(path.text, text, strlen(text));
    return path;
}

static Path put_repeated(const char *name, const char *unit, size_t count)
{
    char *text = repeated(unit, count);
    Path path = put(name, text);
    free(text);
    return path;
}

static Tokenizer *load(Path path)
{
    Error error = {0};
    Tokenizer *tokenizer = any_tokenizer(path.text, &error);
    require(tokenizer, "%s", error.message);
    return tokenizer;
}

/* The text is a unit, many times over. */
typedef struct {
    Path path;
    const char *unit;
    size_t units, tokens;
} Job;

static void load_and_encode(const void *context, Error *error)
{
    const Job *job = context;
    char *text = repeated(job->unit, job->units);
    size_t length = strlen(text);
    Tokenizer *tokenizer = any_tokenizer(job->path.text, error);
    TokenizerScratch *scratch =
        tokenizer ? tokenizer_scratch_create(tokenizer, length, error) : NULL;

    Encoding encoding;
    if (scratch &&
        tokenizer_encode(tokenizer, scratch, text, length, (EncodeOptions){0}, &encoding, error) &&
        encoding.count != job->tokens)
        error_set(error, SINEW_BAD_INPUT, "there are %zu tokens", encoding.count);
    tokenizer_scratch_free(scratch);
    tokenizer_free(tokenizer);
    free(text);
}

static Error attempt(Job job)
{
    return run_capped((Caps){.megabytes = 300, .seconds = 10}, load_and_encode, &job);
}

static void expect_encoded(Job job)
{
    assert_string_equal(attempt(job).message, "");
}

static void expect_refused(Path path, sinew_status status, const char *cause)
{
    Error error = attempt((Job){path, .unit = ""});
    assert_refusal(&error, status, cause);
}

static Path with_long_token(const char *before, size_t length, const char *after)
{
    char *token = repeated("a", length);
    Path path = put("tokenizer.json", path_format("{%s%s%s}", before, token, after).text);
    free(token);
    return path;
}

static void a_token_that_is_sought_has_a_longest(void **state)
{
    static const char *const files[][2] = {
        {SMALL_MODEL ", 'added_tokens': [{'special': false, 'single_word': false, 'lstrip': false, "
                     "'rstrip': false, 'normalized': false, 'content': '",
         "'}]"},
        {"'model': {'unk_id': 0, 'vocab': [['a', -1], ['", "', -1]]}"},
        {"'model': {'unk_token': 'a', 'continuing_subword_prefix': '', "
         "'max_input_chars_per_word': 99999, 'vocab': {'a': 0, '",
         "': 1}}"}};
    (void)state;

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Path path = with_long_token(files[i][0], MAX_SOUGHT_BYTES, files[i][1]);
        expect_encoded((Job){path, "a", (size_t)4 * MAX_SOUGHT_BYTES, .tokens = 4});
        expect_refused(with_long_token(files[i][0], MAX_SOUGHT_BYTES + 1, files[i][1]),
                       SINEW_UNSUPPORTED,
                       "tokenizer.json has a token of 1025 bytes, but the limit is 1024");
    }
    tokenizer_free(load(with_long_token("'model': {'merges': [], 'vocab': {'", 3000, "': 0}}")));

    /* A piece of 1,025 bytes, and then a trainer that asks for BPE, and a normaliser. */
    char *piece = repeated("a", MAX_SOUGHT_BYTES + 1);
    Path model = path_format("\x0a\x84\x08\x0a\x81\x08%s\x12\x02\x18\x02\x1a\x02\x18\x01", piece);
    expect_refused(put("tokenizer.model", model.text), SINEW_UNSUPPORTED, "a token of 1025 bytes");
    free(piece);
}

static void counts_and_sizes_have_limits(void **state)
{
    (void)state;
    expect_refused(put("tokenizer.json", "{'model': {'vocab': {'a': 4194305}, 'merges': []}}"),
                   SINEW_BAD_FILE, "from 0 to 4194304");
    expect_refused(put_repeated("tokenizer.model", "\x0a\x02\x18\x01", MAX_ID + 1),
                   SINEW_UNSUPPORTED, "tokenizer.model has more than the limit of 4194304 tokens");

    Path words = put_repeated("vocab.txt", "\n", MAX_ID + 1);
    expect_refused(words, SINEW_UNSUPPORTED, "4194305 tokens");
    assert_int_equal(truncate(words.text, MAX_VOCABULARY_BYTES + 1), 0);
    expect_refused(words, SINEW_UNSUPPORTED, "vocab.txt has 134217729 bytes");

    put("tokenizer_config.json", QWEN_SETTINGS);
    put_repeated("merges.txt", "a\n", MAX_MERGES + 1);
    expect_refused(put("vocab.json", "{'a': 0}"), SINEW_UNSUPPORTED, "limit of 8388608 merges");
}

/* No one word comes near PCRE2's limit, but together they would take minutes. */
static void backtracking_is_bounded_for_a_whole_text(void **state)
{
    (void)state;
    static const char word[] = "aaaaaaaaaaaaaaaaaaaaaaaaaa ";
    Path path = put("tokenizer.json",
                    "{" SMALL_MODEL ", 'pre_tokenizer': {'type': 'Split', 'invert': false, "
                    "'behavior': 'Removed', 'pattern': {'Regex': '(?:a|aa)+!| '}}}");
    expect_encoded((Job){path, word, 1, .tokens = strlen(word) - 1});
    Error error = attempt((Job){path, word, .units = 10000});
    assert_refusal(&error, SINEW_UNSUPPORTED, "backtracks too much");
}

/* Each tab would read all the rest again, for minutes. */
static void stripped_spaces_are_read_once(void **state)
{
    (void)state;
    Path path = put("tokenizer.json", "{" SMALL_MODEL ", 'added_tokens': [" ADDED(
                                          "\\t", "true") "," ADDED(" ", "false") "]}");
    expect_encoded((Job){path, "\t ", 200000, .tokens = 400000});
}

static void expect_spelled(Path path, const char *text, const char *spellings)
{
    Tokenizer *tokenizer = load(path);
    assert_string_equal(spelled_tokens(tokenizer, text, NULL).text, spellings);
    tokenizer_free(tokenizer);
}

static void lists_may_be_saved_on_windows(void **state)
{
    (void)state;
    expect_spelled(put("vocab.txt", BYTE_ORDER_MARK "a\r\n[UNK]\r\n[CLS]\r\n[SEP]\r\n##b\r\n"),
                   "ab", "[CLS], a, ##b, [SEP]");

    put("tokenizer_config.json", BYTE_ORDER_MARK QWEN_SETTINGS "\r\n");
    Path table = put("vocab.json", BYTE_ORDER_MARK "{'a': 0, 'b': 1,\r\n'ab': 2, 'abb': 3}\r\n");
    put("merges.txt", BYTE_ORDER_MARK "#version: 0.2\r\na b\r\nab b\r\n");
    expect_spelled(table, "abbab", "abb, ab");
    put("merges.txt", BYTE_ORDER_MARK "a b\r\n");
    expect_spelled(table, "abb", "ab, b");
}

#define IN_FOLDER(test) cmocka_unit_test_setup_teardown(test, make_folder, drop_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        IN_FOLDER(a_token_that_is_sought_has_a_longest),
        IN_FOLDER(counts_and_sizes_have_limits),
        IN_FOLDER(backtracking_is_bounded_for_a_whole_text),
        IN_FOLDER(stripped_spaces_are_read_once),
        IN_FOLDER(lists_may_be_saved_on_windows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
