/* Plans and allocates a runner's arena: values, slots, the host's scratch, then the back end's. */
#include "runtime/reserve.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/recorder.h"
#include "runtime/state.h"
#include "runtime/survey.h"

static size_t buffer_bytes(Grid grid, size_t channels)
{
    return round_up(size_product(grid_rows(grid), channels * sizeof(float)), CACHE_LINE);
}

static ScratchSize most_scratch(const Program *program, const Buffer *buffers)
{
    ScratchSize most = {0};
    for (size_t place = 0; place < program->schedule.count;) {
        Call call = program_call(program, place, buffers);
        if (!scheduled_site(program, place)->is_on_npu) {
            ScratchSize needed = cpu_scratch_size(&call);
            most.shared = larger(most.shared, needed.shared);
            most.each_worker = larger(most.each_worker, needed.each_worker);
        }
        place += call.member_count;
    }
    return most;
}

typedef struct {
    size_t slots[MAX_SLOTS], host, scratch; /* offsets */
    ScratchSize scratch_size;
    size_t size;
} ArenaLayout;

static ArenaLayout divide_arena(const Program *program, const SlotLimits *limits,
                                const Survey *survey, size_t threads)
{
    const Graph *graph = program->graph;
    ArenaLayout layout = {.host = survey->arena_size};
    for (size_t slot = 0; slot < graph->slot_count; slot++) {
        layout.slots[slot] = layout.host;
        layout.host =
            size_sum(layout.host, buffer_bytes(limits->of[slot], graph->slots[slot].channels));
    }

    ScratchSize scratch = layout.scratch_size = most_scratch(program, survey->buffers);
    layout.scratch = size_sum(layout.host, round_up(limits->host_bytes, CACHE_LINE));
    layout.size = size_sum(layout.scratch,
                           size_sum(scratch.shared, size_product(scratch.each_worker, threads)));
    return layout;
}

static bool lay_out(Runner *runner, const Survey *survey, Error *error)
{
    const Graph *graph = runner->program->graph;
    const Lifetime *lifetimes = survey->lifetimes;
    Workspace *workspace = &runner->workspace;
    ArenaLayout layout =
        divide_arena(runner->program, &runner->limits, survey, pool_threads(workspace->pool));
    if (!pages_allocate(&runner->arena, layout.size, error))
        return false;

    /* Touching every page now makes the first prediction as fast as the rest. */
    uint8_t *arena = memset(runner->arena.bytes, 0, layout.size);
    runner->host = arena + layout.host;
    workspace->scratch = arena + layout.scratch;
    workspace->size = layout.scratch_size;
    for (size_t slot = 0; slot < graph->slot_count; slot++)
        runner->slots[slot].values = (float *)(arena + layout.slots[slot]);
    for (size_t id = 0; id < graph->node_count; id++)
        if (lifetimes[id].size > 0)
            runner->buffers[id].values = (float *)(arena + lifetimes[id].offset);
    return true;
}

static bool plan_and_lay_out(Runner *runner, Error *error)
{
    Survey survey;
    bool is_laid_out = survey_create(&survey, runner->program, &runner->limits, false, error) &&
                       lay_out(runner, &survey, error);
    survey_free(&survey);
    return is_laid_out;
}

static size_t cache_stride(const Program *program)
{
    const Node *nodes = program->graph->nodes;
    size_t stride = 0;
    for (size_t id = 0; id < program->graph->node_count; id++)
        if (nodes[id].op == OP_CACHE && !program->sites[id].is_on_npu)
            stride = size_sum(stride, cpu_cache_block_size(&program->cpu, &nodes[id]));
    return stride;
}

/* The caches' blocks are interleaved and left untouched, so memory grows only with their rows. */
static bool reserve_caches(Runner *runner, Error *error)
{
    const Program *program = runner->program;
    const Node *nodes = program->graph->nodes;
    size_t stride = runner->workspace.cache_stride = cache_stride(program);
    size_t total = size_product(stride, divide_up(runner->limits.cache_rows, BLOCK));
    if (total == 0 || !pages_reserve(&runner->caches, total, error))
        return total == 0;

    uint8_t *next = runner->caches.bytes;
    for (size_t id = 0; id < program->graph->node_count; id++) {
        if (nodes[id].op == OP_CACHE && !program->sites[id].is_on_npu) {
            runner->buffers[id].values = (float *)next;
            next += cpu_cache_block_size(&program->cpu, &nodes[id]);
        }
    }
    return true;
}

bool runner_reserve(Runner *runner, Error *error)
{
    size_t count = runner->program->graph->node_count;
    runner->buffers = allocate(count, sizeof(Buffer), error);
    if (!runner->buffers)
        return false;
    memcpy(runner->buffers, runner->program->constants, count * sizeof(Buffer));

    if (runner->program->npu.pool && !recorder_create(runner, error))
        return false;

    return plan_and_lay_out(runner, error) && reserve_caches(runner, error) &&
           state_reserve(runner, error);
}

bool measure_runner(const Program *program, const SlotLimits *limits, size_t threads,
                    RunnerSize *size, Error *error)
{
    Survey survey;
    bool is_surveyed = survey_create(&survey, program, limits, false, error);
    size->used = is_surveyed ? divide_arena(program, limits, &survey, threads).size : 0;
    survey_free(&survey);

    size->reserved = size_product(cache_stride(program), divide_up(limits->cache_rows, BLOCK));
    for (size_t place = 0; place < program->schedule.count; place++) {
        const Node *node = scheduled_node(program, place);
        if (has_state(node) && !scheduled_site(program, place)->is_on_npu)
            size->reserved =
                size_sum(size->reserved, size_product(cpu_state_size(node), MAX_SNAPSHOTS + 1));
    }
    return is_surveyed;
}

bool runner_replan(Runner *runner, const SlotLimits *limits)
{
    Pages old_arena = runner->arena;
    SlotLimits old_limits = runner->limits;

    runner->limits = *limits;
    if (!plan_and_lay_out(runner, runner->error)) {
        runner->limits = old_limits;
        return false;
    }

    runner->totals->arena_bytes += runner->arena.size - old_arena.size;
    pages_free(&old_arena);
    return true;
}

void runner_free(Runner *runner)
{
    recorder_free(runner->recorder);
    pages_free(&runner->arena);
    pages_free(&runner->caches);
    pages_free(&runner->state.memory);
    free(runner->workspace.states);
    free(runner->buffers);
}

size_t runner_cache_row_bytes(const Runner *runner)
{
    size_t on_npu = runner->recorder ? runner->recorder->plan.cache_bytes : 0;
    return runner->workspace.cache_stride / BLOCK + on_npu / larger(runner->limits.cache_rows, 1);
}

size_t runner_arena_bytes(const Runner *runner)
{
    const NpuPlan *plan = runner->recorder ? &runner->recorder->plan : NULL;
    return runner->arena.size + runner->state.size +
           (plan ? regions_total(&plan->sizes) - plan->cache_bytes : 0);
}
