/* Added tokens in partly typed text, and those that only a tokenizer_config.json has. */
#include "support/refusal.h"
#include "support/spelled.h"
#include "support/temporary.h"

#include "base/sizes.h"

#define TOKEN(content, special, normalized)                                                        \
    "{'content': '" content "', 'special': " #special ", 'normalized': " #normalized               \
    ", 'single_word': false, 'lstrip': false, 'rstrip': false}"

/* With the two bytes of U+00E9 as ids 6 and 7. The added tokens are 8 to 11. */
static const char FILE_TEXT[] =
    "{'normalizer': {'type': 'NFKC'},"
    "'pre_tokenizer': {'type': 'ByteLevel', 'add_prefix_space': false, 'use_regex': false},"
    "'model': {'vocab': {'<': 0, '>': 1, 'f': 2, 'i': 3, 'n': 4, 'f<': 5, '\u00c3': 6, '\u00a9': "
    "7},"
    "'merges': ['f <']}, 'added_tokens': [%s, %s, %s, %s]}";

static Tokenizer *open_with(const char *table, Error *error)
{
    Path folder = temporary_folder();
    Path path = path_format("%s/tokenizer.json", folder.text);
    Path text = path_format(FILE_TEXT, TOKEN("<i>", true, false), TOKEN("<i>>", true, false),
                            TOKEN("<f>", false, false), TOKEN("<n>", true, true));
    write_whole_file(path.text, text.text, strlen(text.text));

    text = path_format("{'added_tokens_decoder': %s}", table);
    Json settings = json_parse(text.text, strlen(text.text), "tokenizer_config.json", error);
    Tokenizer *tokenizer = tokenizer_open_with(path.text, settings, error);
    json_close(settings);
    remove_folder(folder.text);
    return tokenizer;
}

static void a_special_token_covers_no_typed_byte(void **state)
{
    (void)state;
    static const struct {
        const char *text, *typed, *tokens;
    } cases[] = {
        {"f<i>", NULL, "f, <i>"},
        {"f<i>f", "^   ^", "f, <i>, f"},
        {"f<i>", " ^^^", "f<, i, >"},
        {"<i>", "^", "<, i, >"},
        {"<i>", " ^", "<, i, >"},
        {"<i>", "  ^", "<, i, >"},
        {"<i><i><i>", "   ^^^", "<i>, <, i, >, <i>"},
        {"<i>>", "", "<i>>"},
        {"<i>>", "   ^", "<i>, >"},
        {"<f>", "^^^", "<f>"},

        /* Flags follow the text as normalising shortens it. U+FF4E is a wide n. */
        {"<i><n><n>", "      ^^^", "<i>, <n>, <, n, >"},
        {"\ufb01<n><n>", "^^^   ^", "f, i, <n>, <, n, >"},
        {"e\u0301<n>n", " ^^   ^", "\u00c3, \u00a9, <n>, n"},
        {"<\uff4e><\uff4e>", "   ^", "<, n, >, <n>"},
    };

    Error error = {0};
    Tokenizer *tokenizer = open_with("null", &error);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(spelled_tokens(tokenizer, cases[i].text, cases[i].typed).text,
                            cases[i].tokens);
    tokenizer_free(tokenizer);
}

static void the_settings_add_what_the_file_lacks(void **state)
{
    (void)state;
    Error error = {0};
    Tokenizer *tokenizer = open_with("{'14': {'content': '<fin>', 'special': true},"
                                     "'12': {'content': 'in'}, '4': {'content': 'n'},"
                                     "'10': {'content': '<f>', 'special': true}}",
                                     &error);
    assert_string_equal(spelled_tokens(tokenizer, "<fin>fin<f>", NULL).text, "<fin>, f, in, <f>");
    assert_string_equal(tokenizer_spelling(tokenizer, 12), "in");
    assert_int_equal(tokenizer_size(tokenizer), 15);
    assert_int_equal(tokenizer_longest(tokenizer), strlen("<fin>"));
    assert_true(tokenizer_is_special(tokenizer, 14));
    assert_false(tokenizer_is_special(tokenizer, 10));

    static const int32_t empty[] = {INT32_MIN, -1, 13, 15, INT32_MAX};
    for (size_t i = 0; i < COUNT_OF(empty); i++) {
        size_t length = 1;
        assert_non_null(tokenizer_bytes(tokenizer, empty[i], &length));
        assert_int_equal(length, 0);
        assert_null(tokenizer_spelling(tokenizer, empty[i]));
        assert_false(tokenizer_is_special(tokenizer, empty[i]));
    }
    tokenizer_free(tokenizer);
}

static void tokens_can_be_added_after_loading(void **state)
{
    (void)state;
    static const char *const special[] = {"<in>", "<i>", "f<", "<in>", "<nn>"};
    static const char *const plain[] = {"\ufb01n", ""};
    Error error = {0};
    Tokenizer *tokenizer = open_with("null", &error);
    assert_true(tokenizer_add(tokenizer, special, COUNT_OF(special), true, &error));
    assert_true(tokenizer_add(tokenizer, plain, 1, false, &error));

    assert_int_equal(tokenizer_size(tokenizer), 15);
    assert_string_equal(tokenizer_spelling(tokenizer, 13), "<nn>");
    assert_true(tokenizer_is_special(tokenizer, 5));
    assert_false(tokenizer_is_special(tokenizer, 14));
    assert_string_equal(spelled_tokens(tokenizer, "<in><i>fin<n><f>", NULL).text,
                        "<in>, <i>, \ufb01n, <n>, <f>");

    assert_false(tokenizer_add(tokenizer, plain, 2, false, &error));
    assert_refusal(&error, SINEW_BAD_FILE, "empty");
    tokenizer_free(tokenizer);
}

static void bad_settings_are_named(void **state)
{
    (void)state;
    static const char *const tables[][2] = {
        {"[]", "tokenizer_config.json: added_tokens_decoder is []"},
        {"{'12': {}}", "12 has no \"content\""},
        {"{'12': {'content': 'x', 'special': 1}}", "special is 1"},
        {"{'twelve': {'content': 'x'}}", "must be a token id"},
        {"{'-1': {'content': 'x'}}", "must be a token id"},
        {"{'99999999999': {'content': 'x'}}", "must be a token id"},
        {"{'3': {'content': 'x'}}", "another token has that id"},
        {"{'8': {'content': 'x'}}", "another token has that id"},
    };

    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        Error error = {0};
        assert_null(open_with(tables[i][0], &error));
        assert_refusal(&error, SINEW_BAD_FILE, tables[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_special_token_covers_no_typed_byte),
        cmocka_unit_test(the_settings_add_what_the_file_lacks),
        cmocka_unit_test(tokens_can_be_added_after_loading),
        cmocka_unit_test(bad_settings_are_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
