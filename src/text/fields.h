/* Shapes of JSON that recur in a tokenizer.json. */
#ifndef SINEW_TEXT_FIELDS_H
#define SINEW_TEXT_FIELDS_H

#include "format/json.h"
#include "text/text.h"

enum {
    MAX_STEPS = 16
};

typedef struct {
    Json items[MAX_STEPS];
    size_t count;
} Steps;

/* A stage's steps in order, with each Sequence replaced by those that it lists under `key`. */
Steps field_steps(Json stage, const char *key);

bool field_has_type(Json step, const char *type);

/* Latches that the step's type is not among the `supported` ones, and returns false. */
bool field_refuse_type(Json step, const char *supported);

/* A string that must be present and valid UTF-8. It lives in the tree, and is empty on error. */
Text field_text(Json json);

int32_t field_id(Json json);

/* Refuses any other string. */
void field_expect(Json json, const char *only);

/* Refuses a Replace step that does anything else. */
void field_expect_replacement(Json step, const char *before, const char *after);

/* Which pieces of a text get a mark before them, if they do not start with one. */
typedef enum {
    PREFIX_NEVER,
    PREFIX_AT_START,
    PREFIX_ALWAYS
} Prefixing;

/* Of a Metaspace step. */
Prefixing field_prefixing(Json step);

#endif
