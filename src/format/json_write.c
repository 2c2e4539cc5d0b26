#include "format/json_write.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/plain_locale.h"

static void lack_memory(const char *file, Error *error)
{
    error_set(error, SINEW_OUT_OF_MEMORY, "out of memory for %s", file && *file ? file : "JSON");
}

/* json-c loses its own copy of a key if the table cannot grow. So it borrows ours, and is given it
 * once the entry exists. */
static bool attach_field(json_object *object, char *key, json_object *value)
{
    struct lh_table *table = json_object_get_object(object);
    int count = lh_table_length(table);
    bool is_set = json_object_object_add_ex(object, key, value, JSON_C_OBJECT_KEY_IS_CONSTANT) == 0;
    if (lh_table_length(table) > count)
        table->tail->k_is_constant = false;
    else
        free(key);
    return is_set;
}

bool json_attach(json_object *parent, char *key, json_object *value)
{
    bool is_attached =
        key ? attach_field(parent, key, value) : json_object_array_add(parent, value) == 0;
    if (!is_attached)
        json_object_put(value);
    return is_attached;
}

/* It takes over the value. */
static bool place(Json parent, const char *key, json_object *value)
{
    bool fits = json_object_is_type(parent.value, key ? json_type_object : json_type_array);
    if (parent.value && !fits)
        json_refuse(parent, SINEW_BAD_FILE, key ? "it must be an object" : "it must be a list");

    char *own_key = fits && key ? strdup(key) : NULL;
    bool is_ready = fits && (own_key || !key);
    if (!is_ready)
        json_object_put(value);

    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): the table takes the key over */
    bool is_placed = is_ready && json_attach(parent.value, own_key, value);
    if (fits && !is_placed)
        lack_memory(parent.file, parent.error);
    return is_placed;
}

Json json_add(Json parent, const char *key, json_object *made)
{
    if (!made)
        lack_memory(parent.file, parent.error);

    bool is_placed = made && place(parent, key, made);
    return (Json){is_placed ? made : NULL, parent.file, key ? key : parent.key, parent.error};
}

void json_set(Json parent, const char *key, Json value)
{
    place(parent, key, json_object_get(value.value));
}

Json json_format_list(const char *file, Error *error, const char *format, va_list arguments)
{
    char *text = NULL;
    locale_t own = enter_plain_locale(error);
    int length = own ? vasprintf(&text, format, arguments) : -1;
    leave_plain_locale(own);
    if (length < 0) {
        lack_memory(file, error);
        return (Json){NULL, file, "the top level", error};
    }

    Json root = json_parse(text, (size_t)length, file, error);
    free(text);
    return root;
}

Json json_format(const char *file, Error *error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Json root = json_format_list(file, error, format, arguments);
    va_end(arguments);
    return root;
}

void json_set_fields(Json object, const char *format, ...)
{
    if (!object.value)
        return;

    va_list arguments;
    va_start(arguments, format);
    Json fields = json_format_list(object.file, object.error, format, arguments);
    va_end(arguments);

    for (JsonCursor c = json_fields(fields); json_next(&c);)
        json_set(object, c.field.key, c.field);
    json_close(fields);
}

const char *json_spelling(Json json)
{
    /* Only errno tells that json-c left out a part for which it had no room. */
    int flags = JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE;
    errno = 0;
    const char *text = json_object_to_json_string_ext(json.value, flags);
    if (text && errno != ENOMEM)
        return text;

    lack_memory(json.file, json.error);
    return NULL;
}
