/* Runs one small seeded graph, with every operation and kind of weight, on both devices. */
#ifndef SINEW_RUNTIME_SELF_TEST_H
#define SINEW_RUNTIME_SELF_TEST_H

#include "runtime/program.h"

#define MOST_I16_ERROR 3e-3
#define MOST_I8_ERROR 3e-2

typedef struct {
    double i16_error, i8_error;      /* the NPU's worst relative L2 from the CPU's f32, or NaN */
    double npu_seconds, cpu_seconds; /* the best of a few runs, both in the default precision */
} SelfTest;

bool self_test_run(SelfTest *test, struct Link *link, const Kernels *kernels, Pool *pool,
                   Error *error);

#endif
