/* Tools as callers give them, and the types that their schemas give to bare values. */
#include "support/parsing.h"

#include <stdio.h>

#include "base/file.h"
#include "base/sizes.h"
#include "support/capped.h"
#include "support/refusal.h"

static void a_bare_value_takes_the_schemas_type(void **state)
{
    static const char *const cases[][3] = {
        {"{\"type\": \"string\"}", "12", "\"12\""},
        {"{\"type\": \"STRING\"}", "true", "\"true\""},
        {"{\"type\": \"string\"}", "{\"a\":1}", "\"{\\\"a\\\":1}\""},
        {"{\"type\": \"integer\"}", " -12 ", "-12"},
        {"{\"type\": \"integer\"}", "twelve", "\"twelve\""},
        {"{\"type\": \"integer\"}", "1 2", "\"1 2\""},
        {"{\"type\": \"integer\"}", "None", "null"},
        {"{\"type\": \"integer\"}", "123456789012345678901234", "123456789012345678901234"},
        {"{\"type\": \"number\"}", "1e-07", "1e-07"},
        {"{\"type\": \"number\"}", "nan", "\"nan\""},
        {"{\"type\": \"number\"}", "1.", "\"1.\""},
        {"{\"type\": \"boolean\"}", "False", "false"},
        {"{\"type\": \"array\"}", "[\n\"a\",'b']", "[\"a\", \"b\"]"},
        {"{\"type\": \"object\"}", "{a: 1}", "\"{a: 1}\""},
        {"{\"type\": [\"string\", \"null\"]}", "null", "null"},
        {"{\"type\": [\"string\", \"null\"]}", "12", "\"12\""},
        {"{\"type\": \"string\", \"nullable\": true}", "None", "null"},
        {"{\"anyOf\": [{\"type\": \"string\"}, {\"type\": \"integer\"}]}", "12", "12"},
        {"{\"oneOf\": [{\"type\": \"string\"}, {\"type\": \"integer\"}]}", "1.5", "\"1.5\""},
        {"{\"enum\": [\"1\", \"2\"]}", "1", "\"1\""},
        {"{\"enum\": [1, \"all\"]}", "1", "1"},
        {"{\"const\": \"1\"}", "1", "\"1\""},
        {"{\"allOf\": [{\"$ref\": \"#/$defs/Code\"}]}", "12", "\"12\""},
        {"{\"$ref\": \"#/properties/x\"}", "12", "12"},
        {"{\"$ref\": \"#/missing\", \"type\": 3, \"anyOf\": [null, 1]}", "12", "12"},
        {"{\"$ref\": \"#/$defs/a~1~0/1\"}", "12", "\"12\""},
        {"{\"$ref\": \"#/$defs/a~1~0/99999999999999999999\"}", "12", "12"},
        {"{}", "12 ", "\"12 \""},
        {"true", "", "\"\""}};
    (void)state;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Path tools = path_format("[{\"name\": \"f\", \"parameters\": {\"properties\": {\"x\": %s}, "
                                 "\"additionalProperties\": {\"type\": \"string\"}, "
                                 "\"$defs\": {\"Code\": {\"type\": \"string\"}, "
                                 "\"a/~\": [0, {\"const\": \"\"}]}}}]",
                                 cases[i][0]);
        Path text = path_format("<function name=\"f\"><param name=\"x\">%s</param>"
                                "<param name=\"y\">1</param></function>",
                                cases[i][1]);
        Parsed parsed =
            parse_in_pieces((ParsingSetup){CDATA, .tools = tools.text}, text.text, 0, 1);
        assert_string_equal(parsed.calls,
                            path_format("f({\"x\": %s, \"y\": \"1\"})", cases[i][2]).text);
        parsed_free(parsed);
    }
}

