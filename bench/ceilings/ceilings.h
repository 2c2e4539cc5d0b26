/* Measures what a machine can do at most, and how near the largest matrix products come. */
#ifndef SINEW_BENCH_CEILINGS_H
#define SINEW_BENCH_CEILINGS_H

#include "base/pool.h"
#include "cli/json_writer.h"
#include "kernels/kernels.h"

typedef enum {
    OPERANDS_F32,
    OPERANDS_I16,
    OPERANDS_I8,
    OPERANDS_COUNT
} Operands;

/* Multiply-adds that touch no memory. A multiplication and an addition are two operations. */
typedef struct {
    const char *instructions;
    Operands operands;
    size_t operations; /* in one pass */
    void (*run)(size_t passes);
} Loop;

typedef struct {
    Kernels kernels;
    Pool *pool;
    size_t runs;
    Loop fastest[OPERANDS_COUNT];
    JsonWriter writer;
    Error error;
} Machine;

enum {
    MAX_LOOPS = 12
};

/* Those that this processor has, in vectors no wider than the kernels'. Returns their count. */
size_t list_loops(const Kernels *kernels, Loop loops[MAX_LOOPS]);

/* The calling thread's own time, which other programs on its core do not add to. */
double thread_seconds(void);

/* In GOP/s, for one run of about that many operations on the calling thread. */
double loop_rate(const Loop *loop, double operations);

bool choose_fastest_loops(Machine *machine);

/* Each adds one key to the object that the writer has open. */
bool measure_peaks(Machine *machine);
bool measure_bandwidth(Machine *machine);
bool measure_products(Machine *machine);

#endif
