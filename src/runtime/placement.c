#include "runtime/placement.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/cuts.h"
#include "runtime/npu_plan.h"
#include "runtime/weights.h"

static bool only_gathers(const Program *program, Span places)
{
    bool has_table = false;
    for (size_t place = places.first; place < places.first + places.count; place++) {
        const Node *node = scheduled_node(program, place);
        if (node->op == OP_GATHER)
            has_table |= reads_in_place(program->graph, node, 0);
        else if (is_operation(node) && node->op != OP_APPEND && node->op != OP_MAP)
            return false;
    }
    return has_table;
}

/* A slot stays on the NPU if only the NPU appends to it, and the NPU reads it. */
static void site_slots(Program *program)
{
    uint32_t npu_appends = 0;
    uint32_t cpu_appends = 0;
    uint32_t npu_reads = 0;
    for (size_t place = 0; place < program->schedule.count; place++) {
        const Node *node = scheduled_node(program, place);
        const Site *site = scheduled_site(program, place);
        if (node->op == OP_APPEND)
            *(site->is_on_npu ? &npu_appends : &cpu_appends) |= 1U << node->slot.index;
        else if (node->op == OP_READ && site->npu_reads)
            npu_reads |= 1U << node->slot.index;
    }

    program->npu.slots = npu_appends & npu_reads & ~cpu_appends;
    for (size_t place = 0; place < program->schedule.count; place++) {
        const Node *node = scheduled_node(program, place);
        if (node->op == OP_READ)
            scheduled_site(program, place)->is_on_npu = slot_is_on_npu(program, node->slot);
    }
}

/* The NPU gets the operations before `cut`. */
static void site_nodes(Program *program, size_t cut, bool with_tables)
{
    memset(program->sites, 0, program->graph->node_count * sizeof(Site));
    for (size_t place = 0; place < program->schedule.count; place++) {
        const Node *node = scheduled_node(program, place);
        size_t stage = node->stage.index;
        bool is_on_npu = place < cut && is_operation(node) && !stays_on_cpu(program, stage) &&
                         (with_tables || !program->stages[stage].only_gathers);
        scheduled_site(program, place)->is_on_npu = is_on_npu;

        for (size_t i = 0; i < MAX_INPUTS; i++) {
            Site *input = &program->sites[node->inputs[i].id];
            input->npu_reads |= is_on_npu;
            input->cpu_reads |= !is_on_npu && is_operation(node);
            input->is_tapped |= node->op == OP_TAP && !node->is_unrounded;
        }
    }
    site_slots(program);
}

/* What the pool must hold for the nodes as they are sited. */
static bool measure(const Program *program, const SlotLimits *limits, RegionSizes *sizes)
{
    NpuPlan plan;
    bool is_planned = npu_plan_create(&plan, program, limits, (Shown){0}, program->graph->error);
    *sizes = plan.sizes;
    npu_plan_free(&plan);
    return is_planned && measure_npu_weights(program, &sizes->of[REGION_WEIGHTS]);
}

/* Tries the cuts from the last, and leaves the sites at the first that fits. */
static bool split(Program *program, const NpuOptions *options, const bool *may_cut,
                  RegionSizes *sizes)
{
    size_t least = program->npu.whole_bytes;
    for (size_t cut = program->schedule.count; cut > 0; cut--) {
        if (!may_cut[cut])
            continue;

        site_nodes(program, cut, false);
        if (!measure(program, options->limits, sizes))
            return false;
        if (regions_total(sizes) <= options->pool_bytes)
            return true;
        least = smaller(least, regions_total(sizes));
    }

    return fail(program->graph->error, SINEW_UNSUPPORTED,
                "the NPU's pool of %zu bytes is too small: the model's first layer and a session "
                "need %zu, and all of it %zu",
                options->pool_bytes, least, program->npu.whole_bytes);
}

static bool fit_pool(Program *program, const NpuOptions *options, RegionSizes *sizes)
{
    const Graph *graph = program->graph;
    for (size_t place = 0; place < program->schedule.count; place++) {
        const Node *node = scheduled_node(program, place);
        if (is_operation(node) && !stays_on_cpu(program, node->stage.index) &&
            !npu_check_node(graph, node))
            return false;
    }

    site_nodes(program, program->schedule.count, true);
    if (!measure(program, options->limits, sizes))
        return false;
    program->npu.whole_bytes = regions_total(sizes);
    if (program->npu.whole_bytes <= options->pool_bytes)
        return true;

    for (size_t stage = 0; stage < graph->stage_count; stage++)
        program->stages[stage].only_gathers = only_gathers(program, program->stages[stage].places);

    bool *may_cut = find_cuts(program);
    bool fits = may_cut && split(program, options, may_cut, sizes);
    free(may_cut);
    return fits;
}

bool place_on_npu(Program *program, const NpuOptions *options)
{
    Graph *graph = program->graph;
    NpuShare *npu = &program->npu;
    npu->info = link_describe(options->link);

    Error *error = graph->error;
    if (options->is_optional)
        graph->error = &npu->refusal;

    RegionSizes sizes = {0};
    if (fit_pool(program, options, &sizes))
        npu->pool = npu_pool_create(options->link, &sizes, graph->error);
    if (!npu->pool)
        site_nodes(program, 0, false);

    npu->info.pool_bytes = regions_total(&sizes);
    npu->info.weight_bytes = sizes.of[REGION_WEIGHTS];
    graph->error = error;
    return !failed(error);
}
