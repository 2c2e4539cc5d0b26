/* Chat templates: the part of Jinja that docs/templates.md lists, rendered as transformers does. */
#ifndef SINEW_TEMPLATE_TEMPLATE_H
#define SINEW_TEMPLATE_TEMPLATE_H

#include <time.h>

#include "format/json.h"

/* Immutable, so renders may run on many threads at once. */
typedef struct Template Template;

/* `name` is for messages. Both it and the source are copied. */
Template *template_parse(const char *source, size_t length, const char *name, Error *error);
void template_free(Template *template);

/* Either object may be NULL. Where both have a variable, the trusted one is used. */
typedef struct {
    json_object *trusted; /* variables such as bos_token and add_generation_prompt */
    json_object *typed;   /* variables whose strings came from the user: messages, tools */
    time_t now;           /* for strftime_now, in local time */
    size_t max_steps;     /* 0 for as many as the input earns */
} TemplateInput;

/* A byte is flagged if it came from a string or key of `typed`. The "role" of each item of
 * `messages` is not, as templates build special tokens from it: the caller must check roles. */
typedef struct {
    char *text;        /* ends in a zero */
    uint8_t *is_typed; /* one flag for each byte */
    size_t length;
} Rendering;

/* After a failure the rendering is empty. raise_exception gives SINEW_BAD_INPUT, with the
 * template's own message. */
bool template_render(const Template *template, const TemplateInput *input, Rendering *rendering,
                     Error *error);
void rendering_free(Rendering *rendering);

#endif
