/* A tokenizer.json that is damaged, or asks for what is not implemented, is refused by name. */
#include <string.h>

#include "support/fixture_test.h"
#include "support/spelled.h"

#include "base/file.h"
#include "base/sizes.h"
#include "text/pipeline.h"
#include "text/unigram.h"

/* A field that comes twice takes its later value, so each case appends to a valid file.
 * json-c accepts single quotes. */
#define MODEL(fields) "'model': {'vocab': {'a': 0, 'b': 1, 'ab': 2}, 'merges': ['a b']," fields "}"
#define BYTE_LEVEL "{'type': 'ByteLevel', 'add_prefix_space': false}"
#define STEPS(steps) "'pre_tokenizer': {'type': 'Sequence', 'pretokenizers': [" steps "]}"
#define SPLIT(fields) STEPS("{'type': 'Split', 'invert': false," fields "}," BYTE_LEVEL)
#define REGEX(source) SPLIT("'behavior': 'Isolated', 'pattern': {'Regex': '" source "'}")
#define TEMPLATE(pieces)                                                                           \
    "'post_processor': {'type': 'TemplateProcessing', 'special_tokens': {}, 'single': " pieces "}"
#define ADDED                                                                                      \
    "{'content': 'x', 'special': true, 'single_word': false, 'lstrip': false, 'rstrip': false,"    \
    "'normalized': false}"
#define METASPACE(fields) "{'type': 'Metaspace', 'replacement': '\u2581'," fields "}"
#define NORMALIZERS(steps) "'normalizer': {'type': 'Sequence', 'normalizers': [" steps "]}"
#define UNIGRAM(fields)                                                                            \
    "'pre_tokenizer': null, 'model': {'unk_id': 0, 'vocab': [['a', 0]]," fields "}"
#define MAP(coded) "'normalizer': {'type': 'Precompiled', 'precompiled_charsmap': '" coded "'}"
#define FOUR(item) item "," item "," item "," item

typedef struct {
    const char *fields, *cause;
} Refusal;

static Tokenizer *load_with(const char *fields, Error *error)
{
    Path text = path_format("{%s, %s, %s}", MODEL("'type': 'BPE'"), STEPS(BYTE_LEVEL), fields);
    Json root = json_parse(text.text, strlen(text.text), "tokenizer.json", error);
    Tokenizer *tokenizer = tokenizer_load(root, (Json){0});
    json_close(root);
    return tokenizer;
}

static void assert_refusals(const Refusal *refusals, size_t count, sinew_status status)
{
    for (size_t i = 0; i < count; i++) {
        Error error = {0};
        assert_null(load_with(refusals[i].fields, &error));
        require(error.status == status && strstr(error.message, refusals[i].cause) &&
                    strstr(error.message, "tokenizer.json"),
                "%s gave \"%s\"", refusals[i].fields, error.message);
    }
}

static void the_base_file_loads(void **state)
{
    (void)state;
    Error error = {0};
    Tokenizer *tokenizer = load_with("'added_tokens': [" ADDED "]", &error);
    assert_string_equal(error.message, "");

    int32_t id;
    assert_true(tokenizer_find(tokenizer, "x", &id));
    assert_int_equal(id, 3);
    assert_false(tokenizer_find(tokenizer, "ba", &id));
    tokenizer_free(tokenizer);
}

/* The first is what `tokenizers` gives for the file, and the second for the numbers from Python. */
static void the_rounding_of_scores_decides_a_tie(void **state)
{
    (void)state;
    static const char *const expected[] = {"x, aa, a", "x, a, aa"};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        Error error = {0};
        Path fields = path_format(
            UNIGRAM("'vocab': [['x', -10.220306396484375], ['a', -11.822798728942871], ['aa', "
                    "-9.086180686950684], ['?', 0]], 'unk_id': 3, '" EXACT_SCORES "': %s"),
            i ? "true" : "false");
        Tokenizer *tokenizer = load_with(fields.text, &error);
        assert_string_equal(spelled_tokens(tokenizer, "xaaa", NULL).text, expected[i]);
        tokenizer_free(tokenizer);
    }
}

