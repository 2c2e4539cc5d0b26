/* The settings of Qwen3.5's decoder, from a config.json or a GGUF file. Errors latch. */
#ifndef SINEW_MODELS_LANGUAGES_QWEN35_CONFIG_H
#define SINEW_MODELS_LANGUAGES_QWEN35_CONFIG_H

#include "models/languages/llama/llama.h"

enum {
    QWEN35_ATTENTION_INTERVAL = 4 /* in layers, unless a file says otherwise */
};

extern const Family QWEN35_FAMILY;

typedef struct {
    LlamaConfig text;
    bool is_delta[MAX_LAYERS];
    DeltaHeads delta;
    size_t taps;       /* of a delta layer's convolution */
    bool stores_rates; /* A_log holds -exp(A_log) */
} Qwen35Config;

Qwen35Config read_qwen35_config(Graph *graph, Json config);

/* This also makes the graph look tensors up by their GGUF names. */
Qwen35Config read_qwen35_gguf(const LanguageSource *source);

/* For both readers: refuses the field that counts the key heads, unless they fit the rest. */
void check_delta_heads(DeltaHeads heads, Json key_heads);

#endif
