#include "ops/job.h"

#include <stddef.h>

enum {
    TASK_FLOATS = 8192
};

void *place_address(const Machine *machine, Place place)
{
    return place.region == REGION_NONE ? NULL : machine->regions[place.region].bytes + place.offset;
}

uint32_t rows_for_task(uint32_t width)
{
    return units_for(TASK_FLOATS, padded_to(width, VECTOR_LANES));
}

Finish finish_for(const Machine *machine, const Command *command)
{
    Finish finish = {.channels = command->channels,
                     .step_count = command->step_count,
                     .result = place_address(machine, command->result)};
    for (uint32_t i = 0; i < command->step_count; i++) {
        const Step *step = &command->steps[i];
        finish.kinds[i] = (StepKind)step->kind;
        finish.operands[i] = step->kind < STEP_ADD ? NULL : place_address(machine, step->operand);
        finish.strides[i] = step->is_broadcast ? 0 : command->channels;
    }
    return finish;
}

void finish_patch(const Finish *finish, Patch *patch, uint32_t row, uint32_t column)
{
    for (uint32_t i = 0; i < finish->step_count; i++) {
        const float *operand = finish->operands[i];
        uint32_t stride = finish->strides[i];
        patch_step(patch, finish->kinds[i], operand ? operand + row * stride + column : NULL,
                   stride);
    }
    patch_store(patch, finish->result + row * finish->channels + column, finish->channels);
}

uint32_t index_from_float(const float *value, uint32_t most)
{
    uint32_t bits;
    __builtin_memcpy(&bits, value, sizeof bits);
    if (bits == 0)
        return 0;

    /* A sign makes the power too large. */
    uint32_t power = (bits >> FRACTION_BITS) - FLOAT_BIAS;
    uint32_t digits = (bits & (LEAST_FLOAT - 1)) | LEAST_FLOAT;
    return power > FRACTION_BITS ? most + 1 : digits >> (FRACTION_BITS - power);
}

/* Bytes and nibbles multiply the same codes. */
static uint32_t input_kind(const Command *command)
{
    uint32_t kind = command->product.form.kind;
    return kind == WEIGHT_NIBBLES ? WEIGHT_BYTES : kind;
}

static bool shares_input(const Command *a, const Command *b)
{
    const Sweep *first = &a->product.sweep;
    const Sweep *second = &b->product.sweep;
    return is_projection(first) && is_projection(second) && a->rows == b->rows &&
           first->channels == second->channels && a->inputs[0].region == b->inputs[0].region &&
           a->inputs[0].offset == b->inputs[0].offset && input_kind(a) == input_kind(b);
}

uint32_t job_size(const Command *commands, uint32_t count)
{
    uint32_t size = 1;
    while (commands->operation == DSP_PRODUCT && size < count &&
           commands[size].operation == DSP_PRODUCT && commands[size].product.joins_previous &&
           shares_input(commands, &commands[size]))
        size++;
    return size;
}

static bool run_operation(const Job *job)
{
    static void (*const runs[])(const Job *) = {[DSP_COPY] = run_copy,
                                                [DSP_MAP] = run_map,
                                                [DSP_PRODUCT] = run_product,
                                                [DSP_POOL] = run_max_pool,
                                                [DSP_NORM] = run_norm,
                                                [DSP_ROPE] = run_rope,
                                                [DSP_CACHE] = run_cache_append,
                                                [DSP_GROUP_NORM] = run_norm_of_groups,
                                                [DSP_CAUSAL_CONV] = run_causal_convolution,
                                                [DSP_DELTA] = run_gated_delta,
                                                [DSP_SLICE] = run_slice};

    if (job->command->operation == DSP_ATTENTION)
        return run_attend(job);
    if (job->command->operation == DSP_GATHER)
        return run_gather(job);
    runs[job->command->operation](job);
    return true;
}

DspStatus job_run(const Machine *machine, const Command *commands, uint32_t size)
{
    Job job = {machine, commands, size, crew_size(machine->crew),
               .worst = (Vector *)machine->regions[REGION_WORK].bytes};

    /* The member that needs the most of one part needs the most of the other too. */
    for (uint32_t i = 0; i < size; i++) {
        uint32_t own = command_work(&commands[i]).own;
        job.own_size = own > job.own_size ? own : job.own_size;
    }
    job.own = job.worst + job.threads;
    job.shared = own_work(&job, job.threads);

    for (uint32_t thread = 0; thread < job.threads; thread++)
        job.worst[thread] = zeros();
    if (!run_operation(&job))
        return DSP_BAD_INDEX;

    Lanes worst = {zeros()};
    for (uint32_t thread = 0; thread < job.threads; thread++)
        worst.vector = maximum(worst.vector, job.worst[thread]);
    worst.vector = all_maximum(worst.vector);
    return worst.of[0] < OVERFLOWED ? DSP_OK : DSP_NOT_FINITE;
}
