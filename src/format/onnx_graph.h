/* The nodes and constants of an .onnx file and of its subgraphs. Nothing here runs them. */
#ifndef SINEW_FORMAT_ONNX_GRAPH_H
#define SINEW_FORMAT_ONNX_GRAPH_H

#include "base/file.h"
#include "base/memory.h"
#include "base/tensor.h"
#include "format/protobuf.h"

/* Those of ONNX's numbers for element types that matter here. */
typedef enum {
    ONNX_FLOAT = 1,
    ONNX_UINT8 = 2,
    ONNX_INT8 = 3,
    ONNX_FLOAT16 = 10,
    ONNX_DOUBLE = 11,
    ONNX_BFLOAT16 = 16,
    ONNX_UINT4 = 21,
    ONNX_INT4 = 22
} OnnxType;

/* An initialiser, or the value of a Constant node. */
typedef struct {
    const char *name;
    size_t subgraph;
    uint64_t type;
    Shape shape;

    ProtobufBytes raw;     /* its bytes, if the file has them as they are in memory */
    ProtobufBytes numbers; /* or else one varying number for each byte or half */
    const char *location;  /* or else another file, by its path from this one's folder */
    size_t offset, length; /* there; a length of SIZE_MAX is not given */

    /* For the reader's use. */
    const uint8_t *bytes;
    bool is_read;
    size_t columns;
} OnnxConstant;

typedef struct {
    const char *name, *op, *domain, *output; /* none is NULL */
    const char **inputs;
    size_t input_count, subgraph;
    ProtobufBytes message;
    bool swaps_axes; /* a Transpose that moves the first axis */
} OnnxNode;

/* The first is the main graph. */
typedef struct {
    ProtobufBytes message;
    size_t parent, depth;
} OnnxSubgraph;

typedef struct {
    const char *path;
    Error *error;
    Region region;

    OnnxNode *nodes;
    OnnxConstant *constants;
    OnnxSubgraph *subgraphs;
    struct OnnxValue *values; /* see onnx_inputs.h */
    size_t node_count, constant_count, subgraph_count, value_count, input_count;
    size_t node_capacity, constant_capacity, subgraph_capacity;
} OnnxGraph;

/* It borrows all three. Free the graph even after an error. */
bool onnx_graph_read(OnnxGraph *graph, const MappedFile *file, const char *path, Error *error);
void onnx_graph_free(OnnxGraph *graph);

/* A whole number, or a float's bits. */
int64_t onnx_attribute(const OnnxNode *node, const char *name, int64_t fallback);

#endif
