/* Reads the kinds of setting that many configs have. Errors latch, and give the fallback. */
#ifndef SINEW_MODELS_SHARED_SETTINGS_H
#define SINEW_MODELS_SHARED_SETTINGS_H

#include "format/json.h"
#include "image/resize.h"
#include "nn/resnet.h"

enum {
    MAX_LAYERS = 256
};

/* By the names that transformers and LeRobot give them. */
MapOp read_activation(Json name, MapOp fallback);

ResnetConfig read_resnet(Json name);
size_t read_layer_count(Json count, size_t fallback);

/* The width to which a feature of `real_size` values is padded. */
size_t read_padded_width(Json width, size_t fallback, size_t real_size);

/* Finite, and at least 0 or above it. */
float read_unsigned(Json number, float fallback);
float read_positive(Json number, float fallback);

/* A height and a width, each from 1 to `most`. Zeros if the pair is absent. */
Grid read_sides(Json pair, size_t most);

#endif
