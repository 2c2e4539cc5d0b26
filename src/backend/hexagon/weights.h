/* What a command and the packing of its weight must agree on. */
#ifndef SINEW_BACKEND_HEXAGON_WEIGHTS_H
#define SINEW_BACKEND_HEXAGON_WEIGHTS_H

#include "backend/hexagon/encode.h"
#include "backend/hexagon/pack.h"

static inline const Node *input_node(const Graph *graph, const Node *node, size_t input)
{
    return &graph->nodes[node->inputs[input].id];
}

static inline bool reads_table(const Graph *graph, const Node *node)
{
    return reads_in_place(graph, node, 0);
}

/* A size past 32 bits stays past the DSP's limits. */
static inline uint32_t narrowed(size_t size)
{
    return (uint32_t)smaller(size, UINT32_MAX);
}

WeightForm weight_form(NpuPrecision precision, const Graph *graph, const Node *node);

/* Of a projection, a convolution or a pool, over an input with this grid. */
Sweep sweep_over(const Graph *graph, const Node *node, Grid grid);

#endif
