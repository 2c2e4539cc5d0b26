#include "api/language/answering.h"

#include "api/language/probes.h"
#include "base/sizes.h"

enum {
    PROMPT_TAIL_BYTES = 64 /* enough for a marker and the blanks after it */
};

static size_t json_room(size_t tokens, const Tokenizer *tokenizer)
{
    return size_product(size_product(tokens, tokenizer_longest(tokenizer)), LONGEST_JSON_ESCAPE);
}

size_t answer_room_bytes(size_t tokens, const Tokenizer *tokenizer)
{
    const size_t texts = 6;
    const size_t stores = 2;
    return size_sum(size_product(transcript_bytes(tokens, tokenizer_longest(tokenizer)), texts),
                    size_product(json_room(tokens, tokenizer), stores));
}

void answer_room_create(AnswerRoom *room, size_t tokens, const Tokenizer *tokenizer, Error *error)
{
    size_t bytes = transcript_bytes(tokens, tokenizer_longest(tokenizer));
    size_t json_bytes = json_room(tokens, tokenizer);

    Buffers *buffers = &room->buffers;
    room->text = buffers_add(buffers, bytes, 1, error);
    room->starts_special = buffers_add(buffers, bytes, 1, error);
    for (size_t i = 0; i < COUNT_OF(room->stores); i++) {
        AnswerStore *store = &room->stores[i];
        store->content = buffers_add(buffers, bytes, 1, error);
        store->reasoning = buffers_add(buffers, bytes, 1, error);
        store->json = (JsonOutput){buffers_add(buffers, json_bytes, 1, error), 0, json_bytes};
        store->calls = buffers_add(buffers, MAX_CALLS, sizeof *store->calls, error);
    }
}

void answer_room_free(AnswerRoom *room)
{
    buffers_free(&room->buffers);
}

static bool check_thinking(const Chat *chat, sinew_thinking thinking, Error *error)
{
    if ((unsigned)thinking > SINEW_THINKING_OFF)
        return fail(error, SINEW_BAD_INPUT, "`thinking` is %d, which is no sinew_thinking",
                    (int)thinking);

    sinew_thinking fixed = chat->always_thinks ? SINEW_THINKING_ON : SINEW_THINKING_OFF;
    return chat->switches_thinking || thinking == SINEW_THINKING_DEFAULT || thinking == fixed ||
           fail(error, SINEW_UNSUPPORTED,
                "this model's chat template has no switch to turn thinking %s",
                chat->always_thinks ? "off" : "on");
}

static bool is_raw(const sinew_request *request)
{
    return request->text || request->tokens;
}

bool answering_open(Answering *answering, const Chat *chat, const Tokenizer *tokenizer,
                    const sinew_request *request, Error *error)
{
    AnswerParser *parser = &answering->parser;
    answering->tokenizer = tokenizer;
    answering->transcript.request = request;
    parser->tools = &answering->tools;
    parser->listener = request;
    if (is_raw(request))
        return (!request->tools && request->thinking == SINEW_THINKING_DEFAULT) ||
               fail(error, SINEW_BAD_INPUT,
                    "tools and thinking go with messages, and not with raw text or tokens");

    parser->notation = chat->notation;
    if (!check_thinking(chat, request->thinking, error) ||
        !toolset_open(&answering->tools, request->tools, error))
        return false;
    if (answering->tools.count == 0)
        return true;

    /* A variable may choose the format, as Nanbeige's tool_call_format does. */
    if (request->template_variables)
        parser->notation.calls = probe_calls(chat, tokenizer, request->template_variables, error);
    if (parser->notation.calls.body == BODY_NONE)
        error_set(error, SINEW_UNSUPPORTED,
                  "this model's chat template writes calls of tools in no format that sinew reads");
    return !failed(error);
}

void answering_close(Answering *answering)
{
    toolset_close(&answering->tools);
}

static bool prompt_ends_in_thought(const Answering *answering, const int32_t *prompt, size_t count)
{
    char tail[PROMPT_TAIL_BYTES];
    size_t start = sizeof tail;
    while (count > 0 && start > 0) {
        size_t length;
        const char *bytes = tokenizer_bytes(answering->tokenizer, prompt[--count], &length);
        while (length > 0 && start > 0)
            tail[--start] = bytes[--length];
    }
    return ends_in_thought(&answering->parser.notation.thoughts,
                           (Text){tail + start, sizeof tail - start});
}

void answering_begin(Answering *answering, AnswerRoom *room, const int32_t *prompt, size_t count)
{
    Transcript *transcript = &answering->transcript;
    transcript->text = room->text;
    transcript->starts_special = room->starts_special;

    /* The answer to a raw prompt goes on from it, and so needs its first space. */
    transcript->drops_space =
        !is_raw(transcript->request) && tokenizer_drops_first_space(answering->tokenizer);

    AnswerParser *parser = &answering->parser;
    const AnswerStore *store = &room->stores[room->turn++ % COUNT_OF(room->stores)];
    parser->scanner = (Scanner){.text = room->text, .starts_special = room->starts_special};
    parser->content.text = store->content;
    parser->reasoning.text = store->reasoning;
    parser->json = store->json;
    parser->calls = store->calls;
    if (prompt_ends_in_thought(answering, prompt, count))
        parser_enter_thought(parser);
}

bool answering_add(Answering *answering, int32_t token)
{
    const Tokenizer *tokenizer = answering->tokenizer;
    AnswerParser *parser = &answering->parser;
    bool is_special = tokenizer_is_special(tokenizer, token);
    if (is_special && !notation_uses(&parser->notation, tokenizer_spelling(tokenizer, token)))
        return true;

    Text text;
    text.bytes = tokenizer_bytes(tokenizer, token, &text.length);
    transcript_add(&answering->transcript, text, is_special);
    parser_advance(parser, answering->transcript.settled);
    return parser->listener != NULL;
}

bool answering_end(Answering *answering, bool may_call, sinew_answer *answer)
{
    AnswerParser *parser = &answering->parser;
    if (!may_call)
        parser->listener = NULL;
    transcript_end(&answering->transcript);
    parser_finish(parser, answering->transcript.settled);

    answer->text = parser->content.text;
    answer->length = parser->content.length;
    answer->reasoning = parser->reasoning.text;
    answer->reasoning_length = parser->reasoning.length;
    answer->tool_calls = parser->calls;
    answer->tool_call_count = parser->call_count;
    if (answer->ending == SINEW_ENDED_AT_STOP_TOKEN && parser->call_count > 0)
        answer->ending = SINEW_ENDED_WITH_TOOL_CALLS;
    return parser->listener || !may_call;
}
