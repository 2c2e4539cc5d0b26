#include "runtime/npu_plan.h"

#include <stdlib.h>

#include "runtime/runner.h"
#include "runtime/survey.h"

static Place take_scratch(NpuPlan *plan, size_t size)
{
    size_t *used = &plan->sizes.of[REGION_SCRATCH];
    Place place = {REGION_SCRATCH, (uint32_t)*used};
    *used = size_sum(*used, size);
    return place;
}

static BatchSize node_batch_size(const Program *program, uint32_t id, Grid grid, bool shows_taps)
{
    const Node *node = &program->graph->nodes[id];
    const Site *site = &program->sites[id];
    size_t bytes = vector_bytes(grid_rows(grid), node->channels);

    BatchSize size = {.commands = site->is_on_npu && is_operation(node)};
    if (node->op == OP_READ && site->npu_reads && !site->is_on_npu)
        size.input_bytes = bytes;
    if (node->op == OP_APPEND && site->is_on_npu && !slot_is_on_npu(program, node->slot))
        size.output_bytes = bytes;
    if (comes_back(site, shows_taps))
        size = (BatchSize){size.commands + 1, .output_bytes = bytes};
    return size;
}

/* Any row of a slot on the NPU may come from the host, and by itself. */
static void plan_slots(NpuPlan *plan, const Program *program, const SlotLimits *limits)
{
    for (uint32_t slot = 0; slot < program->graph->slot_count; slot++) {
        if (!slot_is_on_npu(program, (Slot){slot}))
            continue;

        size_t rows = grid_rows(limits->of[slot]);
        size_t channels = program->graph->slots[slot].channels;
        plan->slots[slot] = take_scratch(plan, vector_bytes(rows, channels));
        plan->capacity =
            batch_size_with(plan->capacity, (BatchSize){1, vector_bytes(1, channels), 0}, rows);
    }
}

static void plan_operation(NpuPlan *plan, const Program *program, const SlotLimits *limits,
                           Survey *survey, Value value)
{
    const Node *node = &program->graph->nodes[value.id];
    plan->places[value.id] = (Place){REGION_SCRATCH, (uint32_t)survey->lifetimes[value.id].offset};
    if (node->op == OP_CACHE) {
        size_t size = npu_cache_size(node, limits->cache_rows);
        plan->places[value.id] = take_scratch(plan, size);
        plan->cache_bytes = size_sum(plan->cache_bytes, size);
    }

    Command command = npu_command(npu_precision(program), program->graph, value, survey->buffers);
    if (has_state(node)) {
        plan->state_offsets[value.id] = (uint32_t)plan->state_bytes;
        plan->state_bytes = size_sum(plan->state_bytes, npu_state_size(&command));
    }

    uint64_t work =
        command.rows ? command_work_bytes(&command, (uint32_t)program->npu.info.threads) : 0;
    size_t *most = &plan->sizes.of[REGION_WORK];
    *most = larger(*most, round_up(work < SIZE_MAX ? (size_t)work : SIZE_MAX, VECTOR_BYTES));
}

static void plan_stage(NpuPlan *plan, const Program *program, const SlotLimits *limits,
                       Survey *survey, size_t stage, Shown shown)
{
    Span places = program->stages[stage].places;
    BatchSize *size = &plan->stages[stage];
    size_t unrounded = 0;
    for (size_t place = places.first; place < places.first + places.count; place++) {
        Value value = program->schedule.order[place];
        Grid grid = survey->buffers[value.id].grid;
        *size = batch_size_with(*size, node_batch_size(program, value.id, grid, shown.taps), 1);
        if (program->sites[value.id].is_on_npu && is_operation(scheduled_node(program, place)))
            plan_operation(plan, program, limits, survey, value);

        const Node *node = scheduled_node(program, place);
        size_t width = channels_of(program->graph, node->inputs[0]);
        if (shown.unrounded_rows && taps_npu_rounding(program, node))
            unrounded = larger(unrounded, vector_bytes(grid_rows(grid), width));
    }

    /* One tap's rows travel at a time. */
    *size = batch_size_with(*size, (BatchSize){2, unrounded, unrounded}, unrounded > 0);

    size_t runs = size->commands > 0 ? larger(limits->queued[stage], 1) : 0;
    plan->capacity = batch_size_with(plan->capacity, *size, runs);
    plan->node_runs = size_sum(plan->node_runs, size_product(places.count, runs));
}

bool npu_plan_create(NpuPlan *plan, const Program *program, const SlotLimits *limits, Shown shown,
                     Error *error)
{
    const Graph *graph = program->graph;
    *plan = (NpuPlan){.places = allocate(graph->node_count, sizeof(Place), error),
                      .state_offsets = allocate(graph->node_count, sizeof(uint32_t), error)};
    if (!npu_check_cache_rows(limits->cache_rows, error))
        return false;

    Survey survey;
    if (!survey_create(&survey, program, limits, true, error) || !plan->places ||
        !plan->state_offsets) {
        survey_free(&survey);
        return false;
    }

    for (size_t id = 1; id < graph->node_count; id++)
        if (graph->nodes[id].is_constant)
            plan->places[id] = (Place){REGION_WEIGHTS, program->sites[id].offset};

    take_scratch(plan, survey.arena_size);
    plan_slots(plan, program, limits);
    for (size_t stage = 0; stage < graph->stage_count; stage++)
        plan_stage(plan, program, limits, &survey, stage, shown);
    survey_free(&survey);
    plan->states = take_scratch(plan, size_product(plan->state_bytes, 1 + MAX_SNAPSHOTS));

    RegionSizes batch = batch_regions(plan->capacity);
    plan->sizes.of[REGION_INPUTS] = batch.of[REGION_INPUTS];
    plan->sizes.of[REGION_OUTPUTS] = batch.of[REGION_OUTPUTS];
    return true;
}

void npu_plan_free(NpuPlan *plan)
{
    free(plan->places);
    free(plan->state_offsets);
}
