/* A graph drawn from a seed, with the inputs of two requests. The second keeps the caches and the
 * state of the first. Values stay near 1 in size, so that no operation magnifies an error much. */
#ifndef SINEW_TESTS_RANDOM_GRAPH_H
#define SINEW_TESTS_RANDOM_GRAPH_H

#include "support/spoiling.h"
#include "support/workbench.h"

enum {
    REQUESTS = 2,
    MOST_DRAWN = 96,
    MOST_NUMBERS = 512
};

typedef struct {
    Grid of[REQUESTS];
} Grids;

typedef struct {
    Grids grids;
    float *values[REQUESTS]; /* NULL unless the host fills it */
    bool is_result;
} RandomSlot;

typedef struct {
    Value value;
    Grids grids;
    bool is_used;
} Drawn;

/* `gains` brings a projection by it back to the size of its input, unless it is NO_VALUE. */
typedef struct {
    Value value, gains;
    size_t rows;
} Weight;

typedef struct {
    uint64_t seed;
    Workbench bench; /* for its graph and its random numbers */
    RandomSlot slots[MAX_SLOTS];
    size_t turns[MAX_STAGES];
    size_t kept_rows, cache_rows;

    /* Every input and weight, other than indices. */
    Numbers numbers[MOST_NUMBERS];
    size_t numbers_count;

    /* The rest serves the drawing. */
    Drawn drawn[MOST_DRAWN]; /* what the present stage may read */
    Weight weights[MOST_DRAWN];
    size_t drawn_count, weight_count;
    size_t most_elements, most_products; /* of one operation */
    bool may_keep_rows;
} RandomGraph;

/* Runs `check` on the graph of each seed below `count`, or on those that SINEW_SEEDS gives, as in
 * 0-2999. It returns whether the usual ones were all among them. `state` is the cmocka test's. */
bool for_random_graphs(void **state, size_t count, void (*check)(RandomGraph *graph));

/* The same for one seed, which once found a fault. */
void for_random_graph(void **state, uint64_t seed, void (*check)(RandomGraph *graph));

/* A test that calls those. If it fails, this prints the seed and the graph. */
#define RANDOM_GRAPH_TEST(test) cmocka_unit_test_teardown(test, show_failed_graph)
int show_failed_graph(void **state);

/* From 0 to `count` - 1. */
size_t draw_below(RandomGraph *g, size_t count);

#endif
