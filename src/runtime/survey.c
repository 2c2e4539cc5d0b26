#include "runtime/survey.h"

#include <stdlib.h>
#include <string.h>

#include "backend/hexagon/link.h"

/* A bundle's members share one time. */
static void find_lifetimes(Survey *survey, const Program *program, const SlotLimits *limits,
                           bool of_npu)
{
    size_t time = 0;
    for (size_t place = 0; place < program->schedule.count; place++) {
        uint32_t id = program->schedule.order[place].id;
        const Node *node = &program->graph->nodes[id];
        Grid grid = node->op == OP_READ ? limits->of[node->slot.index]
                                        : node_grid(program->graph, node, survey->buffers);
        if (node->op == OP_CACHE)
            grid = sequence(limits->cache_rows);
        survey->buffers[id].grid = grid;

        bool is_elsewhere = node->op == OP_READ || node->op == OP_APPEND || node->op == OP_CACHE ||
                            program->sites[id].is_on_npu != of_npu;
        size_t size = round_up(size_product(grid_rows(grid), node->channels * sizeof(float)),
                               of_npu ? VECTOR_BYTES : CACHE_LINE);
        time = node->joins_previous ? time : place;
        survey->lifetimes[id] = (Lifetime){is_elsewhere ? 0 : size, time, time, 0};
        for (size_t i = 0; i < MAX_INPUTS; i++)
            survey->lifetimes[node->inputs[i].id].last = time;
    }
}

bool survey_create(Survey *survey, const Program *program, const SlotLimits *limits, bool of_npu,
                   Error *error)
{
    size_t count = program->graph->node_count;
    *survey = (Survey){.buffers = allocate(count, sizeof(Buffer), error),
                       .lifetimes = allocate(count, sizeof(Lifetime), error)};
    if (!survey->buffers || !survey->lifetimes)
        return false;

    memcpy(survey->buffers, program->constants, count * sizeof(Buffer));
    find_lifetimes(survey, program, limits, of_npu);
    return plan_arena(survey->lifetimes, count, &survey->arena_size, error);
}

void survey_free(Survey *survey)
{
    free(survey->buffers);
    free(survey->lifetimes);
}
