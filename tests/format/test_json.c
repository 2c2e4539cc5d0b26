/* JSON's text, against json-c's own parser where that is sound, and building its trees. */
#include "support/refusal.h"

#include <ftw.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "format/json_syntax.h"
#include "format/json_write.h"
#include "support/temporary.h"

static json_object *parse(const char *text, size_t length, Error *error)
{
    /* An exact copy, so that a sanitizer sees a read past its end. */
    char *copy = malloc(larger(length, 1));
    require(copy, "out of memory");
    json_object *value;
    json_parse_value(memcpy(copy, text, length), length, "a.json", &value, error);
    free(copy);
    return value;
}

static void expect_as_json_c(const char *text, size_t length)
{
    Error error = {0};
    json_object *ours = parse(text, length, &error);
    require(!failed(&error), "%s in %.100s", error.message, text);

    json_tokener *tokener = json_tokener_new_ex(MAX_JSON_DEPTH);
    json_object *theirs = json_tokener_parse_ex(tokener, text, -1);
    assert_int_equal(json_tokener_get_error(tokener), json_tokener_success);
    assert_string_equal(json_object_to_json_string(ours), json_object_to_json_string(theirs));
    assert_true(json_object_equal(ours, theirs) || strcasestr(text, "nan"));
    json_tokener_free(tokener);
    json_object_put(ours);
    json_object_put(theirs);
}

static const char *const SOUND[] = {
    "{\r\n\t\"a\" : [ ], \"\": {}, \"b\": null, \"a\": [true, false]\r\n}",
    "[NaN, Infinity, -Infinity, True, FALSE, Null]",
    "[0, -0, 007, -12, 9223372036854775807, 9223372036854775808, -9223372036854775808]",
    "[1000000000000000019884624838656, -1000000000000000019884624838656, 18446744073709551616]",
    "[0.1, -0.0, 1., 1e3, 1E-05, 2.5e+300, 1e999, 4.9e-324, 0.30000000000000004]",
    "[\"\\\"\\\\\\/\\b\\f\\n\\r\\t\", \"\\u0000\\u00e9\\u20AC\\uffff\", \"é\x01\xff\"]",
    "[\"\\ud83e\\udd16\", \"\\ud83e\", \"\\udd16x\", \"\\ud83e\\n\", \"\\ud83e\\u0041\"]",
    "{'a': 'say \"b\"', \"c\": [1, 2,], }",
    "/* one */ {\"a\": 1 // two\n, \"b\": /**/ 2}"};

static void what_python_and_people_write_is_read(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SOUND); i++)
        expect_as_json_c(SOUND[i], strlen(SOUND[i]));

    static const char marked[] = "\xef\xbb\xbf{\"steps\": 16.0, \"rows\": 1e3, \"side\": 1.5}";
    Error error = {0};
    Json root = json_parse(marked, strlen(marked), "a.json", &error);
    assert_int_equal(json_size(json_field(root, "steps"), 1), 16);
    assert_int_equal(json_size(json_field(root, "rows"), 1), 1000);
    assert_string_equal(json_fraction_text(json_field(root, "rows")), "1e3");
    assert_false(failed(&error));

    json_size(json_field(root, "side"), 1);
    assert_refusal(&error, SINEW_BAD_FILE, "a.json: side is 1.5, but it must be a whole number");
    json_close(root);
}

static size_t compared_files;

static int compare_file(const char *path, const struct stat *status, int kind)
{
    (void)status;
    if (kind == FTW_F && ends_with(path, ".json")) {
        size_t size;
        char *text = read_whole_file(path, &size);
        expect_as_json_c(text, size);
        free(text);
        compared_files++;
    }
    return 0;
}

static void every_fixture_is_read_as_by_json_c(void **state)
{
    (void)state;
    assert_int_equal(ftw(SOURCE_DIR "/tests/fixtures", compare_file, 8), 0);
    assert_true(compared_files > 100);
}

static void expect_refused(const char *text, size_t length, const char *cause)
{
    Error error = {0};
    assert_null(parse(text, length, &error));
    assert_refusal(&error, SINEW_BAD_FILE, cause);
}

static void faults_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"{\n\"a\" 1}", "a.json is not valid JSON: expected a colon at byte 6, on line 2"},
        {"{a: 1}", "a key in quotes"},
        {"{\"a\": 1 \"b\": 2}", "a comma or }"},
        {"[1}", "a comma or ]"},
        {"[1,,2]", "a value"},
        {"[None]", "a value"},
        {"[-x]", "a digit"},
        {"[1e]", "a digit"},
        {"[\"C:\\models\"]", "an escape"},
        {"[\"\\u12g4\"]", "four hexadecimal digits"},
        {"{} {}", "nothing more"},
        {"\xff\xfe{", "UTF-16"}};
    (void)state;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
    expect_refused("[\"a\0\"]", 6, "a closing quote");
    expect_refused("[1 // a\0\n]", 10, "a comma or ] at byte 7");
    expect_refused("1 /* \0 */", 9, "nothing more at byte 5");
    expect_refused("{\"a\": [1", 8, "truncated: its JSON stops after 8 bytes");
    expect_refused("[tr", 3, "truncated");
    for (size_t i = 0; i < COUNT_OF(SOUND); i++)
        for (size_t length = 0; length < strlen(SOUND[i]); length++)
            expect_refused(SOUND[i], length, "a.json");
}

static void expect_limit(const char *item, size_t count, sinew_status status, const char *cause)
{
    size_t size = 1 + count * strlen(item);
    char *text = malloc(size);
    require(text, "out of memory");
    text[0] = '[';
    for (size_t i = 1; i < size; i++)
        text[i] = item[(i - 1) % strlen(item)];

    Error error = {0};
    assert_null(parse(text, size, &error));
    assert_refusal(&error, status, cause);
    free(text);
}

static void limits_hold(void **state)
{
    (void)state;
    expect_limit("[", MAX_JSON_DEPTH - 2, SINEW_BAD_FILE, "truncated");
    expect_limit("[", 1 << 20, SINEW_UNSUPPORTED, "limit of 64 levels of nesting");
    expect_limit("null,", MAX_JSON_VALUES, SINEW_UNSUPPORTED, "limit of 8388608 values");
    expect_limit("{},", MAX_JSON_OBJECTS + 1, SINEW_UNSUPPORTED, "limit of 262144 objects");
}

static void trees_are_built(void **state)
{
    (void)state;
    Error error = {0};
    Json root = json_format("a.json", &error, "{'a': %d, 'b': {'c': '/'}}", 1);
    Json list = json_add(root, "a", json_object_new_array());
    json_add(list, NULL, json_object_new_int(2));
    json_set(list, NULL, json_field(root, "b"));
    json_set(root, "b", json_field(root, "absent"));
    json_set_fields(root, "{'d': %g}", 0.5);
    assert_string_equal(json_spelling(root), "{\"a\":[2,{\"c\":\"/\"}],\"b\":null,\"d\":0.5}");
    assert_false(failed(&error));

    assert_null(json_add(list, "key", json_object_new_int(3)).value);
    assert_refusal(&error, SINEW_BAD_FILE, "it must be an object");
    json_close(root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(what_python_and_people_write_is_read),
        cmocka_unit_test(every_fixture_is_read_as_by_json_c),
        cmocka_unit_test(faults_are_named),
        cmocka_unit_test(limits_hold),
        cmocka_unit_test(trees_are_built),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
