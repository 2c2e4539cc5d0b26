/* A graph made ready to run: constants folded, steps fused, nodes ordered and placed, and weights
 * packed. It is immutable, and sessions share it. */
#ifndef SINEW_RUNTIME_PROGRAM_H
#define SINEW_RUNTIME_PROGRAM_H

#include "backend/cpu/cpu.h"
#include "graph/passes.h"

/* The most that a session will ask for. */
typedef struct {
    Grid of[MAX_SLOTS]; /* what each slot holds */
    size_t cache_rows;
    size_t queued[MAX_STAGES]; /* runs of each stage up to a runner_run; 0 counts as one */
    size_t host_bytes;         /* for the host's own work, such as resizing frames */
} SlotLimits;

/* Where a value is computed, and who needs it. */
typedef struct {
    bool is_on_npu; /* a read is, if its slot is; a tap or a constant never is */
    bool npu_reads, cpu_reads, is_tapped;

    /* In the NPU's weights: a constant's floats, and what a node reads in place. */
    uint32_t offset;
} Site;

/* What one device does of a stage. */
typedef struct {
    size_t operations, weight_bytes;
} StagePart;

typedef struct {
    Span places; /* in the schedule */
    StagePart cpu, npu;
    bool only_gathers; /* from a table, and perhaps scales what it gathers */
} StagePlan;

typedef struct {
    struct NpuPool *pool; /* NULL if nothing runs there */
    sinew_npu_info info;
    uint32_t slots;     /* a bit for each one that only the NPU appends to, and that it reads */
    size_t whole_bytes; /* what the pool would need to hold everything */
    Error refusal;      /* why an optional NPU is not used */
} NpuShare;

typedef struct {
    Graph *graph; /* borrowed */
    Cpu cpu;
    Schedule schedule;
    StagePlan stages[MAX_STAGES];
    NpuShare npu;

    /* Indexed by value, and kept in the graph's region. */
    Buffer *constants;
    Site *sites;
    uint8_t **packed;

    Pages weights; /* the CPU's */
} Program;

typedef struct {
    struct Link *link; /* NULL for none. It must outlive the program. */
    bool is_optional;

    /* The pool holds the weights and one session with these limits. */
    size_t pool_bytes;
    const SlotLimits *limits;
} NpuOptions;

typedef struct {
    Cpu cpu;
    NpuOptions npu;
    Pool *pool;
    bool fuse, bundle;

    /* Called after each weight is packed, if not NULL. Return false to cancel. */
    bool (*on_packed)(void *context, double fraction);
    void *context;
} ProgramOptions;

/* Errors go to the graph's. Free the program even after one. */
bool program_compile(Program *program, Graph *graph, const ProgramOptions *options);
void program_free(Program *program);

/* The coarsest that any product runs in. */
Arithmetic program_arithmetic(const Program *program);

static inline const Node *scheduled_node(const Program *program, size_t place)
{
    return &program->graph->nodes[program->schedule.order[place].id];
}

static inline Site *scheduled_site(const Program *program, size_t place)
{
    return &program->sites[program->schedule.order[place].id];
}

/* The NPU has no finer arithmetic for a delicate stage, and a seldom one gains little there. */
static inline bool stays_on_cpu(const Program *program, size_t stage)
{
    return program->graph->is_delicate[stage] && program->graph->is_seldom[stage];
}

static inline bool slot_is_on_npu(const Program *program, Slot slot)
{
    return program->npu.slots >> slot.index & 1;
}

/* The job that starts at this place in the schedule. */
Call program_call(const Program *program, size_t place, const Buffer *buffers);

#endif
