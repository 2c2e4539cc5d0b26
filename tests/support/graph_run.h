/* Runs a random graph in some setting, and judges what it gives. */
#ifndef SINEW_TESTS_GRAPH_RUN_H
#define SINEW_TESTS_GRAPH_RUN_H

#include "support/graph_traits.h"
#include "support/random_graph.h"
#include "support/trace.h"

/* The taps and the results of both requests, up to any error. */
typedef struct {
    Trace trace;
    size_t npu_bytes; /* that a pool needs to hold all of the graph */
    size_t npu_operations;
} Results;

typedef struct {
    Cpu cpu;
    size_t threads;
    bool fuse, bundle;
    size_t spare_rows; /* between the largest request and the limits that are planned for */

    struct Link *link;
    size_t pool_bytes; /* 0 for room enough. With less, the CPU takes some of the graph or all */

    const Results *guide; /* NULL, or as for a trace */
    Traits *traits;       /* NULL, or where to note them */
} Setting;

/* The portable kernels in f32, on one thread and without the optional passes. */
Setting plain_setting(void);

enum {
    PRECISIONS = 4
};

/* In order: i16, i8, i16 with some stages' quantised weights in i8, and f32. */
Setting in_precision(Setting setting, size_t index);

/* Any four neighbouring indices give every count of threads, and every setting of the passes. */
Setting varied_setting(Setting setting, size_t index);

/* Release them with results_free. */
Results *run_graph(const RandomGraph *g, const Setting *setting);
void results_free(Results *results);

/* These two run the graph. The second requires each result to be within the precision's tolerance
 * of the setting's guide. */
void expect_same_bytes(const RandomGraph *g, const Setting *setting, const Results *expected);
Results *run_near(const RandomGraph *g, const Setting *setting);

typedef struct {
    size_t tried, shown;
} Spoilings;

/* Puts NaN or infinity into one input or weight at a time. There must then be an error, or else
 * each number must be as before or not finite. */
void expect_nothing_hidden(RandomGraph *g, const Setting *setting, size_t trials, Spoilings *tally);

#endif
