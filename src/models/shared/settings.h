/* Reads the kinds of setting that many configs have. Errors latch, and give the fallback. */
#ifndef SINEW_MODELS_SHARED_SETTINGS_H
#define SINEW_MODELS_SHARED_SETTINGS_H

#include "format/json.h"
#include "image/resize.h"
#include "nn/resnet.h"

enum {
    MAX_LAYERS = 256,
    MAX_HEAD_SIZE = 2048 /* tables are filled for it before any tensor can confirm it */
};

/* ---- Choices ---- */

/* An absent text reads as "". */
bool reads_as(Json text, const char *expected);

/* The place of the option's text among the names, which NULL ends. The first is the default. */
size_t read_choice(Json option, const char *const *names, const char *reason);

/* For an option of which sinew has only the default. */
void require_flag(Json flag, bool only, const char *reason);
void require_text(Json text, const char *only, const char *reason);

/* Refuses any other key. NULL ends them. */
void require_known(Json object, const char *const *keys, const char *reason);

Listing list_keys(Json object);

/* By the names that transformers and LeRobot give them. */
MapOp read_activation(Json name, MapOp fallback);

ResnetConfig read_resnet(Json name);

/* ---- Numbers ---- */

/* From 1 to `most`, and from 0 to MAX_LAYERS. */
size_t read_count(Json count, size_t fallback, size_t most);
size_t read_layer_count(Json count, size_t fallback);

/* The fallback may follow from other sizes, so it is checked too. */
size_t read_head_size(Json size, size_t fallback);

/* The width to which a feature of `real_size` values is padded. */
size_t read_padded_width(Json width, size_t fallback, size_t real_size);

/* Finite as a float: any, at least 0, or above it. */
float read_float(Json number, float fallback);
float read_unsigned(Json number, float fallback);
float read_positive(Json number, float fallback);

/* The first so many items, which must be finite. */
void read_floats(Json list, size_t count, float *values);

/* A height and a width, each from 1 to `most`. Zeros if the pair is absent. */
Grid read_sides(Json pair, size_t most);
Extent read_extent(Json pair, size_t most);

#endif
