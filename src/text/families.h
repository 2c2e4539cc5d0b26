/* A GGUF file records only a name for the way that its text is split. This is what the
 * tokenizer.json behind each name holds. */
#ifndef SINEW_TEXT_FAMILIES_H
#define SINEW_TEXT_FAMILIES_H

#include "format/json.h"

typedef struct {
    const char *names;       /* between spaces */
    const char *patterns[2]; /* each cuts out its matches; the second may be NULL */
    bool composes;           /* NFC */
    bool ignore_merges;
    bool adds_start; /* where the file does not say */
} Family;

/* NULL for an unknown name. */
const Family *family_named(const char *name);

/* From tokenizer.ggml.pre. NULL after an error. */
const Family *family_find(Json name);

#endif
