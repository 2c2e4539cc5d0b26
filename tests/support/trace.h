/* Keeps the rows that a run shows, in order, to compare them with another run's. */
#ifndef SINEW_TESTS_TRACE_H
#define SINEW_TESTS_TRACE_H

#include "base/memory.h"

typedef struct {
    const char *name;
    const float *values;
    size_t count;
} Traced;

/* Zeros are an empty one. */
typedef struct Trace {
    Traced *of;
    size_t count, capacity;

    /* If not NULL, ternary projections round its rows in place of their own, so that no layer
     * inherits the rounding of those before it. */
    const struct Trace *guide;

    Error error; /* as failing the test would jump out of the engine */
    Region region;
} Trace;

void trace_add(Trace *trace, const char *name, const float *values, size_t count);
void trace_free(Trace *trace);

/* Observers, whose context is the trace. */
void trace_tap(void *trace, const sinew_tap *tap);
void trace_rounding(void *context, const char *name, float *values, size_t rows, size_t width);

/* What `other` shows under the same name for the same time, or NULL. On the NPU, the host's own
 * rows may come before those of stages that are still queued. */
const Traced *trace_counterpart(const Trace *trace, size_t index, const Trace *other);

/* The L2 norm of the difference, over that of `exact` or `least_size` if that is more. */
double traced_error(Traced found, Traced exact, double least_size);

/* Neither has an error, and their sizes agree. `run` names the first in a message. */
void expect_alike(const char *run, const Trace *found, const Trace *expected);

#endif
