/* An --embodiment that tells what a checkpoint does not record, such as "libero,chunk=8". */
#ifndef SINEW_MODELS_SHARED_EMBODIMENT_WORDS_H
#define SINEW_MODELS_SHARED_EMBODIMENT_WORDS_H

#include "models/policy.h"

typedef struct {
    const char *start;         /* such as "chunk=", or "" for a bare word */
    const char *const *values; /* which NULL ends. Without them, it is a count from 1 to `most` */
    size_t most;
    size_t *chosen; /* starts as 0, and becomes the count, or the value's place from 1 */
} EmbodimentWord;

/* Refuses an unknown word, or two that disagree, with `usage` as what the policy takes. */
void read_embodiment_words(const PolicySource *source, const EmbodimentWord *known, size_t count,
                           const char *usage);

#endif
