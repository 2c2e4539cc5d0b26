/* The tools that a request offers, and what their schemas say of each argument's type. */
#ifndef SINEW_ANSWER_TOOLSET_H
#define SINEW_ANSWER_TOOLSET_H

#include "answer/value_reader.h"
#include "base/memory.h"
#include "format/json.h"

enum {
    MAX_TOOLS = 1024,
    MAX_CALLS = 1024 /* in one message */
};

typedef struct {
    const char *key;
    unsigned kinds; /* of JsonKind */
} ToolParameter;

typedef struct {
    const char *name;
    ToolParameter *parameters;
    size_t parameter_count;
    unsigned other_kinds; /* for a key that is not among them */
} Tool;

typedef struct {
    json_object *list; /* as it was given */
    Tool *tools;
    size_t count;
    size_t schema_steps;
    Region region;
} Toolset;

/* `text` may be NULL. Close the set even after an error. */
bool toolset_open(Toolset *set, const char *text, Error *error);
void toolset_close(Toolset *set);

/* NULL if there is none. */
const Tool *toolset_find(const Toolset *set, Text name);

unsigned parameter_kinds(const Tool *tool, Text key);

/* A caller's strict JSON, which must be a JSON_LIST or a JSON_OBJECT as `kind` says. `what` is for
 * messages. Release the result, which is NULL after an error, with json_object_put. */
json_object *parse_given_json(const char *text, JsonKind kind, const char *what, Error *error);

#endif
