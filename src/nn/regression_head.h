/* OpenVLA-OFT's way out of a language model, and its way in for the state. Hidden sizes and the
 * count of blocks come from the tensors. */
#ifndef SINEW_NN_REGRESSION_HEAD_H
#define SINEW_NN_REGRESSION_HEAD_H

#include "graph/scope.h"

/* A residual MLP. `x` has a row for each value of each action, and the result one for each action.
 * `s` holds fc1. */
Value regression_head(Scope s, Value x, size_t action_size);

/* Its first and last layers, for a head with other blocks between them. */
Value regression_entry(Scope s, Value x);
Value regression_exit(Scope s, Value x, size_t action_size);

/* A token of `width` from the normalised state. */
Value project_state(Scope s, Value state, size_t width);

#endif
