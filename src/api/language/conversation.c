/* Hands messages to the chat template, with the variables that transformers gives it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "answer/toolset.h"
#include "api/language/chat.h"
#include "format/json_write.h"

/* The messages so far, as the template will see them. */
typedef struct {
    const Chat *chat;
    json_object *list;
    Error *error;

    /* The calls that results may answer now, and how many results have come. */
    json_object *open_calls;
    size_t result_count;

    size_t call_count;
    const char *last_called;
} History;

/* Takes the value over, as a field or, without a key, as an item. Returns it, or NULL. */
static json_object *attach(json_object *parent, const char *key, json_object *value, Error *error)
{
    return json_add((Json){parent, "the conversation", "a message", error}, key, value).value;
}

static void attach_text(json_object *parent, const char *key, const char *text, Error *error)
{
    attach(parent, key, json_object_new_string(text), error);
}

static void attach_part(json_object *list, sinew_part part, Error *error)
{
    json_object *item = attach(list, NULL, json_object_new_object(), error);
    attach_text(item, "type", part.picture ? "image" : "text", error);
    if (!part.picture)
        attach_text(item, "text", part.text, error);
}

static json_object *joined_text(const sinew_message *message, Error *error)
{
    const char *last = message->text ? message->text : "";
    size_t length = strlen(last);
    for (size_t i = 0; i < message->part_count; i++)
        length += strlen(message->parts[i].text);

    char *text = allocate(length + 1, 1, error);
    if (!text)
        return NULL;

    char *end = text;
    for (size_t i = 0; i < message->part_count; i++)
        end = stpcpy(end, message->parts[i].text);
    stpcpy(end, last);

    json_object *string = json_object_new_string(text);
    free(text);
    return string;
}

/* Even a template for pictures may print another role's list as Python does, or keep only its first
 * part, so there text is joined. */
static bool needs_list(const Chat *chat, const sinew_message *message)
{
    for (size_t i = 0; i < message->part_count; i++)
        if (message->parts[i].picture)
            return true;

    bool has_pieces = message->part_count + (message->text != NULL) > 1;
    return !chat->takes_strings ||
           (has_pieces && chat->takes_text_parts && strcmp(message->role, "user") == 0);
}

static void attach_content(const History *h, json_object *item, const sinew_message *message)
{
    if (!needs_list(h->chat, message)) {
        attach(item, "content", joined_text(message, h->error), h->error);
        return;
    }

    json_object *parts = attach(item, "content", json_object_new_array(), h->error);
    for (size_t i = 0; i < message->part_count; i++)
        attach_part(parts, message->parts[i], h->error);

    /* Templates test whether calls came with any content. */
    const char *text = message->text ? message->text : "";
    if (message->tool_call_count > 0 ? text[0] != '\0' : message->text || message->part_count == 0)
        attach_part(parts, (sinew_part){text, NULL}, h->error);
}

/* Templates find a result's call by its id, so each call gets one. */
static void attach_call(History *h, const sinew_tool_call *call, size_t number)
{
    Error *error = h->error;
    if (!call->name || !call->arguments) {
        error_set(error, SINEW_BAD_INPUT, "each call of message %zu needs a name and arguments",
                  number);
        return;
    }

    char id[32];
    snprintf(id, sizeof id, "call_%04zu", ++h->call_count);
    json_object *item = attach(h->open_calls, NULL, json_object_new_object(), error);
    attach_text(item, "id", call->id ? call->id : id, error);
    attach_text(item, "type", "function", error);

    char what[64];
    snprintf(what, sizeof what, "the text of a call's arguments in message %zu", number);
    json_object *function = attach(item, "function", json_object_new_object(), error);
    attach_text(function, "name", call->name, error);
    attach(function, "arguments", parse_given_json(call->arguments, JSON_OBJECT, what, error),
           error);
    h->last_called = call->name;
}

static void attach_answer(History *h, json_object *item, const sinew_message *message,
                          size_t number)
{
    size_t count = message->tool_call_count;
    if ((message->reasoning || count > 0) && strcmp(message->role, "assistant") != 0)
        error_set(h->error, SINEW_BAD_INPUT,
                  "message %zu has reasoning or calls, but only an assistant's may", number);
    if (count > MAX_CALLS || (count > 0 && !message->tool_calls))
        error_set(h->error, SINEW_BAD_INPUT,
                  "the calls of message %zu are NULL, or more than the limit of %d", number,
                  MAX_CALLS);

    if (message->reasoning) {
        attach_text(item, "reasoning_content", message->reasoning, h->error);
        attach_text(item, "thinking", message->reasoning, h->error);
    }

    h->open_calls = count ? attach(item, "tool_calls", json_object_new_array(), h->error) : NULL;
    h->result_count = 0;
    for (size_t i = 0; message->tool_calls && i < count && !failed(h->error); i++)
        attach_call(h, &message->tool_calls[i], number);
}

static const char *text_in(json_object *object, const char *key)
{
    return json_object_get_string(json_object_object_get(object, key));
}

