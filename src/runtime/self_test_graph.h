/* The self-test's graph: a picture through a convolution, two blocks and a recurrence, and then
 * through each kind of quantised weight. */
#ifndef SINEW_RUNTIME_SELF_TEST_GRAPH_H
#define SINEW_RUNTIME_SELF_TEST_GRAPH_H

#include "runtime/runner.h"

enum {
    TEST_I8_RESULTS = 5
};

typedef struct {
    Graph *graph; /* NULL after an error */
    SlotLimits limits;
    Stage stage;
    Slot pixels, tokens;
    Slot i16_result, i8_results[TEST_I8_RESULTS];
    uint64_t random;
} TestGraph;

/* The same every time. Release its graph with graph_free(). */
TestGraph test_graph_build(Error *error);

/* Each `seed` gives other inputs. */
void test_graph_fill(const TestGraph *test, Runner *runner, uint64_t seed);

#endif
