/* The CPU back end: packs weights and runs operations. Results do not depend on how the work is
 * divided, because threads share out outputs and never a sum. */
#ifndef SINEW_BACKEND_CPU_CPU_H
#define SINEW_BACKEND_CPU_CPU_H

#include "base/pool.h"
#include "graph/node.h"
#include "kernels/kernels.h"

/* The number format of a matrix product. */
typedef enum {
    IN_F32,
    IN_I16,
    IN_I8,
    IN_TERNARY /* only for the projections that ask for it */
} Arithmetic;

typedef struct {
    Kernels kernels;
    Arithmetic arithmetic; /* only projections have i8; the other products then run in i16 */
    uint32_t byte_stages;  /* a bit for each stage whose quantised weights run in i8 regardless */
} Cpu;

/* For linear and conv nodes. Like every choice that changes rounding, it ignores row counts. */
Arithmetic cpu_weight_arithmetic(const Cpu *cpu, const Graph *graph, const Node *node);

/* A cache node's memory for each BLOCK of rows, in whole cache lines. It starts zeroed. */
size_t cpu_cache_block_size(const Cpu *cpu, const Node *node);

/* The state of a node that has one, in whole cache lines. A sequence starts from zeros. */
size_t cpu_state_size(const Node *node);

/* Whether two nodes that read one constant in place can share one packed copy. */
bool cpu_packs_alike(const Cpu *cpu, const Graph *graph, const Node *a, const Node *b);

/* For linear and conv nodes. `packed` is zeroed and aligned to a cache line. */
size_t cpu_packed_size(const Cpu *cpu, const Graph *graph, const Node *node);
bool cpu_pack(const Cpu *cpu, Pool *pool, const Graph *graph, const Node *node, uint8_t *packed);

/* One operation, or one bundle of projections. The arrays are indexed by value. */
typedef struct {
    const Cpu *cpu;
    const Graph *graph;
    const Value *members;
    size_t member_count;
    const Buffer *buffers;
    uint8_t *const *packed;
} Call;

/* In bytes, and in whole cache lines. It never shrinks when the call's grids grow. */
typedef struct {
    size_t shared, each_worker;
} ScratchSize;

ScratchSize cpu_scratch_size(const Call *call);

typedef struct {
    Pool *pool;
    bool thread_everything;
    uint8_t *scratch; /* the shared part, then each worker's */
    ScratchSize size;
    size_t cache_stride; /* in bytes, from one block of a cache to its next */
    float **states;      /* by value */
} Workspace;

static inline size_t scratch_bytes(ScratchSize size, const Pool *pool)
{
    return size_sum(size.shared, size_product(size.each_worker, pool_threads(pool)));
}

/* Returns whether the work was shared between threads. It cannot fail. */
bool cpu_run(const Call *call, const Workspace *workspace);

size_t cpu_rows_written(const Call *call);

/* Multiplications and additions by the textbook algorithm; for the rest, the elements written. */
double cpu_arithmetic(const Call *call);

#endif
