/* The weights of .onnx files, under the names of the checkpoint that they were exported from. */
#ifndef SINEW_FORMAT_ONNX_H
#define SINEW_FORMAT_ONNX_H

#include "format/onnx_data.h"

/* What the graph does with a tensor, which tells what an exporter has done to it. */
typedef enum {
    ONNX_OTHER,
    ONNX_PRODUCT, /* a projection's weight, with a row for each output whatever its file has */
    ONNX_FACTOR,  /* it multiplies as it is */
    ONNX_ROTARY   /* a decoder's frequencies, or a table of its cosines or sines */
} OnnxRole;

typedef struct {
    Tensor tensor;
    OnnxRole role;
} OnnxWeight;

/* A zeroed one is empty. The same weight may be there several times. */
typedef struct {
    OnnxData data;
    OnnxWeight *weights;
    size_t count, capacity;
    size_t values; /* of the files' tensors, once for each use */
} Onnx;

/* Adds every tensor of floats or of codes, or refuses the file. Other integers only steer the
 * graph, and so do single floats without a name. Close the weights even after an error. */
bool onnx_add_file(Onnx *onnx, const char *path, bool is_decoder, Error *error);

/* It copies the name and the matrix. The result lasts until the next is added, or is NULL. */
OnnxWeight *onnx_add_matrix(Onnx *onnx, const char *name, Matrix matrix, Shape shape, Error *error);

void onnx_close(Onnx *onnx);

#endif
