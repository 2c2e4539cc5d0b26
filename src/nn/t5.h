/* The encoder of T5 and of its version 1.1, under transformers' names.
 *
 *     x = x + attention(norm(x)), with scores q k + bias[head, bucket(key - query)]
 *     x = x + down(activation(up(norm(x)))) */
#ifndef SINEW_NN_T5_H
#define SINEW_NN_T5_H

#include "graph/scope.h"

typedef struct {
    size_t vocabulary, width, hidden, layers;
    size_t heads, head_size;
    size_t buckets, max_distance; /* at least 4, and above a quarter of that */
    float epsilon;
    MapOp activation;
    bool is_gated;
} T5Config;

/* `tokens` always has `length` rows. Each sees the keys in its row of `visible`, which leaves out
 * the padding. */
Value t5_encoder(Scope s, const T5Config *c, Value tokens, Value visible, size_t length);

#endif
