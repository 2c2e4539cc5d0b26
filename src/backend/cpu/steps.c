/* The elementwise steps that follow an operation, on a tile that is still in the cache. */
#include <math.h>

#include "backend/cpu/job.h"

typedef struct {
    const Call *call;
    const Node *node;
    size_t row, column; /* where the tile starts */
    size_t next;        /* the first step that has yet to run */
} Steps;

static Source next_operand(const Steps *steps)
{
    Value operand = steps->node->inputs[OWN_INPUTS + steps->next];
    const float *values = steps->call->buffers[operand.id].values;
    if (!operand.id)
        return (Source){0};

    size_t stride =
        is_broadcast(&steps->call->graph->nodes[operand.id]) ? 0 : steps->node->channels;
    return (Source){values + steps->row * stride + steps->column, stride};
}

static bool take_step(Steps *steps, MapOp op, Source *operand)
{
    if (steps->next == steps->node->step_count || steps->node->steps[steps->next] != op)
        return false;

    *operand = next_operand(steps);
    steps->next++;
    return true;
}

/* Takes the next steps if there are several that make an affine pass. */
static bool take_affine(Steps *steps, Affine *affine)
{
    Steps after = *steps;
    take_step(&after, MAP_MULTIPLY, &affine->factor);
    if (!take_step(&after, MAP_ADD, &affine->bias))
        return false;
    take_step(&after, MAP_ADD, &affine->addend);
    affine->floor = take_step(&after, MAP_RELU, &(Source){0}) ? 0 : -INFINITY;
    if (after.next == steps->next + 1)
        return false;

    *steps = after;
    return true;
}

void finish_tile(const Call *call, size_t member, Span rows, Span columns, Source source)
{
    const Kernels *kernels = &call->cpu->kernels;
    const Node *node = call_node(call, member);
    float *output = call->buffers[call->members[member].id].values;
    Target target = {output + rows.first * node->channels + columns.first, node->channels};

    if (node->step_count == 0 && source.values != target.values)
        kernels->map(&(Map){MAP_COPY, rows.count, columns.count, source, .target = target});

    for (Steps steps = {call, node, rows.first, columns.first, 0}; steps.next < node->step_count;) {
        Affine affine = {rows.count, columns.count, source, .target = target};
        if (take_affine(&steps, &affine)) {
            kernels->affine(&affine);
        } else {
            kernels->map(&(Map){node->steps[steps.next], rows.count, columns.count, source,
                                next_operand(&steps), target});
            steps.next++;
        }
        source = (Source){target.values, target.stride};
    }
}