/* json-c 0.16 takes the low 16 bits of some of these for another surrogate. */
static void escaped_pairs_are_read_in_every_plane(void **state)
{
    (void)state;
    for (int32_t character = 0x10000; character <= 0x10ffff; character += 0x3ff) {
        int32_t beyond = character - 0x10000;
        Path text = path_format("[\"\\u%04x\\u%04X\"]", (unsigned)(0xd800 + (beyond >> 10)),
                                (unsigned)(0xdc00 + (beyond & 0x3ff)));
        json_object *list = parse_given_json(text.text, JSON_LIST, "it", &(Error){0});
        Text read = text_of(json_object_get_string(json_object_array_get_idx(list, 0)));
        assert_int_equal(read.length, 4);
        assert_int_equal(text_next(read, &(size_t){0}), character);
        json_object_put(list);
    }
}

static void open_tools(const void *text, Error *error)
{
    Toolset tools;
    bool is_open = toolset_open(&tools, text, error);
    toolset_close(&tools);
    if (is_open)
        *error = (Error){0};
}

static void expect_tools_refused(const char *text, const char *mention)
{
    Error error = run_capped((Caps){.megabytes = 100, .seconds = 10}, open_tools, text);
    assert_refusal(&error, SINEW_BAD_INPUT, mention);
}

static void wrong_tools_are_refused(void **state)
{
    static const char *const cases[][2] = {
        {"", "stops short"},
        {"[{\"name\": \"f\"},]", "at byte 15"},
        {"[] []", "at byte 3"},
        {"[{\"name\": \"\\ud800\"}]", "at byte 11"},
        {"{\"name\": \"f\"}", "JSON list"},
        {"[null]", "tool 1 has no name"},
        {"[{\"name\": \"f\"}, {\"type\": \"web_search\"}]", "tool 2 has no name"},
        {"[{\"name\": \"\"}]", "1 to 256 bytes"},
        {"[{\"name\": \"a>b\"}]", "\"a>b\""},
        {"[{\"name\": \"a\\u0000\"}]", "control codes"},
        {"[{\"name\": \"f\"}, {\"function\": {\"name\": \"f\"}}]", "two tools"},
        {"[{\"name\": \"f\", \"parameters\": []}]", "parameters of tool \"f\""}};
    (void)state;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_tools_refused(cases[i][0], cases[i][1]);

    char text[2 * MAX_TOOLS + 4] = "[";
    for (size_t i = 0; i <= MAX_TOOLS; i++)
        memcpy(text + 1 + 2 * i, i < MAX_TOOLS ? "0," : "0]", 3);
    expect_tools_refused(text, "limit is 1024");
    memset(text, '[', sizeof text - 1);
    expect_tools_refused(text, "nests too deeply");
}

static char *tools_that_share(size_t arguments, size_t choices)
{
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    fputs("[{\"name\": \"f\", \"parameters\": {\"enum\": [0", file);
    for (size_t i = 1; i < choices; i++)
        fputs(",0", file);
    fputs("], \"properties\": {", file);
    for (size_t i = 0; i < arguments; i++)
        fprintf(file, "%s\"a%zu\": {\"$ref\": \"#\"}", i > 0 ? "," : "", i);
    fputs("}}}]", file);
    fclose(file);
    return text;
}

/* The second is under a megabyte, and would take billions of steps. */
static void references_cannot_multiply_the_work(void **state)
{
    (void)state;
    char *texts[] = {tools_that_share(1000, 1000), tools_that_share(20000, 200000)};
    Toolset tools;
    assert_true(toolset_open(&tools, texts[0], &(Error){0}));
    assert_int_equal(parameter_kinds(tools.tools, text_of("a999")), JSON_INTEGER);
    toolset_close(&tools);

    expect_tools_refused(texts[1], "tool \"f\" have over 4194304 parts");
    free(texts[0]);
    free(texts[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bare_value_takes_the_schemas_type),
        cmocka_unit_test(escaped_pairs_are_read_in_every_plane),
        cmocka_unit_test(wrong_tools_are_refused),
        cmocka_unit_test(references_cannot_multiply_the_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
