/* A GGUF file's metadata, by the short names under a prefix. Errors latch. */
#ifndef SINEW_MODELS_IMPORT_GGUF_KEYS_H
#define SINEW_MODELS_IMPORT_GGUF_KEYS_H

#include "format/json.h"

/* The keys that start with a prefix and a dot. */
typedef struct {
    Json settings;
    const char *prefix;
} GgufKeys;

/* What follows the prefix in a whole key, or NULL if it has another. */
const char *gguf_short_name(GgufKeys keys, const char *key);

Json gguf_key(GgufKeys keys, const char *name);
Json gguf_required(GgufKeys keys, const char *name);

/* From a key that has one value for all the layers, or a list of them. */
Json gguf_layer_key(GgufKeys keys, const char *name, size_t layer);

#endif
