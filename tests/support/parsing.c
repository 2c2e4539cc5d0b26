#include "support/parsing.h"

#include <stdio.h>

#include "base/sizes.h"
#include "support/language_fixture.h"

typedef struct {
    FILE *content, *reasoning, *calls;
} Streams;

static bool keep_content(void *streams, const char *text, size_t length)
{
    return fwrite(text, 1, length, ((Streams *)streams)->content) > 0;
}

static bool keep_reasoning(void *streams, const char *text, size_t length)
{
    return fwrite(text, 1, length, ((Streams *)streams)->reasoning) > 0;
}

static bool keep_call(void *streams, const sinew_tool_call *call)
{
    json_object *arguments = parse_given_json(call->arguments, JSON_OBJECT, "", &(Error){0});
    require(arguments, "not JSON: %s", call->arguments);
    json_object_put(arguments);
    return fprintf(((Streams *)streams)->calls, "%s(%s)", call->name, call->arguments) > 0;
}

static Notation notation_of(FormatName name)
{
    static Tokenizer *plain;
    if (!plain)
        plain = tokenizer_open(LANGUAGE_CASES "/llama/tokenizer.json", &(Error){0});

    Notation notation = {call_format(name, plain), thought_format(name != BRACES, plain)};
    if (name == BRACES) {
        notation.calls.markers[MARKER_CALL_OPEN].is_token = true;
        notation.calls.markers[MARKER_CALL_CLOSE].is_token = true;
        notation.calls.markers[MARKER_RAW_QUOTE].is_token = true;
        notation.thoughts.open.is_token = true;
        notation.thoughts.close.is_token = true;
    }
    return notation;
}

static Scanner scanner_for(const char *marked, Region *region, Error *error)
{
    size_t length = strlen(marked);
    char *text = region_allocate(region, length, 1, error);
    uint8_t *flags = region_allocate(region, length, 1, error);
    require(text && flags, "out of memory");

    length = 0;
    for (; *marked; marked++)
        if (*marked == SPECIAL[0])
            flags[length] = 1;
        else
            text[length++] = *marked;
    return (Scanner){text, flags, .length = length};
}

static void feed(AnswerParser *parser, size_t first, size_t step)
{
    size_t length = parser->scanner.length;
    for (size_t given = first; given < length; given = size_sum(given, step)) {
        size_t before = parser->scanner.at;
        parser_advance(parser, given);

        /* So nothing is read more than a few times. */
        require(parser->scanner.at >= before && given - parser->scanner.at < 20,
                "the parser is at byte %zu of %zu", parser->scanner.at, given);
    }
    parser_finish(parser, length);
}

Parsed parse_in_pieces(ParsingSetup setup, const char *text, size_t first, size_t step)
{
    Parsed parsed;
    size_t sizes[3];
    Streams streams = {open_memstream(&parsed.content, &sizes[0]),
                       open_memstream(&parsed.reasoning, &sizes[1]),
                       open_memstream(&parsed.calls, &sizes[2])};
    sinew_request listener = {.on_text = keep_content,
                              .context = &streams,
                              .on_reasoning = keep_reasoning,
                              .on_tool_call = keep_call};

    Error error = {0};
    Toolset tools;
    require(toolset_open(&tools, setup.tools, &error), "%s", error.message);
    Region *region = &tools.region;
    Scanner scanner = scanner_for(text, region, &error);
    size_t room = LONGEST_JSON_ESCAPE * scanner.length;
    AnswerParser parser = {.notation = notation_of(setup.format),
                           .tools = &tools,
                           .listener = &listener,
                           .scanner = scanner,
                           .content.text = region_allocate(region, scanner.length + 1, 1, &error),
                           .reasoning.text = region_allocate(region, scanner.length + 1, 1, &error),
                           .json = {region_allocate(region, room, 1, &error), .capacity = room},
                           .calls =
                               region_allocate(region, MAX_CALLS, sizeof *parser.calls, &error)};
    if (setup.starts_in_thought)
        parser_enter_thought(&parser);
    feed(&parser, first, step);

    fclose(streams.content);
    fclose(streams.reasoning);
    fclose(streams.calls);
    assert_string_equal(parsed.content, parser.content.text);
    assert_string_equal(parsed.reasoning, parser.reasoning.text);
    toolset_close(&tools);
    return parsed;
}

void parsed_free(Parsed parsed)
{
    free(parsed.content);
    free(parsed.reasoning);
    free(parsed.calls);
}

bool same_parts(Parsed a, Parsed b)
{
    return strcmp(a.content, b.content) == 0 && strcmp(a.reasoning, b.reasoning) == 0 &&
           strcmp(a.calls, b.calls) == 0;
}

Parsed parse_at_every_cut(ParsingSetup setup, const char *text)
{
    Parsed bytewise = parse_in_pieces(setup, text, 0, 1);
    for (size_t cut = 1; cut <= strlen(text); cut++) {
        Parsed halves = parse_in_pieces(setup, text, cut, SIZE_MAX);
        require(same_parts(halves, bytewise), "a cut at byte %zu changes the result of %s", cut,
                text);
        parsed_free(halves);
    }
    return bytewise;
}
