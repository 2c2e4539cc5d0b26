/* A transformer over a task and a few ticks' observations, under Flax's names.
 *
 * The task sees itself. A tick's observation sees the task and the observations up to its own. A
 * tick's readouts see those and the readouts up to their own, and nothing else sees them. In this
 * order, each of those masks is one range:
 *
 *     readouts n, ..., readouts 1, task, observation 1, ..., observation n */
#ifndef SINEW_NN_BLOCK_TRANSFORMER_H
#define SINEW_NN_BLOCK_TRANSFORMER_H

#include "graph/scope.h"

enum {
    MAX_TICKS = 64
};

/* In rows. */
typedef struct {
    size_t ticks, readouts, task;
    size_t observations[MAX_TICKS];
} TickBlocks;

/* Writes each row's first visible key, and one past its last. */
void write_block_ranges(const TickBlocks *blocks, float *ranges);

typedef struct {
    size_t layers, heads, hidden;
} BlockTransformerConfig;

/* Gives only the rows that `kept` names, and the last layer has no other queries. */
Value block_transformer(Scope s, const BlockTransformerConfig *c, Value x, Value visible,
                        Value kept);

/* One row for all of x, by the attention of a learned query ("multihead attention pooling"). */
Value attention_pool(Scope s, Value x, size_t heads);

#endif
