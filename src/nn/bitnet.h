/* BitNet's linear layer, as the `project` of a vision transformer and of a decoder. */
#ifndef SINEW_NN_BITNET_H
#define SINEW_NN_BITNET_H

#include "graph/scope.h"

/* The tensor beside a weight that is stored rounded, which holds its step. */
#define BITNET_STEP "step"

/* With the names of transformers' SigLIP, and of its Llama. Only the first adds its bias. Each
 * taps its input unless an earlier projection has. */
Value bitnet_tower_linear(Scope s, Value x, size_t outputs);
Value bitnet_decoder_linear(Scope s, Value x, size_t outputs);

#endif
