/* Tool calls and reasoning. The first byte picks a format and the size of the pieces, and the
 * parts are an answer and the tools' JSON. */
#include "fuzz/support/parts.h"
#include "support/parsing.h"

#include "base/sizes.h"

#define TOOLS                                                                                      \
    "[{\"function\": {\"name\": \"f\", \"parameters\": {\"properties\": {\"s\": {\"type\": "       \
    "[\"string\", \"null\"]}, \"n\": {\"anyOf\": [{\"$ref\": \"#/$defs/N\"}, {\"enum\": [true]}]}" \
    "}, \"$defs\": {\"N\": {\"const\": 1.5, \"nullable\": true}}}}}, {\"name\": \"g\"}]"
#define VALUE "{\"a\": [-1.5e3, null, \"\\ud83e\\udd16\\n\"]}"
#define PYTHON "{'a': [None, True, '\\x07\\U0001f916']}"
#define QUOTE SPECIAL "<|\"|>"

enum {
    THOUGHT_CHOICES = 2
};

static void write_seeds(void)
{
    static const char *const answers[CALL_FORMAT_COUNT] = {
        [ENVELOPE] = "<tool_call>\n{\"name\": \"f\", \"arguments\": " VALUE "}\n</tool_call> Done.",
        [PARAMETERS] = "<tool_call>\n<function=f>\n<parameter=n>\n" PYTHON "\n</parameter>\n"
                       "<parameter=s>\n1\n</parameter>\n</function>\n</tool_call>",
        [CDATA] = "<function name=\"f\"><param name=\"s\"><![CDATA[<\u00e9]]></param>"
                  "<param name=\"n\">1.5</param></function><function name=\"g\"></function>",
        [BRACES] =
            SPECIAL "<|channel>thought\nHm." SPECIAL "<channel|>" SPECIAL
                    "<|tool_call>call:f{s:" QUOTE "a" QUOTE ",n:" VALUE "}" SPECIAL "<tool_call|>",
        [BARE] = "{\"type\": \"function\", \"name\": \"f\", \"parameters\": " VALUE "}"};

    for (size_t format = 0; format < CALL_FORMAT_COUNT; format++) {
        Path thoughtful = path_format("<think>\nHm.\n</think>\n\n%s", answers[format]);
        seed_parts(format, (Text[]){text_of(answers[format]), text_of(TOOLS)}, 2);
        seed_parts(format, (Text[]){text_of(thoughtful.text)}, 1);
        seed_parts(format + CALL_FORMAT_COUNT, (Text[]){text_of(thoughtful.text)}, 1);
    }
}

const FuzzPlan FUZZ_PLAN = {
    .longest_input = 2048,
    .short_runs = 2000,
    .words = (const char *const[]){PART_SEPARATOR, "<tool_call>", "</tool_call>", "</function>",
                                   "</parameter>", "</param>", "]]>", "</think>", (QUOTE), "\\u",
                                   "[[[[[[[[[[[[[[[", "]]]]]]]]]]]]]]]", "\"allOf\": [", "~0", "/0",
                                   "\"additionalProperties\": ", NULL},
    .write_seeds = write_seeds};

static bool tools_are_sound(const char *text)
{
    Error error = {0};
    Toolset tools;
    bool is_open = check_outcome(toolset_open(&tools, text, &error), &error);
    toolset_close(&tools);
    return is_open;
}

/* parse_in_pieces itself requires that each call's arguments can be given back as JSON. */
static void check_cuts(ParsingSetup setup, const char *answer, size_t step)
{
    Parsed whole = parse_in_pieces(setup, answer, SIZE_MAX, 1);
    const size_t steps[] = {1, step};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        Parsed cut = parse_in_pieces(setup, answer, 0, steps[i]);
        require(same_parts(cut, whole), "pieces of %zu change the result", steps[i]);
        parsed_free(cut);
    }
    parsed_free(whole);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Text rest = {(const char *)data, size};
    size_t choices = take_byte(&rest);
    char *answer = take_string(&rest);
    char *tools = take_string(&rest);

    /* The parser gets only whole characters. */
    make_utf8(answer);
    ParsingSetup setup = {(FormatName)(choices % CALL_FORMAT_COUNT), tools[0] ? tools : TOOLS,
                          choices / CALL_FORMAT_COUNT % THOUGHT_CHOICES};
    if (tools_are_sound(setup.tools))
        check_cuts(setup, answer, 2 + choices / CALL_FORMAT_COUNT / THOUGHT_CHOICES);
    free(answer);
    free(tools);
    return 0;
}
