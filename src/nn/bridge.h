/* VLA-Adapter's head. A chunk's rows start as a constant, and each block lets them attend at once
 * to themselves and to two sets of rows from one layer of a backbone:
 *
 *     keys = [K(x), K(adapter), tanh(gate) K(task)],  values = [V(x), V(adapter), V(task)]
 *     x = relu(linear(norm(x + O(attention(Q(x), keys, values)))))
 *
 * The Pro head has a K and a V for each set, and rotary positions that start again in each. */
#ifndef SINEW_NN_BRIDGE_H
#define SINEW_NN_BRIDGE_H

#include "graph/scope.h"

#define BRIDGE_EPSILON 1e-5f

typedef struct {
    size_t width, heads, action_size;
    size_t chunk_rows, adapter_rows, task_rows;
    double rope_base;
} BridgeConfig;

typedef struct {
    Scope scope;
    BridgeConfig config;
    size_t blocks;
    bool is_pro;
    Value rotations[2]; /* for the even channels, and for the odd */
    Value chunk;        /* after the blocks so far */
} Bridge;

/* The tensors tell which head it is, and how many blocks it has. */
Bridge bridge_begin(Scope s, BridgeConfig config);

void bridge_block(Bridge *bridge, size_t index, Value adapter, Value task);
Value bridge_actions(const Bridge *bridge);

#endif
