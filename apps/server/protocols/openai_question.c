/* A request's parameters. Any that is not read here is refused, unless it is null. */
#include "server/protocols/openai.h"

#include "base/sizes.h"
#include "base/strings.h"
#include "format/json_write.h"
#include "server/limits.h"
#include "server/sampling.h"

enum {
    MAX_KNOWN = 64,
    MAX_TOP_LOGPROBS = 20,
    TEXT_TOKENS = 16 /* OpenAI's default for /v1/completions */
};

typedef struct {
    Request *request;
    Json root;
    Question *question;
    sinew_request *asked;
    const char *known[MAX_KNOWN];
    size_t known_count;
} Reader;

/* It takes the blame for an error, until the next is taken. */
static Json take(Reader *r, const char *name)
{
    if (!failed(r->root.error))
        r->question->blamed = name;
    r->known[r->known_count++] = name;
    return json_field(r->root, name);
}

static bool is_text(Json json, const char *text)
{
    return json_object_is_type(json.value, json_type_string) &&
           strcmp(json_text(json, ""), text) == 0;
}

static bool is_list(Json json)
{
    return json_object_is_type(json.value, json_type_array);
}

/* NULL if it is absent. */
static const char *spelling_of(Json json)
{
    return json.value ? json_spelling(json) : NULL;
}

static void allow_only(Json json, const char *usual, const char *reason)
{
    const char *given = spelling_of(json);
    if (given && strcmp(given, usual) != 0)
        json_refuse(json, SINEW_UNSUPPORTED, reason);
}

static void read_defaults_only(Reader *r)
{
    static const char *const fixed[][3] = {
        {"n", "1", "sinew gives one choice; ask again with another seed"},
        {"best_of", "1", "sinew draws one answer"},
        {"echo", "false", "sinew neither repeats nor scores the prompt"},
        {"suffix", "\"\"", "sinew does not fill in the middle"},
        {"logit_bias", "{}", "sinew does not bias logits"},
        {"response_format", "{\"type\":\"text\"}", "sinew cannot hold a model to a format"},
        {"modalities", "[\"text\"]", "sinew gives only text"},
        {"verbosity", "\"medium\"", "the model has no such setting"},
        {"functions", "[]", "sinew takes these as `tools`"},
        {"function_call", "\"none\"", "sinew takes `tools` and `tool_choice` instead"}};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        allow_only(take(r, fixed[i][0]), fixed[i][1], fixed[i][2]);

    static const char *const without_effect[] = {"model",
                                                 "metadata",
                                                 "store",
                                                 "service_tier",
                                                 "prediction",
                                                 "prompt_cache_retention",
                                                 "prompt_cache_options"};
    for (size_t i = 0; i < COUNT_OF(without_effect); i++)
        take(r, without_effect[i]);
}

static void read_within(Json json, float *value, double least, double most)
{
    double number = json_number(json, least);
    char reason[64];
    snprintf(reason, sizeof reason, "it must be from %g to %g", least, most);
    if (number < least || number > most)
        json_refuse(json, SINEW_BAD_INPUT, reason);
    else if (json.value)
        *value = (float)number;
}

static uint64_t read_seed(Json seed, const ServerSettings *settings)
{
    if (!seed.value)
        return settings->has_seed ? settings->seed : random_number();

    int64_t number = json_integer(seed, 0, INT64_MIN, INT64_MAX);
    return number == INT64_MAX ? json_object_get_uint64(seed.value) : (uint64_t)number;
}

