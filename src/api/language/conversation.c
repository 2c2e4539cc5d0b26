/* Hands messages to the chat template, with the variables that transformers gives it. */
#include <stdlib.h>
#include <string.h>

#include "api/language/chat.h"
#include "base/memory.h"

/* Takes the value over, as a field or, without a key, as an item. Returns it, or NULL. */
static json_object *attach(json_object *parent, const char *key, json_object *value, Error *error)
{
    if (parent && value &&
        (key ? json_object_object_add(parent, key, value) : json_object_array_add(parent, value)) ==
            0)
        return value;

    json_object_put(value);
    error_set(error, SINEW_OUT_OF_MEMORY, "out of memory for the conversation");
    return NULL;
}

static void attach_part(json_object *list, sinew_part part, Error *error)
{
    json_object *item = attach(list, NULL, json_object_new_object(), error);
    attach(item, "type", json_object_new_string(part.picture ? "image" : "text"), error);
    if (!part.picture)
        attach(item, "text", json_object_new_string(part.text), error);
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

static void attach_message(const Chat *chat, json_object *list, const sinew_message *message,
                           Error *error)
{
    json_object *item = attach(list, NULL, json_object_new_object(), error);
    attach(item, "role", json_object_new_string(message->role), error);
    if (!chat->takes_parts) {
        attach(item, "content", joined_text(message, error), error);
        return;
    }

    json_object *parts = attach(item, "content", json_object_new_array(), error);
    for (size_t i = 0; i < message->part_count; i++)
        attach_part(parts, message->parts[i], error);
    if (message->text || message->part_count == 0)
        attach_part(parts, (sinew_part){message->text ? message->text : "", NULL}, error);
}

static json_object *typed_variables(const Chat *chat, Conversation conversation, Error *error)
{
    Error parsing = {0};
    const char *text = conversation.variables ? conversation.variables : "{}";
    Json typed = json_parse(text, strlen(text), "the text of the template's variables", &parsing);
    if (failed(&parsing))
        error_set(error, parsing.status == SINEW_BAD_FILE ? SINEW_BAD_INPUT : parsing.status, "%s",
                  parsing.message);
    else if (json_has(typed, "messages"))
        error_set(error, SINEW_BAD_INPUT, "the template's variables may not set `messages`");

    json_object *list = attach(typed.value, "messages", json_object_new_array(), error);
    for (size_t i = 0; i < conversation.count && !failed(error); i++)
        attach_message(chat, list, &conversation.messages[i], error);
    return typed.value;
}

/* Those that the caller does not set. */
static json_object *trusted_variables(const Chat *chat, bool opens_answer, json_object *typed,
                                      Error *error)
{
    static const char defaults[] = "{\"tools\": null, \"documents\": null}";
    json_object *trusted = json_parse(defaults, strlen(defaults), "the defaults", error).value;
    attach(trusted, "add_generation_prompt", json_object_new_boolean(opens_answer), error);
    for (size_t i = 0; i < chat->named_count; i++)
        attach(trusted, chat->named[i].name, json_object_new_string(chat->named[i].text), error);

    for (JsonCursor c = json_fields((Json){typed, "", "", error}); trusted && json_next(&c);)
        json_object_object_del(trusted, c.field.key);
    return trusted;
}

bool render_conversation(const Chat *chat, Conversation conversation, Rendering *rendering,
                         Error *error)
{
    *rendering = (Rendering){0};
    if (!chat->template)
        return fail(error, chat->fault.status, "%s", chat->fault.message);

    TemplateInput input = {.typed = typed_variables(chat, conversation, error), .now = time(NULL)};
    input.trusted = trusted_variables(chat, conversation.opens_answer, input.typed, error);
    bool is_rendered = !failed(error) && template_render(chat->template, &input, rendering, error);
    json_object_put(input.typed);
    json_object_put(input.trusted);
    return is_rendered;
}
