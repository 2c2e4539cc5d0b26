/* Where the time of some requests went. */
#ifndef SINEW_CLI_PHASES_H
#define SINEW_CLI_PHASES_H

#include "cli/json_writer.h"

typedef struct {
    uint64_t calls, npu_operations, cpu_operations;
    double submit_seconds, cache_seconds, compute_seconds;
    double seconds; /* those three, and the host's */
} Phases;

/* A session's totals and the clock, to measure from. */
Phases phases_now(const sinew_session *session);
void phases_add_since(Phases *total, Phases start, const sinew_session *session);

/* These give the mean of `runs`. */
void phases_print(const Phases *phases, size_t runs, const sinew_npu_info *npu);
void phases_write(const Phases *phases, size_t runs, JsonWriter *writer);

#endif
