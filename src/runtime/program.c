#include "runtime/program.h"

#include "runtime/fold.h"
#include "runtime/npu_plan.h"
#include "runtime/placement.h"
#include "runtime/weights.h"

static void find_stages(Program *program)
{
    for (size_t place = program->schedule.count; place-- > 0;) {
        Span *places = &program->stages[scheduled_node(program, place)->stage.index].places;
        *places = (Span){place, places->count + 1};
    }
}

static void count_operations(Program *program)
{
    for (size_t place = 0; place < program->schedule.count; place++) {
        const Node *node = scheduled_node(program, place);
        StagePlan *stage = &program->stages[node->stage.index];
        StagePart *part = scheduled_site(program, place)->is_on_npu ? &stage->npu : &stage->cpu;
        part->operations += is_operation(node) && !node->joins_previous;
    }
}

bool program_compile(Program *program, Graph *graph, const ProgramOptions *options)
{
    Error *error = graph->error;
    *program = (Program){.graph = graph, .cpu = options->cpu};
    program->constants = region_allocate(&graph->region, graph->node_count, sizeof(Buffer), error);
    program->sites = region_allocate(&graph->region, graph->node_count, sizeof(Site), error);
    program->packed = region_allocate(&graph->region, graph->node_count, sizeof(uint8_t *), error);
    if (failed(error))
        return false;

    mark_live_nodes(graph);
    if (!fold_constants(program, options->pool) || (options->fuse && !fuse_steps(graph)) ||
        !schedule_nodes(graph, options->bundle, &program->schedule))
        return false;

    if (options->cpu.arithmetic == IN_I8)
        mark_flat_constants(graph);
    find_stages(program);
    if (options->npu.link && !place_on_npu(program, &options->npu))
        return false;
    count_operations(program);
    return pack_weights(program, options);
}

void program_free(Program *program)
{
    pages_free(&program->weights);
    npu_pool_free(program->npu.pool);
}

Arithmetic program_arithmetic(const Program *program)
{
    for (size_t place = 0; place < program->schedule.count; place++) {
        const Node *node = scheduled_node(program, place);
        if (has_weight(node) &&
            (scheduled_site(program, place)->is_on_npu
                 ? npu_runs_in_i8(npu_precision(program), program->graph, node)
                 : cpu_weight_arithmetic(&program->cpu, program->graph, node) == IN_I8))
            return IN_I8;
    }
    return program->cpu.arithmetic;
}

Call program_call(const Program *program, size_t place, const Buffer *buffers)
{
    return (Call){.cpu = &program->cpu,
                  .graph = program->graph,
                  .members = program->schedule.order + place,
                  .member_count = bundle_size(program->graph, &program->schedule, place),
                  .buffers = buffers,
                  .packed = program->packed};
}
