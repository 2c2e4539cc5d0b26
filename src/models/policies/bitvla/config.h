/* BitVLA's settings, its prompt and vla.cpp's files of it. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_BITVLA_CONFIG_H
#define SINEW_MODELS_POLICIES_BITVLA_CONFIG_H

#include "models/backbones/files.h"
#include "models/policies/prismatic/prismatic.h"
#include "models/shared/image_processor.h"
#include "nn/decoder.h"
#include "nn/vit.h"

#define BITVLA_PICTURE_MARK "<|image_pad|>"
#define BITVLA_STATE_MARK "<proprio_pad>"

typedef struct {
    VitConfig tower;
    size_t tower_layers; /* that run */
    MapOp projector_activation;
    bool has_projector_bias;

    DecoderConfig block;
    size_t layers, vocabulary;
    double rope_base;
} BitVlaConfig;

BitVlaConfig read_bitvla_config(Json root);

/* It also sets the family's side and filter. */
PixelScaling read_bitvla_processor(const PolicySource *source, const VitConfig *tower,
                                   Prismatic *family);

typedef struct {
    int32_t picture, state, stop;
} BitVlaTokens;

BitVlaTokens find_bitvla_tokens(const PolicySource *source, size_t vocabulary);

/* What the tokenizer's chat template writes around a user's text. */
ChatTurn find_bitvla_turn(const PolicySource *source);

void import_bitvla_gguf(Import *import);

#endif
