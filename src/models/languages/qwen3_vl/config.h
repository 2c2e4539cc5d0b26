/* The settings of a Qwen3-VL. Errors latch. */
#ifndef SINEW_MODELS_LANGUAGES_QWEN3_VL_CONFIG_H
#define SINEW_MODELS_LANGUAGES_QWEN3_VL_CONFIG_H

#include "models/languages/llama/config.h"
#include "models/text_model.h"
#include "nn/vit.h"

#define QWEN_PICTURE_TOKEN "<|image_pad|>"
#define QWEN_TOWER_ROPE_BASE 10000
#define QWEN_TOWER_EPSILON 1e-6f

enum {
    MAX_PATCH_SIDE = 256,
    MAX_MERGE = 16
};

typedef struct {
    VitConfig vit;
    size_t merge;  /* patches along a token's side */
    size_t frames; /* that the patch kernel spans */
    size_t output_width;
    float rope_base;

    /* That has a patch kernel for each frame, and numbers a merger by the layer that it reads. */
    bool is_mmproj;

    /* Merger k reads what layer deepstack[k] gives. */
    size_t deepstack[MAX_DEEPSTACK];
    size_t deepstack_count;
} QwenTowerConfig;

typedef struct {
    QwenTowerConfig tower;
    LlamaConfig text;
    size_t trained_layers; /* of the text model, however many are kept */
    int32_t picture_token;
} QwenVlConfig;

QwenVlConfig read_qwen_vl_config(Graph *graph, Json root);
QwenTowerConfig read_qwen_tower(Json root, size_t text_width);

/* From a text model's mrope_section, if it has one. */
Sections read_sections(Json text, Sections usual);

/* Overwrites the frequencies for a head of this size with the scope's inv_freq, if the file has
 * it. A model may have been trained with a table that was rounded. */
void prefer_stored_frequencies(Scope s, size_t head_size, float *frequencies);

#endif
