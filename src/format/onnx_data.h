/* The files that hold ONNX's tensors, mapped. */
#ifndef SINEW_FORMAT_ONNX_DATA_H
#define SINEW_FORMAT_ONNX_DATA_H

#include "format/onnx_graph.h"

/* A zeroed one is empty. */
typedef struct {
    struct OnnxMapping *newest;
    size_t file_count, bytes; /* of all that are mapped */
    Region region;
} OnnxData;

/* Maps a file, or finds that it has. NULL after an error. */
const MappedFile *onnx_data_map(OnnxData *data, const char *path, Error *error);
void onnx_data_release_pages(const OnnxData *data);
void onnx_data_close(OnnxData *data);

/* ELEMENT_OTHER unless it is one of floats. */
ElementType onnx_real_type(const OnnxConstant *constant);

/* Of one element that is a float or a code, and 0 for any other. */
unsigned onnx_bits(const OnnxConstant *constant);

/* All the bytes that its shape needs, for as long as `data` is open. NULL after an error. */
const uint8_t *onnx_bytes(OnnxData *data, const OnnxGraph *graph, OnnxConstant *constant);

#endif
