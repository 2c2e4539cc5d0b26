/* The settings of Gemma 4's decoder, from a config.json or a GGUF file. Errors latch. */
#ifndef SINEW_MODELS_LANGUAGES_GEMMA4_CONFIG_H
#define SINEW_MODELS_LANGUAGES_GEMMA4_CONFIG_H

#include "models/language.h"
#include "nn/decoder.h"

/* Each kind has its own heads, rotary table and visible keys. */
typedef enum {
    LAYER_LOCAL,
    LAYER_GLOBAL,
    LAYER_KINDS
} LayerKind;

typedef struct {
    LayerKind kind;
    size_t hidden;
} Gemma4Layer;

typedef struct {
    TextConfig text;
    DecoderConfig blocks[LAYER_KINDS]; /* but for `hidden` */
    Gemma4Layer layers[MAX_LAYERS];
    size_t layer_count;
    size_t caching_count; /* the first layers, which make keys and values */
    size_t input_size;    /* of each layer's own input; 0 if there are none */
    size_t input_vocabulary;
    float logit_cap; /* 0: none */
} Gemma4Config;

/* What the blocks of the decoder and of the tower have in common. */
extern const DecoderConfig GEMMA4_BLOCK;

/* That, with a config's sizes or else the usual ones. */
DecoderConfig read_gemma4_block(Json config, DecoderConfig usual);

/* Sets `caching_count`, once the layers have their kinds. */
void read_shared_layers(Gemma4Config *config, Json count);

void read_gemma4_config(Gemma4Config *config, Graph *graph, Json text);

/* This also makes the graph look tensors up by their GGUF names. */
void read_gemma4_gguf(Gemma4Config *config, const LanguageSource *source);

#endif
