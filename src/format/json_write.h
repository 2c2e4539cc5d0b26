/* Building and printing JSON. Use these in place of json-c's own, which leak or cut their text when
 * memory runs out. A parent without a value, as after an earlier error, is left alone. */
#ifndef SINEW_FORMAT_JSON_WRITE_H
#define SINEW_FORMAT_JSON_WRITE_H

#include <stdarg.h>

#include "format/json.h"

/* Takes over what a json_object_new_*() returned, which is NULL for want of memory. It becomes the
 * field `key` or, without a key, the list's last item. Returns it, or no value after an error. */
Json json_add(Json parent, const char *key, json_object *made);

/* Likewise, but shares a value of another tree, which may be null. */
void json_set(Json parent, const char *key, Json value);

/* Sets each field of the object that the format spells, such as "{'width': %zu}". */
PRINTF_LIKE(2) void json_set_fields(Json object, const char *format, ...);

/* The object that the format spells. Release it with json_close. */
PRINTF_LIKE(3) Json json_format(const char *file, Error *error, const char *format, ...);
Json json_format_list(const char *file, Error *error, const char *format, va_list arguments);

/* For a reader that reports its own failures. It takes over a value that may be null, and a key
 * from malloc() or NULL, and releases both if there is no memory. */
bool json_attach(json_object *parent, char *key, json_object *value);

/* Without spaces. It lasts until the value is released or spelled again. NULL after an error. */
const char *json_spelling(Json json);

#endif
