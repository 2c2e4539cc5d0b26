/* The sizes of a SmolVLM: a vision tower, a pixel shuffle and a Llama decoder. */
#ifndef SINEW_MODELS_LANGUAGES_SMOLVLM_CONFIG_H
#define SINEW_MODELS_LANGUAGES_SMOLVLM_CONFIG_H

#include "format/json.h"
#include "nn/decoder.h"
#include "nn/vit.h"

typedef struct {
    VitConfig tower;
    size_t shuffle_factor;
    DecoderConfig text;
    size_t text_layers, vocabulary;
    bool ties_embeddings;
} SmolVlmConfig;

/* Errors latch. */
SmolVlmConfig read_smolvlm_config(Json root);

#endif