static void unsupported_options_are_named(void **state)
{
    (void)state;
    static const Refusal refusals[] = {
        {"'version': '2.0'", "version"},
        {MODEL("'type': 'Unigram'"), "Unigram"},
        {MODEL("'dropout': 0.1"), "dropout"},
        {MODEL("'byte_fallback': true"), "byte_fallback"},
        {MODEL("'continuing_subword_prefix': '##'"), "continuing_subword_prefix"},
        {MODEL("'end_of_word_suffix': '</w>'"), "end_of_word_suffix"},
        {"'normalizer': {'type': 'Lowercase'}", "Lowercase"},
        {"'pre_tokenizer': {'type': 'Whitespace'}", "Whitespace"},
        {"'pre_tokenizer': {'type': 'Metaspace', 'replacement': '_'}", "replacement is \"_\""},
        {STEPS(METASPACE("'prepend_scheme': 'last'")), "prepend_scheme"},
        {STEPS(METASPACE("'split': false") ", " BYTE_LEVEL), "last step"},
        {"'pre_tokenizer': null, " MODEL("'type': 'WordLevel'"), "WordLevel"},
        {NORMALIZERS("{'type': 'NFC'}, {'type': 'Precompiled'}"), "\"Precompiled\""},
        {NORMALIZERS("{'type': 'BertNormalizer'}, {'type': 'NFC'}"), "\"BertNormalizer\""},
        {STEPS("{'type': 'BertPreTokenizer'}, " BYTE_LEVEL), "\"BertPreTokenizer\""},
        {"'normalizer': {'type': 'Prepend', 'prepend': ' '}", "prepend is"},
        {"'normalizer': {'type': 'Replace', 'pattern': {'Regex': ' +'}}", "only a String"},
        {"'normalizer': {'type': 'Replace', 'pattern': {'String': 'a'}}", "String is \"a\""},
        {"'pre_tokenizer': null, 'decoder': " BYTE_LEVEL, "without a ByteLevel"},
        {"'pre_tokenizer': null, 'decoder': {'type': 'Strip'}", "after Fuse"},
        {STEPS(BYTE_LEVEL ", {'type': 'Digits', 'individual_digits': true}"), "last step"},
        {STEPS(FOUR(FOUR("{}")) ", {}"), "more than 16 steps"},
        {SPLIT("'behavior': 'Kept', 'pattern': {'String': 'a'}"), "Kept"},
        {"'post_processor': {'type': 'RobertaProcessing'}", "RobertaProcessing"},
        {"'decoder': {'type': 'WordPiece'}", "WordPiece"},
        {TEMPLATE("[]"), "sequence A once"},
        {TEMPLATE("[{'Sequence': {'id': 'B'}}]"), "sequence A once"},
    };
    assert_refusals(refusals, COUNT_OF(refusals), SINEW_UNSUPPORTED);
}

static void patterns_that_pcre2_reads_otherwise_are_refused(void **state)
{
    (void)state;
    static const Refusal refusals[] = {
        {REGEX("a\\\\w"), "at \"\\w\""},
        {REGEX("\\\\h"), "at \"\\h\""},
        {REGEX("\\\\p{Han}"), "at \"\\p{Han}\""},
        {REGEX("a{1,3}+"), "at \"{1,3}+\""},
        {REGEX("a{,3}"), "at \"{,3}\""},
        {REGEX("[a-z&&b]"), "at \"&&b]\""},
        {REGEX("[a[b]]"), "at \"[b]]\""},
        {REGEX("(?m:.)"), "at \"(?m:.)\""},
        {REGEX("a\\\\"), "at \"\\\""},
    };
    assert_refusals(refusals, COUNT_OF(refusals), SINEW_UNSUPPORTED);
}

static void damage_is_named(void **state)
{
    (void)state;
    static const Refusal refusals[] = {
        {"'model': null", "has no \"model\""},
        {"'model': [", "not valid JSON"},
        {MODEL("'vocab': []"), "vocab is []"},
        {MODEL("'vocab': {'a': -1}"), "a is -1"},
        {MODEL("'vocab': {'a': null}"), "a is null"},
        {MODEL("'merges': ['a b a']"), "must be two tokens"},
        {MODEL("'merges': [['a', 1]]"), "must be a string"},
        {MODEL("'merges': ['a c']"), "\"a c\", but the vocabulary lacks one"},
        {MODEL("'merges': [['b', 'a']]"), "lacks the joined token"},
        {MODEL("'unk_token': '?'"), "unk_token"},
        {UNIGRAM("'unk_id': 1"), "unk_id is 1"},
        {UNIGRAM("'vocab': [['a']]"), "a spelling and a score"},
        {UNIGRAM("'vocab': [['a', 0], ['a', 1]]"), "repeats"},
        {UNIGRAM("'vocab': {'a': 0}, 'unk_token': '?'"), "unk_token"},
        {MAP("?"), "not valid base64"},
        {MAP("CAAAAAAAAAAA"), "damaged precompiled_charsmap"},
        {"'normalizer': {}", "has no \"type\""},
        {REGEX("(a"), "does not compile"},
        {TEMPLATE("[{'SpecialToken': {'id': 'start'}}]"), "has no \"start\""},
        {"'added_tokens': [{'content': 'x'}]", "has no \"special\""},
        {"'added_tokens': [{'content': '\xff'}]", "not valid UTF-8"},
        {"'added_tokens': [" ADDED "," ADDED "]", "twice"},
    };
    assert_refusals(refusals, COUNT_OF(refusals), SINEW_BAD_FILE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_base_file_loads),
        cmocka_unit_test(the_rounding_of_scores_decides_a_tie),
        cmocka_unit_test(unsupported_options_are_named),
        cmocka_unit_test(patterns_that_pcre2_reads_otherwise_are_refused),
        cmocka_unit_test(damage_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
