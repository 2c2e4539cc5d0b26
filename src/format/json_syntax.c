#include "format/json_syntax.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/plain_locale.h"
#include "base/strings.h"
#include "format/json_tokens.h"
#include "format/json_write.h"
#include "format/limits.h"

enum {
    FIRST_LIST_ROOM = 3 /* json-c keeps a place spare, and a tokenizer has many pairs */
};

static bool count_value(JsonReader *reader, size_t depth, bool is_object)
{
    const char *file = reader->file;
    Error *error = reader->error;
    reader->value_count++;
    reader->object_count += is_object;
    return check_limit(file, depth + 1, MAX_JSON_DEPTH, "levels of nesting in its JSON", error) &&
           check_limit(file, reader->value_count, MAX_JSON_VALUES, "values in its JSON", error) &&
           check_limit(file, reader->object_count, MAX_JSON_OBJECTS, "objects in its JSON", error);
}

/* With its colon. Release it with free(). */
static char *read_key(JsonReader *reader)
{
    char quote = json_peek(reader);
    bool is_read = quote == '"' || quote == '\'' ? json_read_string(reader)
                                                 : json_expected(reader, "a key in quotes");
    if (!is_read || (json_skip_blanks(reader) != ':' && !json_expected(reader, "a colon")))
        return NULL;

    reader->at++;
    char *key = strdup(reader->token);
    if (!key)
        json_lacks_memory(reader);
    return key;
}

/* NOLINTBEGIN(misc-no-recursion): at most MAX_JSON_DEPTH deep */
static bool read_value(JsonReader *reader, size_t depth, json_object **value);

static bool read_member(JsonReader *reader, size_t depth, json_object *parent, bool is_keyed)
{
    char *key = is_keyed ? read_key(reader) : NULL;
    json_object *value = NULL;
    if ((key || !is_keyed) && read_value(reader, depth, &value))
        return json_attach(parent, key, value) || json_lacks_memory(reader);

    free(key);
    json_object_put(value);
    return false;
}

static bool read_members(JsonReader *reader, size_t depth, json_object *parent, bool is_keyed)
{
    char closing = is_keyed ? '}' : ']';
    while (json_skip_blanks(reader) != closing) {
        if (!read_member(reader, depth, parent, is_keyed))
            return false;

        char next = json_skip_blanks(reader);
        if (next != ',' && next != closing)
            return json_expected(reader, is_keyed ? "a comma or }" : "a comma or ]");
        reader->at += next == ',';
    }

    reader->at++;
    return true;
}

/* After a failure, `*value` may hold a part that the caller must release. */
static bool read_value(JsonReader *reader, size_t depth, json_object **value)
{
    char first = json_skip_blanks(reader);
    bool is_keyed = first == '{';
    if (!count_value(reader, depth, is_keyed))
        return false;
    if (!is_keyed && first != '[')
        return json_read_scalar(reader, value);

    reader->at++;
    *value = is_keyed ? json_object_new_object() : json_object_new_array_ext(FIRST_LIST_ROOM);
    return *value ? read_members(reader, depth + 1, *value, is_keyed) : json_lacks_memory(reader);
}
/* NOLINTEND(misc-no-recursion) */

static bool read_whole(JsonReader *reader, json_object **value)
{
    if (!read_value(reader, 0, value))
        return false;

    json_skip_blanks(reader);
    return reader->at == reader->end || json_expected(reader, "nothing more");
}

bool json_parse_value(const char *text, size_t length, const char *file, json_object **value,
                      Error *error)
{
    *value = NULL;
    if (!check_limit(file, length, INT_MAX, "bytes of JSON", error))
        return false;

    if (length >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0))
        return fail(error, SINEW_BAD_FILE,
                    "%s is UTF-16 text, as Windows PowerShell writes it; save it as UTF-8", file);

    const char *first = text + byte_order_mark_size(text, length);
    JsonReader reader = {text, first, text + length, .file = file, .error = error};
    locale_t own = enter_plain_locale(error);
    bool is_read = own && read_whole(&reader, value);
    leave_plain_locale(own);
    free(reader.token);

    if (!is_read) {
        json_object_put(*value);
        *value = NULL;
    }
    return is_read;
}
