/* What the operations share: their places, work memory and fused steps. */
#ifndef SINEW_OPS_JOB_H
#define SINEW_OPS_JOB_H

#include "kernels/steps.h"
#include "ops/ops.h"

enum {
    MOST_PREFETCHED = 1024 /* vectors */
};

typedef struct {
    const Machine *machine;
    const Command *command; /* the first */
    uint32_t size, threads;

    Vector *worst; /* for each thread, the sizes of the largest floats that it has read */
    Vector *own, *shared;
    uint32_t own_size;
} Job;

/* NULL for no place. */
void *place_address(const Machine *machine, Place place);

static inline const float *job_input(const Job *job, uint32_t index)
{
    return place_address(job->machine, job->command->inputs[index]);
}

static inline float *job_result(const Job *job)
{
    return place_address(job->machine, job->command->result);
}

static inline Vector *own_work(const Job *job, uint32_t worker)
{
    return job->own + worker * job->own_size;
}

typedef struct {
    uint32_t first, count;
} Range;

/* One of the pieces of this size that `total` is cut into. */
static inline Range piece_of(uint32_t total, uint32_t size, uint32_t piece)
{
    return (Range){piece * size, lesser(size, total - piece * size)};
}

/* Rows of this width that are worth a task. */
uint32_t rows_for_task(uint32_t width);

/* A command's steps and result, with their places found. */
typedef struct {
    uint32_t channels, step_count;
    StepKind kinds[COMMAND_STEPS];
    const float *operands[COMMAND_STEPS];
    uint32_t strides[COMMAND_STEPS];
    float *result;
} Finish;

Finish finish_for(const Machine *machine, const Command *command);

/* Runs the steps on a patch that starts here, and stores it. */
void finish_patch(const Finish *finish, Patch *patch, uint32_t row, uint32_t column);

/* The host sends whole numbers. One that is negative or not finite gives more than `most`. */
uint32_t index_from_float(const float *value, uint32_t most);

/* Each operation. Those that read indices return whether all were in range. */
void run_copy(const Job *job);
void run_slice(const Job *job);
void run_map(const Job *job);
void run_product(const Job *job);
void run_max_pool(const Job *job);
void run_norm(const Job *job);
void run_norm_of_groups(const Job *job);
void run_rope(const Job *job);
void run_cache_append(const Job *job);
void run_causal_convolution(const Job *job);
void run_gated_delta(const Job *job);
bool run_attend(const Job *job);
bool run_gather(const Job *job);

#endif
