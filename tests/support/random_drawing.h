/* What the files that draw a random graph share. */
#ifndef SINEW_TESTS_RANDOM_DRAWING_H
#define SINEW_TESTS_RANDOM_DRAWING_H

#include "support/random_graph.h"

#include <string.h>

static inline bool one_in(RandomGraph *g, size_t count)
{
    return draw_below(g, count) == 0;
}

static inline size_t draw_from(RandomGraph *g, size_t least, size_t most)
{
    return least + draw_below(g, most - least + 1);
}

static inline size_t width_of(const RandomGraph *g, Drawn x)
{
    return channels_of(g->bench.graph, x.value);
}

static inline size_t most_rows(Grids grids)
{
    return larger(grid_rows(grids.of[0]), grid_rows(grids.of[1]));
}

static inline Grids sequences(size_t first, size_t second)
{
    return (Grids){{sequence(first), sequence(second)}};
}

static inline Grids flattened(Grids grids)
{
    return sequences(grid_rows(grids.of[0]), grid_rows(grids.of[1]));
}

static inline bool same_grids(Grids a, Grids b)
{
    return memcmp(&a, &b, sizeof a) == 0;
}

/* ---- random_graph.c ---- */

/* Often ragged, and at times above 512. It is at least 1, whatever `most` is. */
size_t draw_width(RandomGraph *g, size_t most);
Grids draw_grids(RandomGraph *g);

/* A new slot, with zeros for each request. */
Drawn blank_input(RandomGraph *g, Grids grids, size_t channels, float *values[REQUESTS]);
Drawn random_input(RandomGraph *g, Grids grids, size_t channels);

/* Lets later operations read it. */
void offer(RandomGraph *g, Drawn x);

/* ---- random_weights.c ---- */

/* Up to `size` on either side of `centre`. They live as long as the graph. */
float *random_floats(RandomGraph *g, size_t count, float centre, float size);
Value random_constant(RandomGraph *g, size_t rows, size_t channels, float centre, float size);

/* In any stored type that the width allows, or a view, or computed from other constants. */
Weight random_weight(RandomGraph *g, size_t rows, size_t columns);

/* Stored, with values up to about 1 in size unless they are quantised. */
Value random_table(RandomGraph *g, size_t rows, size_t columns);

/* Sets the step to give project_ternary(). */
Weight random_ternary_weight(RandomGraph *g, size_t rows, size_t columns, float *step);

/* ---- random_operations.c ---- */

/* One operation or a few, on values that were offered. */
void draw_operation(RandomGraph *g);

/* The rows of x, with this many channels. */
Drawn fitted(RandomGraph *g, Drawn x, size_t channels);

#endif