static void attach_result(History *h, json_object *item, const char *id, size_t number)
{
    size_t count = h->open_calls ? json_object_array_length(h->open_calls) : 0;
    size_t place = id ? 0 : h->result_count;
    while (id && place < count &&
           strcmp(text_in(json_object_array_get_idx(h->open_calls, place), "id"), id) != 0)
        place++;
    h->result_count++;

    if (place >= count) {
        error_set(h->error, SINEW_BAD_INPUT,
                  "message %zu is a tool's result, but answers no call of the message before the "
                  "results",
                  number);
        return;
    }

    json_object *call = json_object_array_get_idx(h->open_calls, place);
    attach_text(item, "tool_call_id", text_in(call, "id"), h->error);
    attach_text(item, "name", text_in(json_object_object_get(call, "function"), "name"), h->error);
}

static void attach_message(History *h, const sinew_message *message, size_t number)
{
    json_object *item = attach(h->list, NULL, json_object_new_object(), h->error);
    attach_text(item, "role", message->role, h->error);
    attach_content(h, item, message);

    bool is_result = message->tool_call_id || strcmp(message->role, "tool") == 0;
    if (is_result && !message->reasoning && message->tool_call_count == 0)
        attach_result(h, item, message->tool_call_id, number);
    else
        attach_answer(h, item, message, number);
}

static json_object *typed_variables(Conversation conversation, const Toolset *tools, History *h)
{
    Error *error = h->error;
    json_object *typed =
        parse_given_json(conversation.variables ? conversation.variables : "{}", JSON_OBJECT,
                         "the text of the template's variables", error);
    if (json_object_object_get_ex(typed, "messages", NULL) ||
        json_object_object_get_ex(typed, "tools", NULL))
        error_set(error, SINEW_BAD_INPUT,
                  "the template's variables may not set `messages` or `tools`");

    if (tools->count > 0)
        attach(typed, "tools", json_object_get(tools->list), error);
    if (conversation.thinking != SINEW_THINKING_DEFAULT)
        attach(typed, "enable_thinking",
               json_object_new_boolean(conversation.thinking == SINEW_THINKING_ON), error);

    h->list = attach(typed, "messages", json_object_new_array(), error);
    for (size_t i = 0; i < conversation.count && !failed(error); i++)
        attach_message(h, &conversation.messages[i], i + 1);
    return typed;
}

/* Those that the caller does not set. */
static json_object *trusted_variables(const Chat *chat, bool opens_answer, json_object *typed,
                                      Error *error)
{
    static const char defaults[] = "{\"tools\": null, \"documents\": null}";
    json_object *trusted = json_parse(defaults, strlen(defaults), "the defaults", error).value;
    attach(trusted, "add_generation_prompt", json_object_new_boolean(opens_answer), error);
    for (size_t i = 0; i < chat->named_count; i++)
        attach_text(trusted, chat->named[i].name, chat->named[i].text, error);

    for (JsonCursor c = json_fields((Json){typed, "", "", error}); trusted && json_next(&c);)
        json_object_object_del(trusted, c.field.key);
    return trusted;
}

static bool check_shown(const char *text, const Toolset *tools, const History *h)
{
    /* Templates keep the order of the tools, so the text is read about once. */
    const char *last = text;
    for (size_t i = 0; i < tools->count; i++) {
        last = strstr(last, tools->tools[i].name);
        last = last ? last : strstr(text, tools->tools[i].name);
        if (!last)
            return fail(h->error, SINEW_UNSUPPORTED,
                        "this model's chat template ignores tools, so the model would not see "
                        "\"%s\"; offer none, or give another template with --chat-template",
                        tools->tools[i].name);
    }

    return !h->last_called || strstr(text, h->last_called) ||
           fail(h->error, SINEW_UNSUPPORTED,
                "this model's chat template ignores the calls of tools in a conversation");
}

bool render_conversation(const Chat *chat, Conversation conversation, Rendering *rendering,
                         Error *error)
{
    *rendering = (Rendering){0};
    if (!chat->template)
        return fail(error, chat->fault.status, "%s", chat->fault.message);

    Toolset tools;
    History history = {.chat = chat, .error = error};
    TemplateInput input = {.now = time(NULL)};
    if (toolset_open(&tools, conversation.tools, error))
        input.typed = typed_variables(conversation, &tools, &history);
    if (tools.count > 0 && failed(&chat->tool_fault))
        error_set(error, chat->tool_fault.status, "%s", chat->tool_fault.message);
    input.trusted = trusted_variables(chat, conversation.opens_answer, input.typed, error);

    const Template *template =
        tools.count > 0 && chat->tool_template ? chat->tool_template : chat->template;
    bool is_rendered = !failed(error) && template_render(template, &input, rendering, error) &&
                       check_shown(rendering->text, &tools, &history);
    json_object_put(input.typed);
    json_object_put(input.trusted);
    toolset_close(&tools);
    return is_rendered;
}
