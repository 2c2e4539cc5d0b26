/* Every format, wherever the stream is cut. */
#include "support/parsing.h"

#include <stdio.h>

#include "base/sizes.h"

#define TOOLS                                                                                      \
    "[{\"type\": \"function\", \"function\": {\"name\": \"f\", \"parameters\": {\"properties\": "  \
    "{\"s\": {\"type\": \"string\"}, \"n\": {\"type\": \"integer\"}}}}}, {\"name\": \"g.h-2\"}]"

/* A call of f, around its string s. */
#define ENVELOPE_F(s)                                                                              \
    "<tool_call>\n{\"name\": \"f\", \"arguments\": {\"s\": \"" s "\"}}\n</tool_call>"
#define PARAMETERS_F(s)                                                                            \
    "<tool_call>\n<function=f>\n<parameter=s>\n" s "\n</parameter>\n</function>\n</tool_call>"
#define CDATA_F(s) "<function name=\"f\"><param name=\"s\">" s "</param></function>"
#define QUOTED(s) SPECIAL "<|\"|>" s SPECIAL "<|\"|>"
#define BRACED(call) SPECIAL "<|tool_call>call:" call SPECIAL "<tool_call|>"
#define BRACES_F(s) BRACED("f{s:" QUOTED(s) "}")
#define BARE_F(s) "{\"name\": \"f\", \"parameters\": {\"s\": \"" s "\"}}"
#define F(s) "f({\"s\": \"" s "\"})"

#define CHANNEL(thought) SPECIAL "<|channel>thought\n" thought SPECIAL "<channel|>"

static const char *const SIMPLE_CALLS[] = {ENVELOPE_F("é 机🤖"), PARAMETERS_F("é 机🤖"),
                                           CDATA_F("é 机🤖"), BRACES_F("é 机🤖"),
                                           BARE_F("é 机🤖")};

typedef struct {
    FormatName format;
    const char *text, *content, *calls, *reasoning;
} Case;

static void expect_result(Parsed parsed, Case c)
{
    assert_string_equal(parsed.content, c.content);
    assert_string_equal(parsed.calls, c.calls);
    assert_string_equal(parsed.reasoning, c.reasoning ? c.reasoning : "");
    parsed_free(parsed);
}

static void expect_cases(const Case *cases, size_t count)
{
    for (const Case *c = cases; c < cases + count; c++)
        expect_result(parse_at_every_cut((ParsingSetup){c->format, .tools = TOOLS}, c->text), *c);
}

static char *without_marks(const char *marked)
{
    char *text = calloc(strlen(marked) + 1, 1);
    for (char *end = text; *marked; marked++)
        if (*marked != SPECIAL[0])
            *end++ = *marked;
    return text;
}

static void expect_all_content(Parsed parsed, const char *marked)
{
    char *text = without_marks(marked);
    expect_result(parsed, (Case){.content = text, .calls = ""});
    free(text);
}

static void text_may_come_before_between_and_after_calls(void **state)
{
    (void)state;
    for (FormatName format = ENVELOPE; format < BARE; format++) {
        const char *call = SIMPLE_CALLS[format];
        char texts[3][512];
        snprintf(texts[0], sizeof texts[0], "\n%s\n", call);
        snprintf(texts[1], sizeof texts[1], " Wait.\n\n%s\n%s ", call, call);
        snprintf(texts[2], sizeof texts[2], "a <%s b\n%sc\n", call, call);

        const Case cases[] = {
            {format, texts[0], "", .calls = F("é 机🤖")},
            {format, texts[1], " Wait.", .calls = F("é 机🤖") F("é 机🤖")},
            {format, texts[2], "a < b\nc\n", .calls = F("é 机🤖") F("é 机🤖")}};
        expect_cases(cases, COUNT_OF(cases));
    }
}

