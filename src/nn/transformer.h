/* The encoder and decoder of DETR and ACT. Positions join the queries and keys of every layer, and
 * never the values. */
#ifndef SINEW_NN_TRANSFORMER_H
#define SINEW_NN_TRANSFORMER_H

#include "graph/scope.h"

typedef struct {
    size_t width, hidden, heads;
    size_t encoder_layers, decoder_layers;
    MapOp activation;
    bool pre_norm;
    bool lacks_decoder_norm; /* after its last layer */
} TransformerConfig;

typedef struct {
    Value tokens, positions; /* which may be NO_VALUE */
} Sequence;

/* PyTorch's MultiheadAttention, with its projections. */
Value multihead_attention(Scope s, size_t heads, Value queries, Value keys, Value values);

/* One layer of the encoder, with attention()'s visible ranges. */
Value encoder_layer(Scope layer, const TransformerConfig *c, Sequence input, Value visible);

Value transformer_encoder(Scope s, const TransformerConfig *c, Sequence input);

/* Unless `kept` is 0, only that many of the first rows are wanted. All queries see each other, so
 * the others are dropped only after the last self-attention. Their positions must be a stored
 * constant. */
Value transformer_decoder(Scope s, const TransformerConfig *c, Sequence queries, Sequence memory,
                          size_t kept);

#endif
