/* Group norm. The threads measure the groups, and then share out the rows. */
#include <math.h>

#include "backend/cpu/job.h"

/* A channel's values become (x + shift) gain + bias. */
typedef struct {
    const Job *job;
    float *shifts, *gains;
} GroupNorm;

static GroupNorm carve_rows(Carver *carver, const Call *call)
{
    GroupNorm norm = {0};
    norm.shifts = carve(carver, call_node(call, 0)->channels, sizeof(float));
    norm.gains = carve(carver, call_node(call, 0)->channels, sizeof(float));
    return norm;
}

ScratchSize group_norm_scratch_size(const Call *call)
{
    Carver measure = {0};
    carve_rows(&measure, call);
    return (ScratchSize){measure.used, 0};
}

static void measure_task(const void *context, size_t group, size_t worker)
{
    (void)worker;
    const GroupNorm *norm = context;
    const Job *job = norm->job;
    size_t width = job->node->channels / job->node->groups;
    Source source = input_from(call_input(job->call, 0), 0);
    source.values += group * width;

    Moments moments = job->kernels->moments(job->rows, width, source);
    float inverse = 1 / sqrtf(moments.variance + job->node->epsilon);
    const float *weight = call_input(job->call, 1).values;
    for (size_t i = group * width; i < (group + 1) * width; i++) {
        norm->shifts[i] = -moments.mean;
        norm->gains[i] = inverse * weight[i];
    }
}

static void rows_task(const void *context, size_t task, size_t worker)
{
    (void)worker;
    const GroupNorm *norm = context;
    const Job *job = norm->job;
    size_t channels = job->node->channels;
    size_t first = task * task_rows(job);
    size_t count = smaller(task_rows(job), job->rows - first);
    Source x = input_from(call_input(job->call, 0), first);
    Target target = output_from(job, first);
    Source result = {target.values, target.stride};

    job->kernels->map(&(Map){MAP_ADD, count, channels, x, {norm->shifts, 0}, target});
    job->kernels->affine(&(Affine){count, channels, result, .factor = {norm->gains, 0},
                                   .bias = {call_input(job->call, 2).values, 0}, .floor = -INFINITY,
                                   .target = target});
    finish_tile(job->call, 0, (Span){first, count}, (Span){0, channels}, result);
}

void run_group_norm(const Job *job)
{
    GroupNorm norm = carve_rows(&(Carver){job->workspace->scratch, 0}, job->call);
    norm.job = job;
    pool_run(job->pool, job->node->groups, measure_task, &norm);
    pool_run(job->pool, divide_up(job->rows, task_rows(job)), rows_task, &norm);
}