static void each_format_gives_plain_json(void **state)
{
    static const Case cases[] = {
        {ENVELOPE,
         "<tool_call>{\"arguments\":{\"a\":[1,-0.5e+3,{},[null]],\"b\":true},\"name\":"
         "\"g.h-2\"}</tool_call>",
         "", .calls = "g.h-2({\"a\": [1, -0.5e+3, {}, [null]], \"b\": true})"},
        {ENVELOPE, "<tool_call> {\"name\": \"\\u0066\"} </tool_call>", "", .calls = "f({})"},
        {ENVELOPE, ENVELOPE_F("\\ud836\\udc00\\uD83E\\uDD16\\u00e9\\/\\b\\n\\\"\\\\\\u0000"), "",
         .calls = F("\U0001d800🤖é/\\u0008\\n\\\"\\\\\\u0000")},
        {PARAMETERS, "<tool_call> <function=f></function></tool_call>", "", .calls = "f({})"},
        {PARAMETERS, PARAMETERS_F("\n  \"a\"\\\t\n"), "", .calls = F("\\n  \\\"a\\\"\\\\\\t\\n")},
        {PARAMETERS,
         "<tool_call><function=f><parameter=n>12</parameter><parameter=s>12</parameter>"
         "<parameter=>\n</parameter></function></tool_call>",
         "", .calls = "f({\"n\": 12, \"s\": \"12\", \"\": \"\"})"},
        {CDATA, CDATA_F("<![CDATA[\na<b & c\n]]>"), "", .calls = F("\\na<b & c\\n")},
        {CDATA,
         "<function name=\"f\">\n <param name=\"o\">{'a': [None, True, \"it's\", "
         "'\\'\\x07\\U0001f916']}</param>\n</function>",
         "", .calls = "f({\"o\": {\"a\": [null, true, \"it's\", \"'\\u0007🤖\"]}})"},
        {BRACES, BRACED("g.h-2{}"), "", .calls = "g.h-2({})"},
        {BRACES,
         BRACED("f{a b :[1e-07,None," QUOTED("\\\n\"") "], " QUOTED("c:") ":{d:false,\"e\":\"\"}}"),
         "",
         .calls =
             "f({\"a b\": [1e-07, null, \"\\\\\\n\\\"\"], \"c:\": {\"d\": false, \"e\": \"\"}})"},
        {BARE, " \n" BARE_F("x") "\n", "", .calls = F("x")},
        {BARE, "{\"type\": \"function\", \"name\": \"f\", \"parameters\": {}}; " BARE_F("x"),
         "; " BARE_F("x"), .calls = "f({})"}};
    (void)state;
    expect_cases(cases, COUNT_OF(cases));
}

static void markers_may_be_meant_literally(void **state)
{
    static const Case cases[] = {
        {ENVELOPE, "Use <tool_call> so: " ENVELOPE_F("</tool_call><tool_call>"),
         "Use <tool_call> so:", .calls = F("</tool_call><tool_call>")},
        {ENVELOPE, "<tool_call>" ENVELOPE_F("x"), "<tool_call>", .calls = F("x")},
        {PARAMETERS, PARAMETERS_F("</parameter> </parameter>\n<p </function></tool_call>"), "",
         .calls = F("</parameter> </parameter>\\n<p </function></tool_call>")},
        {CDATA, CDATA_F("<![CDATA[</param></function>]]> ]]></param>]]]>"), "",
         .calls = F("</param></function>]]> ]]></param>]")},
        {CDATA, "<functional> " CDATA_F("a</param>b"), "<functional>", .calls = F("a</param>b")},
        {BRACES, BRACES_F("<|\"|>}<tool_call|>"), "", .calls = F("<|\\\"|>}<tool_call|>")},

        /* A broken call does not take the next one with it. */
        {PARAMETERS,
         "<tool_call><function=f><parameter=s></parameter></tool_call>" PARAMETERS_F(""),
         "<tool_call><function=f><parameter=s></parameter></tool_call>", .calls = F("")}};
    (void)state;
    expect_cases(cases, COUNT_OF(cases));
}

static void what_only_looks_like_a_call_stays_content(void **state)
{
    static const struct {
        FormatName format;
        const char *text;
    } cases[] = {
        {ENVELOPE, " <tool_call>{\"name\": \"unknown\", \"arguments\": {}}</tool_call> \n"},
        {ENVELOPE, "<tool_call>{\"arguments\": {}}</tool_call>"},
        {ENVELOPE, "<tool_call>{\"name\": \"f\", \"name\": \"f\"}</tool_call>"},
        {ENVELOPE, "<tool_call>{\"name\": \"f\", \"arguments\": \"{}\"}</tool_call>"},
        {ENVELOPE, "<tool_call>{\"name\": \"f\", \"arguments\": {\"n\": 01}}</tool_call>"},
        {ENVELOPE, "<tool_call>{\"name\": \"f\", \"arguments\": {\"n\": True}}</tool_call>"},
        {ENVELOPE, "<tool_call>{\"name\": \"f\", \"arguments\": {\"n\": [1,]}}</tool_call>"},
        {ENVELOPE, "<tool_call>{\"name\": \"f\", \"arguments\": {\"n\": [1}}}</tool_call>"},
        {ENVELOPE, "<tool_call>{\"name\": \"f\"} and </tool_call>"},
        {ENVELOPE, ENVELOPE_F("line\nbreak")},
        {ENVELOPE, ENVELOPE_F("\\ud836 ")},
        {ENVELOPE, ENVELOPE_F("\\udc00")},
        {ENVELOPE, ENVELOPE_F("\\ud836\\u0041")},
        {ENVELOPE, ENVELOPE_F("\\é")},
        {ENVELOPE, PARAMETERS_F("x")},
        {PARAMETERS, ENVELOPE_F("x")},
        {PARAMETERS, "<tool_call><function=f>so</function></tool_call>"},
        {PARAMETERS, "<tool_call><function=f\n></function></tool_call>"},
        {CDATA,
         "<function name=\"h\"><param name=\"s\"><![CDATA[" CDATA_F("x") "]]></param></function>"},
        {BRACES, "<|tool_call>call:f{}<tool_call|>"},
        {BRACES, BRACED("unknown{s:" QUOTED("x") "}")},
        {BRACES, BRACED("f{s:word}")},
        {BRACES, BRACED("f{:1}")},
        {BRACES, BRACED("f{s}")},
        {BARE, "So: " BARE_F("x")},
        {BARE, "{\"name\": \"f\"}"},
        {BARE, "{\"name\": \"f\", \"age\": 3, \"parameters\": {}}"},
        {BARE, "{\"name\": \"Ann\", \"parameters\": {}}\n"}};
    (void)state;

    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_all_content(
            parse_at_every_cut((ParsingSetup){cases[i].format, .tools = TOOLS}, cases[i].text),
            cases[i].text);
}

