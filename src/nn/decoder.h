/* The block of Llama, Qwen and Gemma: RMS norm, grouped-query attention with rotary positions, and
 * a gated MLP. */
#ifndef SINEW_NN_DECODER_H
#define SINEW_NN_DECODER_H

#include "graph/scope.h"

typedef struct {
    size_t width, hidden;
    size_t heads, key_heads, head_size;
    MapOp activation;
    float epsilon;
    bool attention_bias, output_bias, mlp_bias;
    bool norms_heads; /* of queries and keys */
    Pairing pairing;
    bool gains_add_one; /* a norm multiplies by 1 + w */

    /* Qwen3.5's, with a lasting cache: q_proj gives each head and then a gate for its result. */
    bool gates_attention;

    /* Gemma 4's. */
    bool norms_branches;     /* attention and the MLP each have a norm after them too */
    bool norms_values;       /* by head, without a weight */
    bool projects_keys_only; /* and takes the values from there */
    bool has_plain_scores;   /* not divided by the root of the head size. It needs norms_heads. */

    /* BitNet's. */
    bool norms_mixtures;     /* what o_proj and down_proj take has a norm of its own */
    bool squares_activation; /* of the MLP's gate */

    /* NULL, or what takes the place of every projection, before any bias. */
    Value (*project)(Scope s, Value x, size_t outputs);

    /* With these, each norm derives its gain, a shift and a gate for its branch from one row of a
     * constant table. All rows are projected together, so that loading reads each weight once. */
    Value conditions;
    size_t condition_row;
} DecoderConfig;

/* The tables that rope_part() and attention() take. */
typedef struct {
    Value rotations, visible;
    Value half_rotations; /* NO_VALUE, or a turn of each half of a head on its own, made first */
} Positions;

typedef struct {
    Value keys, values;
    Value cache; /* the lasting one that they joined, if any */
} KeyValues;

/* Attends to `cache`, which may be empty, and to x itself, whose keys and values then join it. */
Value decoder_block(Scope s, const DecoderConfig *c, Value x, Positions positions,
                    KeyValues *cache);

/* Every row joins the cache, but with `wanted` only the rows at those indices go on. */
Value narrowing_decoder_block(Scope s, const DecoderConfig *c, Value x, Positions positions,
                              Value wanted, KeyValues *cache);

/* The same with a cache that lasts between requests. `added` receives what joined. */
Value cached_decoder_block(Scope s, const DecoderConfig *c, Value x, Positions positions,
                           Value wanted, KeyValues *added);

/* Attends to an earlier block's lasting cache, and has no keys or values of its own. */
Value sharing_decoder_block(Scope s, const DecoderConfig *c, Value x, Positions positions,
                            Value cache);

/* The rows of x at these indices, or with NO_VALUE all of them. */
Value wanted_rows(Graph *g, Value x, Value wanted);
Positions wanted_positions(Graph *g, Positions positions, Value wanted);

/* A block's second half: x plus the MLP of its norm. */
Value decoder_mlp(Scope s, const DecoderConfig *c, Value x);

/* Attends only to `context`, through this block's own key and value projections. */
Value cross_decoder_block(Scope s, const DecoderConfig *c, Value x, Value rotations,
                          KeyValues context);

/* The kind of norm that the blocks have, for after the last. */
Value decoder_norm(Scope s, const DecoderConfig *c, Value x);

#endif
