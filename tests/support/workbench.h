/* A one-stage graph that a test describes by hand, and then runs. */
#ifndef SINEW_TESTS_WORKBENCH_H
#define SINEW_TESTS_WORKBENCH_H

#include "support/trial.h"

#include "runtime/runner.h"

typedef struct {
    Error error;
    TensorSet no_tensors;
    Trial trial;
    Graph *graph;
    Stage stage;
    float *inputs[MAX_SLOTS];

    /* Set this before the run to have it on the NPU, in IN_I16 or IN_I8. It stays the test's. */
    struct Link *link;
    size_t optional_pool_bytes; /* if not 0, a graph that does not fit this runs on the CPU */

    sinew_session_info totals;
    Program program;
    Runner runner;
} Workbench;

/* A value with the numbers that it holds. */
typedef struct {
    Value value;
    float *values;
} Operand;

void workbench_open(Workbench *bench);
void workbench_close(Workbench *bench);

/* Both are random, from -1 to 1, and the test may overwrite them until the run. */
Operand workbench_input(Workbench *bench, Grid grid, size_t channels);
Operand workbench_constant(Workbench *bench, size_t rows, size_t channels);

/* Compiles with fusion, runs on three threads, and returns the result's `rows` rows. */
const float *workbench_run(Workbench *bench, Value result, size_t rows, Arithmetic arithmetic);

#endif
