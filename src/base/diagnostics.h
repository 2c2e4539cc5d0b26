/* What the program's checks and profiles, and the tests, may ask of the engine beyond sinew.h.
 * Load and session options point to it. It is not installed, and may change in any release. */
#ifndef SINEW_BASE_DIAGNOSTICS_H
#define SINEW_BASE_DIAGNOSTICS_H

#include "sinew.h"

/* One operation that has just run, valid only during the callback. */
typedef struct {
    const char *stage, *operation;
    size_t rows, inputs, outputs; /* rows written, and channels in and out */
    double arithmetic;            /* multiplications and additions of the textbook algorithm */
    double seconds;
    bool threaded;
    const char *device;
    uint64_t packets; /* of instructions, that an emulated NPU's first thread ran; else 0 */
} Timing;

typedef struct sinew_diagnostics {
    /* For a load. The results are the same bytes. */
    bool no_fusion;     /* runs every operation on its own */
    bool no_reordering; /* leaves projections of one input apart */

    /* For a session. Observers get its observer_context, on the predicting thread. */
    bool thread_everything; /* even operations that are too small to gain from it */
    void (*on_timing)(void *context, const Timing *timing);

    /* BitVLA rounds rows to 8 bits before each projection, which magnifies the least difference.
     * This sees them first, and may overwrite them with those of a reference, so that each layer
     * is judged on its own. */
    void (*on_rounding)(void *context, const char *name, float *values, size_t rows, size_t width);
} Diagnostics;

static inline Diagnostics diagnostics_or_none(const Diagnostics *given)
{
    return given ? *given : (Diagnostics){0};
}

#endif