static void a_call_that_is_cut_off_or_not_asked_for_stays_content(void **state)
{
    (void)state;
    for (FormatName format = ENVELOPE; format <= BARE; format++) {
        const char *call = SIMPLE_CALLS[format];
        expect_all_content(parse_at_every_cut((ParsingSetup){.format = format}, call), call);

        for (size_t length = 0; length < strlen(call); length++) {
            char *start = strndup(call, length);
            expect_all_content(parse_in_pieces((ParsingSetup){format, .tools = TOOLS}, start, 0, 1),
                               start);
            free(start);
        }
    }
}

static void reasoning_comes_apart(void **state)
{
    static const Case cases[] = {
        {ENVELOPE, "\n<think>\nSo é.\n\nYes\n</think>\n\nNo\n", "No\n", "", "So é.\n\nYes"},
        {ENVELOPE, "<think>\n\n</think>\n\n    code", "    code", "", ""},
        {ENVELOPE, "<think> a </think> b <think>c</think>", "b <think>c</think>", "", "a"},
        {ENVELOPE, "<think>a</think><think>b</think>", "<think>b</think>", "", "a"},
        {ENVELOPE, "a </think> <think>", "a </think> <think>", "", ""},
        {ENVELOPE, "<think>cut </thin", "", "", "cut </thin"},
        {ENVELOPE, " <thin", " <thin", "", ""},
        {ENVELOPE, "<think>" ENVELOPE_F("x") "</think>" ENVELOPE_F("y"), "", F("y"),
         ENVELOPE_F("x")},
        {PARAMETERS, PARAMETERS_F("<think>a</think>"), "", F("<think>a</think>"), ""},
        {BARE, "<think>a</think>\n" BARE_F("x"), "", F("x"), "a"},
        {BRACES, CHANNEL("a <channel|>\n") BRACES_F("x"), "", F("x"), "a <channel|>"},
        {BRACES, CHANNEL("a") "b " CHANNEL("c") "d" CHANNEL(""), "b d", "", "a\nc"}};
    (void)state;
    expect_cases(cases, COUNT_OF(cases));

    ParsingSetup opened = {PARAMETERS, TOOLS, .starts_in_thought = true};
    expect_result(parse_at_every_cut(opened, "a<think>\n</think>\n\nb\n\n" PARAMETERS_F("x")),
                  (Case){.content = "b", .calls = F("x"), .reasoning = "a<think>"});
    expect_result(parse_at_every_cut(opened, PARAMETERS_F("x")),
                  (Case){.content = "", .calls = "", .reasoning = PARAMETERS_F("x")});
}

static char *repeated(const char *before, const char *unit, size_t count, const char *after)
{
    char *text = malloc(strlen(before) + count * strlen(unit) + strlen(after) + 1);
    char *end = stpcpy(text, before);
    for (size_t i = 0; i < count; i++)
        end = stpcpy(end, unit);
    stpcpy(end, after);
    return text;
}

