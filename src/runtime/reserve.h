/* The memory that runner_reserve would take. */
#ifndef SINEW_RUNTIME_RESERVE_H
#define SINEW_RUNTIME_RESERVE_H

#include "runtime/program.h"

/* On the CPU. What is only reserved takes addresses at once, but memory only as rows come. */
typedef struct {
    size_t used, reserved;
} RunnerSize;

bool measure_runner(const Program *program, const SlotLimits *limits, size_t threads,
                    RunnerSize *size, Error *error);

#endif
