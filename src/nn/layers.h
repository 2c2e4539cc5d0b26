/* PyTorch's basic modules, each reading its parameters from a scope. */
#ifndef SINEW_NN_LAYERS_H
#define SINEW_NN_LAYERS_H

#include "graph/scope.h"

Value linear(Scope s, Value x, size_t outputs);
Value linear_unbiased(Scope s, Value x, size_t outputs);
Value delicate_linear(Scope s, Value x, size_t outputs);
Value conv_unbiased(Scope s, Value x, size_t outputs, Window window);

typedef enum {
    QUERIES,
    KEYS,
    VALUES,
    HEAD_KINDS
} HeadKind;

/* One of three square projections that are stacked in the tensors of these names. */
Value stacked_linear(Scope s, const char *weight, const char *bias, HeadKind kind, Value x);

/* Adds the scope's "bias". */
Value biased(Scope s, Value x);

/* A linear layer's parameters, wherever they came from. */
typedef struct {
    Value weight, bias;
} Linear;

Linear linear_parameters(Scope s, size_t inputs, size_t outputs);
Value affine(Graph *g, Linear layer, Value x);

/* One of several layers in tensors of these names. `shape` is their count, inputs and outputs.
 * The others are never read. */
Linear chosen_parameters(Scope s, const char *weight, const char *bias, Shape shape, size_t index);

/* What slice_rows() does for a stored constant, for any value. */
Value take_rows(Graph *g, Value x, Span rows);

/* Of rows that each hold several rows of `width` channels, side by side. */
Value mean_of_parts(Graph *g, Value x, size_t width);

Value layer_norm(Scope s, Value x, float epsilon);
Value rms_norm(Scope s, Value x, float epsilon);

/* With no weight, over each run of `width` channels. */
Value plain_rms_norm(Graph *g, Value x, size_t width, float epsilon);

Value group_norm(Scope s, Value x, size_t groups, float epsilon);

/* With its running statistics, as at inference. */
Value batch_norm(Scope s, Value x, float epsilon);

#endif