/* A parser that went back over any of these would not finish. */
static void long_texts_are_read_once(void **state)
{
    enum {
        UNITS = 100000
    };
    static const char *const calls[] = {ENVELOPE_F("@"), PARAMETERS_F("@"), CDATA_F("@"),
                                        BRACES_F("@"), BARE_F("@")};
    (void)state;

    char *expected = repeated("f({\"s\": \"", "<é ", UNITS, "\"})");
    for (FormatName format = ENVELOPE; format <= BARE; format++) {
        ParsingSetup setup = {format, .tools = TOOLS};
        const char *place = strchr(calls[format], '@');
        char *opening = strndup(calls[format], (size_t)(place - calls[format]));
        char *texts[] = {repeated(opening, "<é ", UNITS, place + 1),
                         repeated("", opening, UNITS / 20, ""), repeated(opening, " ", UNITS, "")};

        expect_result(parse_in_pieces(setup, texts[0], 0, 1),
                      (Case){.content = "", .calls = expected});
        for (size_t i = 1; i < COUNT_OF(texts); i++)
            expect_all_content(parse_in_pieces(setup, texts[i], 0, 1), texts[i]);

        for (size_t i = 0; i < COUNT_OF(texts); i++)
            free(texts[i]);
        free(opening);
    }
    free(expected);
}

static void depth_and_calls_are_bounded(void **state)
{
    (void)state;
    ParsingSetup setup = {BRACES, .tools = TOOLS};
    for (size_t depth = MAX_VALUE_DEPTH - 1; depth <= MAX_VALUE_DEPTH; depth++) {
        char *opened = repeated(SPECIAL "<|tool_call>call:f{a:", "[", depth, "");
        char *text = repeated(opened, "]", depth, "}" SPECIAL "<tool_call|>");
        Parsed parsed = parse_in_pieces(setup, text, 0, 1);
        assert_int_equal(parsed.calls[0] == 'f', depth < MAX_VALUE_DEPTH);
        parsed_free(parsed);
        free(text);
        free(opened);
    }

    char *text = repeated("", BRACED("f{}"), MAX_CALLS + 1, "");
    char *calls = repeated("", "f({})", MAX_CALLS, "");
    expect_result(parse_in_pieces(setup, text, 0, 7),
                  (Case){.content = "<|tool_call>call:f{}<tool_call|>", .calls = calls});
    free(text);
    free(calls);
}

/* Within the braces of the arguments it would be too deep to give back in the next request. */
static void a_bare_value_that_is_too_deep_stays_a_string(void **state)
{
    (void)state;
    for (size_t depth = MAX_VALUE_DEPTH - 1; depth <= MAX_VALUE_DEPTH; depth++) {
        char *opened = repeated("<function name=\"f\"><param name=\"a\">", "[", depth, "");
        char *text = repeated(opened, "]", depth, "</param></function>");
        Parsed parsed = parse_in_pieces((ParsingSetup){CDATA, .tools = TOOLS}, text, 0, 1);
        assert_non_null(strstr(parsed.calls, depth < MAX_VALUE_DEPTH ? ": [[" : ": \"[["));
        parsed_free(parsed);
        free(text);
        free(opened);
    }
}

/* Each call is damaged at random, by pieces of itself. */
static void damage_loses_no_byte_and_makes_no_bad_json(void **state)
{
    (void)state;
    uint32_t seed = 1;
    for (size_t round = 0; round < 2000; round++) {
        FormatName format = (FormatName)(round % COUNT_OF(SIMPLE_CALLS));
        const char *call = SIMPLE_CALLS[format];
        size_t places[4];
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            seed = seed * 1664525 + 1013904223;
            places[i] = (seed >> 8) % strlen(call);
        }

        char text[512];
        snprintf(text, sizeof text, "%.*s%.*s%s", (int)places[0], call, (int)places[1] / 4,
                 call + places[2], call + (round % 2 ? places[0] : places[3]));
        ParsingSetup setup = {format, .tools = TOOLS};
        Parsed whole = parse_in_pieces(setup, text, SIZE_MAX, 1);
        expect_result(parse_in_pieces(setup, text, 0, 1),
                      (Case){.content = whole.content, .calls = whole.calls});
        if (whole.calls[0])
            parsed_free(whole);
        else
            expect_all_content(whole, text);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_may_come_before_between_and_after_calls),
        cmocka_unit_test(each_format_gives_plain_json),
        cmocka_unit_test(markers_may_be_meant_literally),
        cmocka_unit_test(what_only_looks_like_a_call_stays_content),
        cmocka_unit_test(a_call_that_is_cut_off_or_not_asked_for_stays_content),
        cmocka_unit_test(reasoning_comes_apart),
        cmocka_unit_test(long_texts_are_read_once),
        cmocka_unit_test(depth_and_calls_are_bounded),
        cmocka_unit_test(a_bare_value_that_is_too_deep_stays_a_string),
        cmocka_unit_test(damage_loses_no_byte_and_makes_no_bad_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