static void read_sampling(Reader *r)
{
    sinew_request *asked = r->asked;
    read_within(take(r, "temperature"), &asked->temperature, 0, 2);
    read_within(take(r, "top_p"), &asked->top_p, 0, 1);
    read_within(take(r, "min_p"), &asked->min_p, 0, 1);
    read_within(take(r, "presence_penalty"), &asked->presence_penalty, -2, 2);
    read_within(take(r, "frequency_penalty"), &asked->frequency_penalty, -2, 2);
    read_within(take(r, "repetition_penalty"), &asked->repetition_penalty, 1e-3, 1e3);
    asked->seed = read_seed(take(r, "seed"), &r->request->client->server->settings);

    /* vLLM's clients write -1 for no limit. */
    Json top_k = take(r, "top_k");
    int64_t kept = json_integer(top_k, 0, -1, INT32_MAX);
    if (top_k.value)
        asked->top_k = kept > 0 ? (size_t)kept : 0;

    size_t older = (size_t)json_integer(take(r, "max_tokens"), 0, 1, INT64_MAX);
    size_t newer = (size_t)json_integer(take(r, "max_completion_tokens"), 0, 1, INT64_MAX);
    asked->max_tokens = older && newer ? smaller(older, newer) : larger(older, newer);
    if (!r->question->is_chat && asked->max_tokens == 0)
        asked->max_tokens = TEXT_TOKENS;
}

static void read_stops(Reader *r)
{
    Json stop = take(r, "stop");
    size_t count = is_list(stop) ? json_length(stop) : stop.value != NULL;
    if (count > MAX_STOP_TEXTS) {
        error_set(stop.error, SINEW_BAD_INPUT, "stop may have at most %d texts", MAX_STOP_TEXTS);
        return;
    }

    const char **texts = request_allocate(r->request, count, sizeof *texts);
    for (size_t i = 0; texts && i < count; i++) {
        texts[i] = json_text(is_list(stop) ? json_item(stop, i) : stop, "");
        if (!texts[i][0] || strlen(texts[i]) > MAX_STOP_BYTES)
            error_set(stop.error, SINEW_BAD_INPUT, "each stop text must have from 1 to %d bytes",
                      MAX_STOP_BYTES);
    }
    r->asked->stop_texts = texts;
    r->asked->stop_text_count = count;
}

static void read_logprobs(Reader *r)
{
    Question *question = r->question;
    Json top = take(r, "logprobs");
    question->has_logprobs = question->is_chat ? json_flag(top, false) : top.value != NULL;
    if (question->is_chat)
        top = take(r, "top_logprobs");

    question->top_logprobs = (size_t)json_integer(top, 0, 0, MAX_TOP_LOGPROBS);
    if (question->top_logprobs > 0 && !question->has_logprobs)
        json_refuse(top, SINEW_BAD_INPUT, "that needs logprobs to be true");
}

/* The lengths keep one name from running into the next. */
static void read_cache_key(Reader *r)
{
    static const char *const names[] = {"prompt_cache_key", "user", "safety_identifier"};
    const char *key = r->request->client->host;
    for (size_t i = 0; key && i < COUNT_OF(names); i++) {
        const char *name = json_text(take(r, names[i]), "");
        key =
            region_format(&r->request->region, r->root.error, "%s %zu %s", key, strlen(name), name);
    }
    r->question->cache_key = key;
}

static void read_tools(Reader *r)
{
    Json tools = take(r, "tools");
    for (size_t i = 0; i < json_length(tools); i++) {
        Json tool = json_item(tools, i);
        allow_only(json_field(tool, "type"), "\"function\"", "a tool must be a function");
        allow_only(json_field(json_required(tool, "function"), "strict"), "false",
                   "sinew cannot hold a model to a schema");
    }
    r->asked->tools = spelling_of(tools);

    Json choice = take(r, "tool_choice");
    if (is_text(choice, "none"))
        r->asked->tools = NULL;
    else
        allow_only(choice, "\"auto\"", "sinew cannot make a model call; use \"auto\" or \"none\"");
    r->question->stops_at_call = !json_flag(take(r, "parallel_tool_calls"), true);
}

