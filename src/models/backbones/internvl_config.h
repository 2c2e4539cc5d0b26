/* The settings of an InternVL model in transformers' layout or in OpenGVLab's own. Errors latch. */
#ifndef SINEW_MODELS_BACKBONES_INTERNVL_CONFIG_H
#define SINEW_MODELS_BACKBONES_INTERNVL_CONFIG_H

#include "models/languages/llama/config.h"
#include "nn/vit.h"

typedef struct {
    VitConfig tower;
    size_t view_side;   /* in pixels */
    size_t read_layers; /* the first of the tower's, whose result goes on */
    bool has_positions, ends_with_norm;

    size_t shuffle_factor, view_tokens;
    MapOp projector_activation;

    LlamaConfig text;
    int32_t picture_token;
} InternVlConfig;

/* One number, or a height and a width that are equal. */
size_t read_square_side(Json sides, size_t fallback);

InternVlConfig read_internvl_config(Graph *graph, Json root);

/* OpenGVLab's, which does not give the picture token. */
bool is_internvl_chat(Json root);
InternVlConfig read_internvl_chat_config(Graph *graph, Json root);

#endif
