/* Says in words what a graph's nodes are, to show one that failed or to tell what tests drew. */
#ifndef SINEW_TESTS_GRAPH_TRAITS_H
#define SINEW_TESTS_GRAPH_TRAITS_H

#include "runtime/runner.h"

void print_graph(const Graph *graph);

/* Each between commas. Zeros are none. */
typedef struct {
    char text[8192];
} Traits;

/* Those of what a runner has just run. `drawn` is its graph as it was before compiling. */
void note_traits(Traits *traits, const Graph *drawn, const Runner *runner);

/* Every operation, step, attribute and stored type, and what each pass does. */
void expect_every_trait(const Traits *traits);

#endif
