#include "format/json.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/file.h"
#include "format/json_syntax.h"
#include "format/json_write.h"

enum {
    MAX_DIMENSION = 1 << 24
};

Json json_parse(const char *text, size_t length, const char *file, Error *error)
{
    Json root = {.file = file, .key = "the top level", .error = error};
    if (json_parse_value(text, length, file, &root.value, error) &&
        !json_object_is_type(root.value, json_type_object)) {
        error_set(error, SINEW_BAD_FILE, "%s does not hold one JSON object", file);
        json_close(root);
        root.value = NULL;
    }
    return root;
}

Json json_open(const char *path, Error *error)
{
    MappedFile file;
    if (!file_map(&file, path, error))
        return (Json){.file = path, .key = "the top level", .error = error};

    Json root = json_parse((const char *)file.bytes, file.size, path, error);
    file_unmap(&file);
    return root;
}

Json json_open_if_present(const char *path, Error *error)
{
    return is_file(path) ? json_open(path, error) : (Json){NULL, path, "the file", error};
}

void json_close(Json root)
{
    json_object_put(root.value);
}

bool json_refuse(Json json, sinew_status status, const char *reason)
{
    const char *found = failed(json.error) ? NULL : json_spelling(json);
    return found && fail(json.error, status, "%s: %.200s is %.200s, but %s", json.file, json.key,
                         found, reason);
}

static bool holds(Json json, json_type type, const char *reason)
{
    if (!json.value)
        return false;
    return json_object_is_type(json.value, type) || json_refuse(json, SINEW_BAD_FILE, reason);
}

Json json_field(Json object, const char *key)
{
    Json field = {.file = object.file, .key = key, .error = object.error};
    if (holds(object, json_type_object, "it must be an object"))
        field.value = json_object_object_get(object.value, key);
    return field;
}

bool json_has(Json object, const char *key)
{
    return json_object_object_get_ex(object.value, key, NULL);
}

Json json_required(Json object, const char *key)
{
    Json field = json_field(object, key);
    if (!field.value)
        error_set(object.error, SINEW_BAD_FILE, "%s: %s has no \"%s\"", object.file, object.key,
                  key);
    return field;
}

size_t json_length(Json array)
{
    bool is_array = holds(array, json_type_array, "it must be a list");
    return is_array ? json_object_array_length(array.value) : 0;
}

Json json_item(Json array, size_t index)
{
    Json item = array;
    item.value = index < json_length(array) ? json_object_array_get_idx(array.value, index) : NULL;
    return item;
}

JsonCursor json_fields(Json object)
{
    JsonCursor cursor = {.field = object};
    if (holds(object, json_type_object, "it must be an object"))
        cursor.next = json_object_get_object(object.value)->head;
    return cursor;
}

bool json_next(JsonCursor *cursor)
{
    if (!cursor->next)
        return false;

    cursor->field.key = lh_entry_k(cursor->next);
    cursor->field.value = lh_entry_v(cursor->next);
    cursor->next = cursor->next->next;
    return true;
}

bool json_flag(Json json, bool fallback)
{
    bool is_bool = holds(json, json_type_boolean, "it must be true or false");
    return is_bool ? json_object_get_boolean(json.value) : fallback;
}

/* People and scripts write 16.0 or 1e3 for a count. */
static bool is_whole_fraction(Json json)
{
    const double most_exact = 0x1p53;
    if (!json_object_is_type(json.value, json_type_double))
        return false;

    double value = json_object_get_double(json.value);
    return fabs(value) <= most_exact && value == trunc(value);
}

int64_t json_integer(Json json, int64_t fallback, int64_t least, int64_t most)
{
    if (!is_whole_fraction(json) && !holds(json, json_type_int, "it must be a whole number"))
        return fallback;

    int64_t value = json_object_get_int64(json.value);
    if (value >= least && value <= most)
        return value;

    char reason[80];
    snprintf(reason, sizeof reason, "it must be from %" PRId64 " to %" PRId64, least, most);
    json_refuse(json, SINEW_BAD_FILE, reason);
    return fallback;
}

double json_number(Json json, double fallback)
{
    if (!json_object_is_type(json.value, json_type_int) &&
        !holds(json, json_type_double, "it must be a number"))
        return fallback;

    double value = json_object_get_double(json.value);
    if (isfinite(value))
        return value;

    json_refuse(json, SINEW_BAD_FILE, "it must be finite");
    return fallback;
}

const char *json_text(Json json, const char *fallback)
{
    bool is_text = holds(json, json_type_string, "it must be a string");
    return is_text ? json_object_get_string(json.value) : fallback;
}

size_t json_size(Json json, size_t fallback)
{
    return (size_t)json_integer(json, (int64_t)fallback, 1, MAX_DIMENSION);
}
