/* Runs a program's stages in one arena that is planned up front, so requests allocate nothing. */
#ifndef SINEW_RUNTIME_RUNNER_H
#define SINEW_RUNTIME_RUNNER_H

#include <stdatomic.h>

#include "base/diagnostics.h"
#include "runtime/program.h"

#define CPU_NAME "cpu"
#define NPU_NAME "hexagon"

typedef struct {
    void (*on_tap)(void *context, const sinew_tap *tap);
    void (*on_timing)(void *context, const Timing *timing);
    void *context;
    void (*on_rounding)(void *context, const char *name, float *values, size_t rows, size_t width);
} Observer;

enum {
    MAX_SNAPSHOTS = 4,
    LIVE_STATE = MAX_SNAPSHOTS /* its place, after theirs */
};

/* What the operations with a state remember, and copies of it. See state.h. */
typedef struct {
    Value first;  /* the first such operation, or NO_VALUE */
    size_t size;  /* of the CPU's part */
    Pages memory; /* the snapshots, and then the live state */
    size_t rows[MAX_SNAPSHOTS + 1];
    bool is_changing; /* a run of its stage has begun, and is not known to have ended */
} RecurrentState;

/* Hears what share of a stage is done after each job on the CPU. An error that it sets ends the
 * stage. */
typedef struct {
    void (*on_job)(void *context, double share);
    void *context;
} Watcher;

typedef struct {
    const Program *program;
    Observer observer;
    Watcher watcher;
    sinew_session_info *totals; /* where operations and calls are counted */
    Workspace workspace;
    struct Recorder *recorder; /* NULL if nothing runs on the NPU */

    Pages arena;
    Buffer *buffers; /* by value */
    Buffer slots[MAX_SLOTS];
    SlotLimits limits;
    uint8_t *host; /* limits.host_bytes, which the runner never reads */

    Pages caches;
    size_t kept_rows; /* of every cache, which the host sets before a stage that appends to them */
    RecurrentState state;

    Error *error; /* the current request's. It latches, and later calls then do nothing. */
    atomic_bool is_cancelled;
} Runner;

/* Set `program`, `observer`, `totals`, `limits` and the workspace's threads first, and the rest to
 * zero. Free the runner even after an error. */
bool runner_reserve(Runner *runner, Error *error);
void runner_free(Runner *runner);

/* On both devices: the memory of the caches for each row, and all the rest. */
size_t runner_cache_row_bytes(const Runner *runner);
size_t runner_arena_bytes(const Runner *runner);

/* Starts a request, with every slot empty. Returns whether the caches still hold their rows. */
bool runner_begin(Runner *runner, Error *error);

/* Swaps the arena for one that is planned at other limits, and keeps the caches. It is for a
 * request whose slots are still empty, and not for the NPU. A failure leaves the old arena. */
bool runner_replan(Runner *runner, const SlotLimits *limits);

void runner_empty(Runner *runner, Slot slot);

/* Sizes a slot and returns its rows for the host to write, or NULL once there is an error. */
float *runner_fill(Runner *runner, Slot slot, Grid grid);

/* Fills a slot with one row: `count` values, then zeros. Returns as runner_fill does. */
float *runner_fill_row(Runner *runner, Slot slot, const float *values, size_t count);

/* Adds the host's rows to the end of a slot. One that a stage appends to takes them no other way.
 */
void runner_append(Runner *runner, Slot slot, const float *values, size_t rows);

/* The stage may wait for the next runner_run. Even so, the slots that it appends to have their new
 * grids at once, and those that it reads may be filled again. */
void runner_queue(Runner *runner, Stage stage);

/* Runs whatever waits. */
bool runner_finish(Runner *runner);

/* Runs whatever waits, and then this stage. */
bool runner_run(Runner *runner, Stage stage);

/* The values are the host's to read after runner_run, if no stage reads the slot. */
static inline Buffer runner_slot(const Runner *runner, Slot slot)
{
    return runner->slots[slot.index];
}

/* For the host's own results, as the graph's taps are for the rest. */
void runner_tap(const Runner *runner, const char *name, const float *values, size_t rows,
                size_t width);

#endif
