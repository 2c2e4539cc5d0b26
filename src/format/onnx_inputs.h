/* From a node's inputs to the constants that they stand for. */
#ifndef SINEW_FORMAT_ONNX_INPUTS_H
#define SINEW_FORMAT_ONNX_INPUTS_H

#include "format/onnx_graph.h"

/* Makes the index of names that onnx_input needs. */
bool onnx_list_values(OnnxGraph *graph);

/* Whether the node only passes a value on: Identity, Cast, Transpose or Reshape. */
bool onnx_forwards(const OnnxNode *node);

/* An input that is a constant, or comes from one through such nodes. */
typedef struct {
    OnnxConstant *constant; /* NULL if it is absent or computed */
    const char *name;       /* an exporter gives equal tensors their own through Identity */
    bool is_given, is_transposed, is_reshaped;
} OnnxInput;

OnnxInput onnx_input(const OnnxGraph *graph, const OnnxNode *node, size_t index);

#endif
