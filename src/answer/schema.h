/* The kinds of value that a JSON schema allows. Schemas are read leniently, as the model sees them
 * whatever they hold. */
#ifndef SINEW_ANSWER_SCHEMA_H
#define SINEW_ANSWER_SCHEMA_H

#include "answer/value_reader.h"
#include "format/json.h"

enum {
    MAX_SCHEMA_STEPS = 1 << 22
};

/* Every JsonKind that the schema or one of its parts names, or all if they name none. References
 * start from `root`, and let a short text cost much, so `steps` counts each part, choice and byte
 * of a reference that is read. Past MAX_SCHEMA_STEPS the result means nothing. */
unsigned schema_kinds(json_object *schema, json_object *root, size_t *steps);

/* NULL unless `object` is one, and has such a field. */
json_object *field_of_type(json_object *object, const char *key, json_type type);

/* 0 for anything but a list. */
size_t list_length(json_object *list);

#endif
