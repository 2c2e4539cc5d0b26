/* The JSON of replies, of a stream's events and of errors. */
#include "server/protocols/openai.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "server/log.h"
#include "server/wire/memory_file.h"

static void open_choices(const Reply *reply)
{
    const Question *question = reply->question;
    const char *chat_object = question->streams ? "chat.completion.chunk" : "chat.completion";
    fprintf(reply->file, "%s{\"id\":\"%s-%016" PRIx64 "\",\"object\":\"%s\",\"created\":%lld,",
            question->streams ? "data: " : "", question->is_chat ? "chatcmpl" : "cmpl", reply->id,
            question->is_chat ? chat_object : "text_completion", reply->created);
    put_json_text(reply->file, "\"model\":", reply->model);
    fputs(",\"choices\":[", reply->file);
}

/* Only with an answer is there any usage. */
static void close_choices(const Reply *reply, const sinew_answer *answer)
{
    fputc(']', reply->file);
    if (answer)
        fprintf(reply->file,
                ",\"usage\":{\"prompt_tokens\":%zu,\"completion_tokens\":%zu,\"total_tokens\":%zu,"
                "\"prompt_tokens_details\":{\"cached_tokens\":%zu}}",
                answer->prompt_token_count, answer->token_count,
                answer->prompt_token_count + answer->token_count, answer->cached_token_count);
    else if (reply->question->streams_usage)
        fputs(",\"usage\":null", reply->file);
    fputs(reply->question->streams ? "}\n\n" : "}", reply->file);
}

/* A chat's fields, or else the text, come between these two. */
static void open_choice(const Reply *reply)
{
    const Question *question = reply->question;
    open_choices(reply);
    fputs("{\"index\":0,", reply->file);
    if (question->is_chat)
        fputs(question->streams ? "\"delta\":{" : "\"message\":{", reply->file);
    else
        fputs("\"text\":", reply->file);
}

static const char *finish_reason(const Reply *reply, const sinew_answer *answer)
{
    if (answer->ending == SINEW_ENDED_AT_MAX_TOKENS ||
        answer->ending == SINEW_ENDED_AT_FULL_CONTEXT)
        return "length";
    return reply->call_count > 0 ? "tool_calls" : "stop";
}

/* `answer` is NULL until the end. */
static void close_choice(Reply *reply, const sinew_answer *answer)
{
    const Question *question = reply->question;
    FILE *file = reply->file;
    fputs(question->is_chat ? "},\"logprobs\":" : ",\"logprobs\":", file);
    if (!question->has_logprobs || (question->streams && reply->logprobs.count == 0))
        fputs("null", file);
    else if (question->is_chat)
        put_chat_logprobs(file, &reply->logprobs);
    else
        put_text_logprobs(file, &reply->logprobs);

    put_json_text(file, ",\"finish_reason\":", answer ? finish_reason(reply, answer) : NULL);
    fputc('}', file);
    close_choices(reply, question->streams ? NULL : answer);
}

static void put_call(Reply *reply, const sinew_tool_call *call)
{
    FILE *file = reply->file;
    size_t index = reply->call_count++;
    fputc('{', file);
    if (reply->question->streams)
        fprintf(file, "\"index\":%zu,", index);
    fprintf(file, "\"id\":\"call_%016" PRIx64 "%zu\",\"type\":\"function\",\"function\":{",
            reply->id, index);
    put_json_text(file, "\"name\":", call->name);
    put_json_text(file, ",\"arguments\":", call->arguments);
    fputs("}}", file);
}

static void put_message(Reply *reply, const sinew_answer *answer)
{
    FILE *file = reply->file;
    size_t calls = smaller(answer->tool_call_count, reply->question->stops_at_call ? 1 : SIZE_MAX);
    fputs("\"role\":\"assistant\",\"refusal\":null,\"content\":", file);
    if (answer->length == 0 && calls > 0)
        fputs("null", file);
    else
        put_json_string(file, (Text){answer->text, answer->length});

    if (answer->reasoning_length > 0) {
        fputs(",\"reasoning_content\":", file);
        put_json_string(file, (Text){answer->reasoning, answer->reasoning_length});
    }
    for (size_t i = 0; i < calls; i++) {
        fputs(i == 0 ? ",\"tool_calls\":[" : ",", file);
        put_call(reply, &answer->tool_calls[i]);
    }
    fputs(calls > 0 ? "]" : "", file);
}

void put_whole_reply(Reply *reply, const sinew_answer *answer)
{
    open_choice(reply);
    if (reply->question->is_chat)
        put_message(reply, answer);
    else
        put_json_string(reply->file, (Text){answer->text, answer->length});
    close_choice(reply, answer);
}

void put_first_event(Reply *reply)
{
    if (!reply->question->is_chat)
        return;

    open_choice(reply);
    fputs("\"role\":\"assistant\",\"content\":\"\"", reply->file);
    close_choice(reply, NULL);
}

void put_text_event(Reply *reply, const char *field, Text text)
{
    open_choice(reply);
    if (reply->question->is_chat)
        fprintf(reply->file, "\"%s\":", field);
    put_json_string(reply->file, text);
    close_choice(reply, NULL);
}

void put_call_event(Reply *reply, const sinew_tool_call *call)
{
    open_choice(reply);
    fputs("\"tool_calls\":[", reply->file);
    put_call(reply, call);
    fputc(']', reply->file);
    close_choice(reply, NULL);
}

void put_last_events(Reply *reply, const sinew_answer *answer)
{
    open_choice(reply);
    fputs(reply->question->is_chat ? "" : "\"\"", reply->file);
    close_choice(reply, answer);
    if (reply->question->streams_usage) {
        open_choices(reply);
        close_choices(reply, answer);
    }
}

unsigned status_of(const Error *error)
{
    RequestOutcome outcome = outcome_of(error);
    if (outcome == OUTCOME_REFUSED)
        return HTTP_BAD_REQUEST;
    return outcome == OUTCOME_FAILED ? HTTP_FAILED : HTTP_UNAVAILABLE;
}

/* Those that clients act on. The library tells a full context only by its words. */
static const char *code_of(unsigned status, const char *message)
{
    if (status == HTTP_UNAUTHORIZED)
        return "invalid_api_key";
    return starts_with(message, "the prompt has ") && !strstr(message, "no tokens")
               ? "context_length_exceeded"
               : NULL;
}

void put_error(FILE *file, unsigned status, const char *message, const char *parameter)
{
    fputs("{\"error\":{", file);
    put_json_text(file, "\"message\":", message);
    fprintf(file, ",\"type\":\"%s\",",
            status < HTTP_FAILED ? "invalid_request_error" : "server_error");
    put_json_text(file, "\"param\":", parameter);
    put_json_text(file, ",\"code\":", code_of(status, message));
    fputs("}}", file);
}

void send_error(HttpRequest *http, unsigned status, const char *message, const char *parameter)
{
    Error ignored = {0};
    MemoryFile json;
    if (memory_file_open(&json))
        put_error(json.file, status, message, parameter);
    if (memory_file_close(&json, &ignored))
        http_reply(http, status, JSON_TYPE, json.bytes, json.size);
    free(json.bytes);
}
