/* The settings of Llama's family, from a config.json or a GGUF file. Errors latch. */
#ifndef SINEW_MODELS_LANGUAGES_LLAMA_CONFIG_H
#define SINEW_MODELS_LANGUAGES_LLAMA_CONFIG_H

#include "models/shared/settings.h"
#include "nn/decoder.h"
#include "nn/positions.h"

typedef struct {
    const char *name; /* as both formats spell it */
    bool always_biases_heads, may_bias_mlp, norms_heads;
    bool reads_layer_types; /* itself, as it has other layers than attention */
    Pairing gguf_pairing;   /* llama.cpp's converter reorders the heads of some */

    /* transformers' defaults, which a config may leave out. 0: it follows from the others. */
    size_t hidden, vocabulary, context_length, heads, key_heads, head_size;
    float rope_base;     /* 0: 10,000 */
    float rotated_share; /* of a head. 0: all of it, and a config may not say otherwise. */
} Family;

extern const Family LLAMA_FAMILY, QWEN2_FAMILY, QWEN3_FAMILY;

typedef struct {
    DecoderConfig block;
    size_t layers, vocabulary, context_length;
    bool may_tie_head;     /* to the embeddings, where the file holds only one of the two */
    bool has_dynamic_rope; /* which changes the frequencies only past the context's length */
    size_t rotated_size;   /* the channels of a head that turn, with a frequency for each two */
    float *frequencies;

    /* Qwen3-VL's: M-RoPE, and the first layers, to whose results a picture adds rows. */
    Sections sections;
    size_t deepstack_count;

    /* Nanbeige's: further passes through the layers, which the last norm may precede. */
    size_t repeats;
    bool norms_between_passes;
} LlamaConfig;

/* Only the block's sizes, which is all that a policy takes from its backbone. */
DecoderConfig read_decoder_config(Json config, const Family *family);

/* The object that holds the rotary settings, under either of its names. */
Json rope_settings(Json config);

/* From those of a tower whose patches turn with their line and their column. */
float read_axial_rope_base(Json tower, float usual);

/* Returns the size, and refuses the field that gave it unless the family can turn so much. */
size_t checked_rotated_size(Json field, size_t size, size_t head_size, const Family *family);

LlamaConfig read_llama_config(Graph *graph, Json config, const Family *family);

#endif
