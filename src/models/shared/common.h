/* What policies and language models both need. */
#ifndef SINEW_MODELS_SHARED_COMMON_H
#define SINEW_MODELS_SHARED_COMMON_H

#include "format/json.h"
#include "graph/scope.h"
#include "image/resize.h"
#include "nn/resnet.h"
#include "runtime/runner.h"
#include "text/tokenizer.h"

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

void fill_tokens(Runner *runner, Slot slot, const int32_t *tokens, size_t count);

/* Each position sees itself and all before it, and at least the first `open` keys. */
void fill_causal_ranges(Runner *runner, Slot slot, Span positions, size_t open);

/* All of the session's `host_bytes`, so an earlier easel's pictures are lost. */
Easel runner_easel(const Runner *runner);

/* Draws the picture into a slot of three channels. */
void fill_picture(Runner *runner, Slot slot, const Picture *picture, Layout layout);

/* A policy's frame once it is resized and cropped, and its place on the tower's canvas. */
typedef struct {
    Picture picture;
    Layout layout;
} CameraView;

static inline CameraView whole_view_of(Picture picture)
{
    return (CameraView){picture, layout_unchanged(&picture)};
}

#endif
