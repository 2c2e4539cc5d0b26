/* How Gemma 4 sees. Errors latch. */
#ifndef SINEW_MODELS_LANGUAGES_GEMMA4_TOWER_H
#define SINEW_MODELS_LANGUAGES_GEMMA4_TOWER_H

#include "models/language.h"
#include "models/shared/image_processor.h"
#include "nn/decoder.h"

/* Of tokens for a picture. transformers allows these two, and 140, 280 and 560. */
enum {
    GEMMA4_LEAST_BUDGET = 70,
    GEMMA4_MOST_BUDGET = 1120
};

typedef struct {
    DecoderConfig block;
    size_t layers;
    size_t patch_size, pool_size; /* a token stands for a square of patches */
    size_t table_rows;            /* of the positions along each axis */
    float rope_base;
    bool clips, standardises;

    size_t budget;
    Filter filter;
    PixelScaling scaling;
} Gemma4Tower;

/* The second makes the graph look tensors up by their GGUF names. */
Gemma4Tower read_gemma4_tower(const LanguageSource *source);
Gemma4Tower read_gemma4_mmproj(const LanguageSource *source);

/* `width` is that of the decoder's embeddings. */
Vision build_gemma4_vision(const LanguageSource *source, const Gemma4Tower *tower, size_t width);

#endif
