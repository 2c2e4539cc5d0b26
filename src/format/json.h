/* JSON through json-c, with readers that latch an error naming the file and the field.
 * A field that is absent or null gives the fallback. */
#ifndef SINEW_FORMAT_JSON_H
#define SINEW_FORMAT_JSON_H

#include <json-c/json.h>

#include "base/error.h"

typedef struct {
    json_object *value; /* NULL if absent or null */
    const char *file;   /* borrowed */
    const char *key;
    Error *error;
} Json;

/* The top level must be an object. Release the result with json_close, even after an error. */
Json json_open(const char *path, Error *error);
Json json_open_if_present(const char *path, Error *error); /* or else it has no value */
Json json_parse(const char *text, size_t length, const char *file, Error *error);
void json_close(Json root);

Json json_field(Json object, const char *key);
Json json_required(Json object, const char *key);

/* Even as a null, which in a Python config differs from an absent key whose default is not None. */
bool json_has(Json object, const char *key);

size_t json_length(Json array);
Json json_item(Json array, size_t index);

/* Walks an object's fields in the file's order:
 *     for (JsonCursor c = json_fields(object); json_next(&c);) use(c.field); */
typedef struct {
    Json field;
    struct lh_entry *next;
} JsonCursor;

JsonCursor json_fields(Json object);
bool json_next(JsonCursor *cursor);

bool json_flag(Json json, bool fallback);
int64_t json_integer(Json json, int64_t fallback, int64_t least, int64_t most);
double json_number(Json json, double fallback); /* finite */
const char *json_text(Json json, const char *fallback);

/* A dimension from 1 to 2^24, so that a product of two cannot overflow. */
size_t json_size(Json json, size_t fallback);

/* Latches "<file>: <key> is <value>, but <reason>", and returns false. */
bool json_refuse(Json json, sinew_status status, const char *reason);

#endif
