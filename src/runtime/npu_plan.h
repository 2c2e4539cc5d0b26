/* What a session needs on the NPU, and where its values lie there. */
#ifndef SINEW_RUNTIME_NPU_PLAN_H
#define SINEW_RUNTIME_NPU_PLAN_H

#include "backend/hexagon/batch.h"
#include "backend/hexagon/encode.h"
#include "runtime/program.h"

static inline NpuPrecision npu_precision(const Program *program)
{
    return (NpuPrecision){program->cpu.arithmetic == IN_I8, program->cpu.byte_stages};
}

typedef struct {
    /* By value. A request binds those of reads and appends. Sound only if the sizes fit 32 bits. */
    Place *places;
    Place slots[MAX_SLOTS];

    Place states;            /* the snapshots, and then the live state */
    size_t state_bytes;      /* of each */
    uint32_t *state_offsets; /* by value, of an operation's part in each */

    BatchSize stages[MAX_STAGES]; /* the most that one run of each adds to a batch */
    BatchSize capacity;           /* for a whole request */
    size_t node_runs;             /* in such a request */

    RegionSizes sizes; /* all but the weights */
    size_t cache_bytes;
} NpuPlan;

/* What a session's observers see. */
typedef struct {
    bool taps, unrounded_rows;
} Shown;

/* Free the plan even after an error. */
bool npu_plan_create(NpuPlan *plan, const Program *program, const SlotLimits *limits, Shown shown,
                     Error *error);
void npu_plan_free(NpuPlan *plan);

/* Whether the host needs a copy of a value that is on the NPU. */
static inline bool comes_back(const Site *site, bool shows_taps)
{
    return site->is_on_npu && (site->cpu_reads || (site->is_tapped && shows_taps));
}

static inline bool taps_npu_rounding(const Program *program, const Node *node)
{
    return node->is_unrounded && program->sites[node->inputs[0].id].is_on_npu;
}

#endif
