/* What a file of weights or settings may ask of its reader. Each limit is far past any real file,
 * and bounds the time and memory that a hostile one can cost. docs/limits.md lists them. */
#ifndef SINEW_FORMAT_LIMITS_H
#define SINEW_FORMAT_LIMITS_H

#include "base/tensor.h"

enum {
    MAX_TENSORS = 1 << 16,
    MAX_TENSOR_SIDE = INT32_MAX,
    MAX_WEIGHT_FILES = 1 << 12,

    MAX_SAFETENSORS_HEADER_BYTES = 1 << 24,

    MAX_GGUF_HEADER_BYTES = 1 << 27, /* with the vocabulary */
    MAX_GGUF_KEYS = 1 << 16,
    MAX_GGUF_ITEMS = 1 << 20, /* in all of the lists that are settings */

    MAX_ONNX_ITEMS = 1 << 19,  /* nodes, constants or subgraphs */
    MAX_ONNX_INPUTS = 1 << 20, /* of all nodes */
    MAX_ONNX_NESTING = 16,
    MAX_ONNX_NAME_BYTES = 2000,

    MAX_ZIP_ENTRIES = 2 * MAX_TENSORS,
    MAX_TORCH_ITEMS = 1 << 20,
    MAX_TORCH_DICTIONARIES = 1 << 16,
    MAX_TORCH_NESTING = 48,
    MAX_TORCH_TEXT_BYTES = 1 << 26, /* in all, as a pickle can repeat one text for nothing */

    MAX_YAML_BYTES = 1 << 20,
    MAX_YAML_NESTING = 32
};

/* Latches "<path> has more than the limit of <limit> <what>" if it has. */
bool check_limit(const char *path, size_t count, size_t limit, const char *what, Error *error);

/* A tensor with a side of zero takes no room in its file, however long its other sides are. */
bool check_sides(const char *path, const char *tensor, Shape shape, Error *error);

#endif
