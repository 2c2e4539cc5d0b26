/* Fills a stage's inputs on the host. Errors latch in the runner's. */
#ifndef SINEW_MODELS_SHARED_SLOTS_H
#define SINEW_MODELS_SHARED_SLOTS_H

#include "image/resize.h"
#include "nn/positions.h"
#include "runtime/runner.h"

void fill_tokens(Runner *runner, Slot slot, const int32_t *tokens, size_t count);

/* The table that rope() takes, from the frequencies of a head that is as wide as the slot. */
void fill_rope_table(Runner *runner, Slot slot, Span positions, const float *frequencies);

/* Each position sees itself and all before it, and at least the first `open` keys. */
void fill_causal_ranges(Runner *runner, Slot slot, Span positions, size_t open);

/* All of the session's `host_bytes`, so an earlier easel's pictures are lost. */
Easel runner_easel(const Runner *runner);

/* Draws the picture into a slot of three channels. */
void fill_picture(Runner *runner, Slot slot, const Picture *picture, Layout layout);

/* Draws one square of a picture's grid of patches, as rows of three channels. */
void draw_patch(const Picture *picture, size_t side, Cell cell, float *pixels);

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
