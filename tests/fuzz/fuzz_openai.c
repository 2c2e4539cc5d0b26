/* The openai protocol, from a request's JSON and data URLs to the reply or its stream. A message's
 * first byte chooses the path. */
#include "fuzz/server/rig.h"

#include <nettle/base64.h>
#include <string.h>

#include "server/clients/openai.h"
#include "support/temporary.h"

#define HI "'messages': [{'role': 'user', 'content': 'Hi'}]"
#define CALLING                                                                                    \
    "'messages': [{'role': 'user', 'content': 'How warm is Lima?'}], 'max_tokens': "               \
    "60, " CALLER_TOOLS

enum {
    FOR_CHAT = 'b',
    FOR_COMPLETIONS = 'c'
};

/* reply_json requires strict JSON, which has no number that is not finite, and a stream's end. */
static Answer judge(HttpReply reply)
{
    long status = reply.status;
    require(status == 200 || status == 400, "the status is %ld: %s", status, reply.body);
    json_object *json = reply_json(reply);
    json_object *text = found_at(json, status == 200 ? "/choices/0/text" : "/error/message");
    require(status == 200 || json_object_get_string_len(text) > 0, "a failure has no message");

    Answer answer = {0};
    if (status == 200 && text) {
        const char *choices = json_object_to_json_string(found_at(json, "/choices"));
        answer = answer_of(choices, strlen(choices));
    }
    forget_replies(NULL);
    return answer;
}

static Answer play(Rig *rig, const Messages *messages)
{
    Answer answer = {0};
    for (size_t i = 0; i < messages->count && messages->items[i].size > 0; i++) {
        PackedBytes message = messages->items[i];
        Path head = path_format("POST %s HTTP/1.0\r\nContent-Length: %zu\r\n\r\n",
                                message.bytes[0] % 2 == FOR_CHAT % 2 ? CHAT : COMPLETIONS,
                                message.size - 1);
        int socket = rig_connect(rig);
        send_all(socket, head.text, strlen(head.text));
        send_all(socket, message.bytes + 1, message.size - 1);
        answer = judge(openai_receive(socket));
    }
    return answer;
}

static void add_request(Script *script, uint8_t path, const char *fields)
{
    Path body = path_format("%c{'max_tokens': 2, %s}", path, fields);
    for (char *quote = body.text; (quote = strchr(quote, '\''));)
        *quote = '"';
    script_add(script, body.text, strlen(body.text));
}

/* Its log probabilities show any change in what the model computes. */
static void write_good(const Rig *rig, Script *script)
{
    (void)rig;
    add_request(script, FOR_COMPLETIONS, "'prompt': 'Hi', 'temperature': 0, 'logprobs': 1");
}

static void seed_request(const Rig *rig, uint8_t path, const char *fields)
{
    Script script = script_begin(rig);
    add_request(&script, path, fields);
    seed_bytes(script.bytes, script.size);
}

static void seed_picture(const Rig *rig)
{
    size_t size;
    Path encoded = {""};
    char *file = read_whole_file(SMALL_WEBP, &size);
    base64_encode_raw(encoded.text, size, (const uint8_t *)file);
    free(file);
    seed_request(rig, FOR_CHAT,
                 path_format("'messages': [{'role': 'user', 'content': [{'type': 'text', 'text': "
                             "'a'}, {'type': 'image_url', 'image_url': {'detail': 'low', 'url': "
                             "'data:image/webp;base64,%s'}}]}]",
                             encoded.text)
                     .text);
}

static void write_seeds(const Rig *rig)
{
    static const char *const chats[] = {
        HI ", 'stream': true, 'stream_options': {'include_usage': true}, 'stop': ['a', '\\u00e9']",
        HI ", 'logprobs': true, 'top_logprobs': 2, 'seed': -1, 'user': 'a', 'n': 1",
        HI ", 'temperature': 1.5, 'top_p': 0.9, 'top_k': 3, 'min_p': 1e-2, "
           "'presence_penalty': 1, 'frequency_penalty': -1, 'repetition_penalty': 1.1",
        HI ", 'chat_template_kwargs': {'enable_thinking': false, 'a': [1]}, "
           "'reasoning_effort': 'none', 'response_format': {'type': 'text'}",
        "'messages': [{'role': 'developer', 'content': 'a'}, {'role': 'user', 'content': 'b'}, "
        "{'role': 'assistant', 'reasoning': 'c', 'tool_calls': [{'id': 'd', 'function': {'name': "
        "'lift', 'arguments': '{\\'e\\': [1]}'}}]}, {'role': 'tool', 'tool_call_id': 'd', "
        "'content': 'f'}], 'tool_choice': 'auto', " CALLER_TOOLS,
        CALLING ", 'parallel_tool_calls': false",
        CALLING ", 'stream': true"};
    for (size_t i = 0; i < COUNT_OF(chats); i++)
        seed_request(rig, FOR_CHAT, chats[i]);
    seed_request(rig, FOR_COMPLETIONS, "'prompt': [[9, 10]], 'stream': true, 'logprobs': 2");
    seed_picture(rig);
}

static const RigPlan PLANS[] = {
    {PROTOCOL_OPENAI, .model = "tests/fixtures/caller"},
    {PROTOCOL_OPENAI, .model = "tests/fixtures/language/qwen3_vl_options"}};

static const char *const WORDS[] = {SEPARATOR,
                                    "null",
                                    "true",
                                    "[]",
                                    "{}",
                                    "1e-45",
                                    "1e999",
                                    "18446744073709551615",
                                    "\\ud83e\\udd16",
                                    "\\u0000",
                                    "refusal",
                                    "system",
                                    "<|image_pad|>",
                                    "<|im_end|>",
                                    "<tool_call>",
                                    NULL};

const WireTarget WIRE_TARGET = {PLANS, COUNT_OF(PLANS), write_good, write_seeds, .play = play};
const FuzzPlan FUZZ_PLAN = {LONGEST_SCRIPT, 60, WORDS, write_wire_seeds, open_rigs};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_wire(data, size);
}
