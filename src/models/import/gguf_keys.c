#include "models/import/gguf_keys.h"

#include <string.h>

const char *gguf_short_name(GgufKeys keys, const char *key)
{
    size_t length = strlen(keys.prefix);
    return strncmp(key, keys.prefix, length) == 0 && key[length] == '.' ? key + length + 1 : NULL;
}

/* It walks the fields so that messages get the file's own copy of the key. */
Json gguf_key(GgufKeys keys, const char *name)
{
    for (JsonCursor cursor = json_fields(keys.settings); json_next(&cursor);) {
        const char *found = gguf_short_name(keys, cursor.field.key);
        if (found && strcmp(found, name) == 0)
            return cursor.field;
    }
    return (Json){.file = keys.settings.file, .key = name, .error = keys.settings.error};
}

Json gguf_required(GgufKeys keys, const char *name)
{
    Json field = gguf_key(keys, name);
    if (!field.value)
        error_set(field.error, SINEW_BAD_FILE, "%s: %s.%s is missing", field.file, keys.prefix,
                  name);
    return field;
}

Json gguf_layer_key(GgufKeys keys, const char *name, size_t layer)
{
    Json field = gguf_key(keys, name);
    if (!json_object_is_type(field.value, json_type_array))
        return field;

    if (layer >= json_length(field))
        json_refuse(field, SINEW_BAD_FILE, "it must have a value for each layer");
    return json_item(field, layer);
}
