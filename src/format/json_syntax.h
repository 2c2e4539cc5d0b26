/* From text to json-c's trees. json-c's own parser crashes, drops fields and cuts strings when
 * memory runs out. Beyond the standard this takes what Python writes and what people type: NaN and
 * Infinity, words in any case, single quotes, comments, and a comma after the last item. */
#ifndef SINEW_FORMAT_JSON_SYNTAX_H
#define SINEW_FORMAT_JSON_SYNTAX_H

#include "format/json.h"

/* An object takes about 800 bytes and another value about 100, however few they take in the text.
 * Gemma's tokenizer has under 2 million values. */
enum {
    MAX_JSON_DEPTH = 64,
    MAX_JSON_VALUES = 1 << 23,
    MAX_JSON_OBJECTS = 1 << 18
};

/* The text holds one value of any kind. `*value` is NULL for a null, and after a failure. Integers
 * stop at the ends of 64 bits, and a key at its first zero byte. */
bool json_parse_value(const char *text, size_t length, const char *file, json_object **value,
                      Error *error);

/* A fraction as its text had it. NULL for any other value, and for one that was not parsed. */
static inline const char *json_fraction_text(Json json)
{
    bool is_fraction = json_object_is_type(json.value, json_type_double);
    return is_fraction ? json_object_get_userdata(json.value) : NULL;
}

#endif
