#ifndef SINEW_MODELS_LANGUAGES_SMOLVLM_SMOLVLM_H
#define SINEW_MODELS_LANGUAGES_SMOLVLM_SMOLVLM_H

#include "image/tiles.h"
#include "models/language.h"
#include "models/shared/image_processor.h"
#include "nn/vit.h"

#define AROUND_VIEW_TOKEN "<fake_token_around_image>"

/* The tower and its processor, from a folder or from an mmproj file. */
typedef struct {
    VitConfig tower;
    size_t shuffle_factor;
    TileConfig tiles;
    PixelScaling scaling;
} SmolVisionConfig;

/* These two latch their errors. The second makes the graph look tensors up by their GGUF names. */
SmolVisionConfig read_smolvlm_processor(const LanguageSource *source);
SmolVisionConfig read_smolvlm_mmproj(const LanguageSource *source);

LanguageBuilder build_smolvlm;
MmprojBuilder build_smolvlm_mmproj;

#endif