static void read_thinking(Reader *r)
{
    /* As `thinking`, a switch that the template lacks is refused instead of being lost. */
    Json variables = take(r, "chat_template_kwargs");
    Json enabled = json_field(variables, "enable_thinking");
    r->asked->template_variables = spelling_of(variables);
    if (enabled.value)
        r->asked->thinking = json_flag(enabled, false) ? SINEW_THINKING_ON : SINEW_THINKING_OFF;

    Json effort = take(r, "reasoning_effort");
    if (!is_text(effort, "none"))
        allow_only(effort, "\"medium\"",
                   "a model has only its own effort, \"medium\", or \"none\"");
    else if (r->asked->thinking == SINEW_THINKING_ON)
        json_refuse(effort, SINEW_BAD_INPUT, "enable_thinking is true");
    else
        r->asked->thinking = SINEW_THINKING_OFF;
}

/* A text or a list of ids, either of which may stand alone in a list. */
static void read_prompt(Reader *r)
{
    take(r, "prompt");
    Json prompt = json_required(r->root, "prompt");
    if (is_list(prompt) && !json_object_is_type(json_item(prompt, 0).value, json_type_int)) {
        if (json_length(prompt) != 1)
            json_refuse(prompt, SINEW_UNSUPPORTED, "sinew takes one prompt at a time");
        prompt = json_item(prompt, 0);
    }
    if (!is_list(prompt)) {
        r->asked->text = json_text(prompt, NULL);
        return;
    }

    size_t count = json_length(prompt);
    int32_t *tokens = request_allocate(r->request, count, sizeof *tokens);
    for (size_t i = 0; tokens && i < count; i++)
        tokens[i] = (int32_t)json_integer(json_item(prompt, i), -1, 0, INT32_MAX);
    r->asked->tokens = tokens;
    r->asked->token_count = count;
}

static void refuse_unknown(Reader *r)
{
    for (JsonCursor c = json_fields(r->root); !failed(r->root.error) && json_next(&c);) {
        r->question->blamed = c.field.key;
        if (c.field.value && !is_listed(r->known, c.field.key))
            json_refuse(c.field, SINEW_UNSUPPORTED, "sinew has no such parameter at this path");
    }
}

static size_t bytes_of(const char *text)
{
    return text ? strlen(text) : 0;
}

/* A prompt is tokenized whole, on the engine's thread, before its length is known. */
static void check_bytes(const sinew_request *asked, Error *error)
{
    size_t bytes =
        bytes_of(asked->text) + bytes_of(asked->tools) + bytes_of(asked->template_variables);
    for (size_t i = 0; i < asked->message_count; i++) {
        const sinew_message *message = &asked->messages[i];
        bytes += bytes_of(message->text) + bytes_of(message->reasoning);
        bytes += bytes_of(message->tool_call_id);
        for (size_t part = 0; part < message->part_count; part++)
            bytes += bytes_of(message->parts[part].text);
        for (size_t call = 0; call < message->tool_call_count; call++) {
            sinew_tool_call made = message->tool_calls[call];
            bytes += bytes_of(made.id) + bytes_of(made.name) + bytes_of(made.arguments);
        }
    }

    if (bytes > MAX_PROMPT_BYTES)
        error_set(error, SINEW_BAD_INPUT, "the prompt has %zu bytes of text, but the limit is %d",
                  bytes, MAX_PROMPT_BYTES);
}

bool read_question(Request *request, Json root, Question *question)
{
    const Server *server = request->client->server;
    Reader r = {request, root, question, .asked = &question->asked};
    question->asked = unsettled_request();
    question->asked.max_picture_tokens = server->settings.max_picture_tokens;

    read_defaults_only(&r);
    read_sampling(&r);
    read_stops(&r);
    read_logprobs(&r);
    read_cache_key(&r);
    question->streams = json_flag(take(&r, "stream"), false);
    question->streams_usage =
        json_flag(json_field(take(&r, "stream_options"), "include_usage"), false);
    if (question->is_chat) {
        read_tools(&r);
        read_thinking(&r);
        read_messages(request, take(&r, "messages"), r.asked);
    } else {
        read_prompt(&r);
    }

    if (!failed(root.error))
        check_bytes(r.asked, root.error);
    refuse_unknown(&r);
    if (failed(root.error))
        return false;

    question->blamed = NULL;
    settle_sampling(r.asked, server->info->language);
    return true;
}
