#include "runtime/weights.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/capacity.h"
#include "runtime/npu_plan.h"

typedef struct {
    /* For a constant, the last node that packed it. For such a node, the one before. */
    Value packer;

    /* Where a constant's floats or a node's weight go. The count is 0 if it shares another's. */
    Span bytes;
    Stage stage; /* the first to need them */
} Storage;

typedef struct {
    const Program *program;
    Storage *storage; /* by value */
    size_t cpu_bytes, npu_bytes;
} WeightLayout;

static bool can_share(const Program *program, Value first, Value second)
{
    const Node *a = &program->graph->nodes[first.id];
    const Node *b = &program->graph->nodes[second.id];
    bool is_on_npu = program->sites[first.id].is_on_npu;
    if (is_on_npu != program->sites[second.id].is_on_npu || a->is_ternary != b->is_ternary ||
        a->ternary_step != b->ternary_step)
        return false;

    return is_on_npu ? npu_packs_alike(npu_precision(program), program->graph, a, b)
                     : cpu_packs_alike(&program->cpu, program->graph, a, b);
}

static void store(WeightLayout *layout, Value value, Stage stage, size_t size, size_t *total)
{
    layout->storage[value.id].bytes = (Span){*total, size};
    layout->storage[value.id].stage = stage;
    *total = size_sum(*total, size);
}

/* An unrolled loop uses each weight many times, and it is packed once. */
static void place_weight(WeightLayout *layout, Value value, Value weight)
{
    const Program *program = layout->program;
    const Graph *graph = program->graph;
    const Node *node = &graph->nodes[value.id];
    Storage *storage = layout->storage;

    for (Value other = storage[weight.id].packer; other.id; other = storage[other.id].packer) {
        if (can_share(program, value, other)) {
            storage[value.id].bytes.first = storage[other.id].bytes.first;
            return;
        }
    }

    storage[value.id].packer = storage[weight.id].packer;
    storage[weight.id].packer = value;
    if (program->sites[value.id].is_on_npu)
        store(layout, value, node->stage, npu_packed_size(npu_precision(program), graph, node),
              &layout->npu_bytes);
    else if (has_weight(node))
        store(layout, value, node->stage, cpu_packed_size(&program->cpu, graph, node),
              &layout->cpu_bytes);
}

/* Release the layout's storage with free(). */
static bool lay_out(WeightLayout *layout, const Program *program)
{
    const Graph *graph = program->graph;
    *layout = (WeightLayout){program,
                             .storage = allocate(graph->node_count, sizeof(Storage), graph->error)};

    for (size_t place = 0; layout->storage && place < program->schedule.count; place++) {
        const Node *node = scheduled_node(program, place);
        for (size_t i = 0; i < MAX_INPUTS; i++) {
            Value value = node->inputs[i];
            const Node *input = &graph->nodes[value.id];
            if (reads_in_place(graph, node, i))
                place_weight(layout, program->schedule.order[place], value);
            else if (value.id && input->is_constant && scheduled_site(program, place)->is_on_npu &&
                     layout->storage[value.id].bytes.count == 0)
                store(layout, value, node->stage, vector_bytes(input->matrix.rows, input->channels),
                      &layout->npu_bytes);
        }
    }
    return layout->storage != NULL;
}

bool measure_npu_weights(const Program *program, size_t *size)
{
    WeightLayout layout;
    bool is_measured = lay_out(&layout, program);
    *size = layout.npu_bytes;
    free(layout.storage);
    return is_measured;
}

static bool copy_constant(const Program *program, uint32_t id, uint8_t *target)
{
    const Graph *graph = program->graph;
    const float *values = program->constants[id].values;
    size_t count = graph->nodes[id].matrix.rows * graph->nodes[id].channels;
    if (!isfinite(largest_magnitude(values, count)))
        return fail(graph->error, SINEW_NOT_FINITE,
                    "the model's weights hold NaN or infinity, which the NPU cannot compute with");

    memcpy(target, values, count * sizeof(float));
    return true;
}

/* Tells a node or a constant where its bytes are, and fills them unless they are another's. */
static bool pack_value(Program *program, Pool *pool, uint32_t id, const Storage *storage)
{
    const Graph *graph = program->graph;
    const Node *node = &graph->nodes[id];
    StagePlan *stage = &program->stages[storage->stage.index];
    Span bytes = storage->bytes;

    if (!node->is_constant && !program->sites[id].is_on_npu) {
        if (has_weight(node))
            program->packed[id] = program->weights.bytes + bytes.first;
        stage->cpu.weight_bytes += bytes.count;
        return bytes.count == 0 || cpu_pack(&program->cpu, pool, graph, node, program->packed[id]);
    }

    program->sites[id].offset = (uint32_t)bytes.first;
    stage->npu.weight_bytes += bytes.count;
    if (bytes.count == 0)
        return true;

    uint8_t *target = extent_bytes(program->npu.pool->regions[REGION_WEIGHTS]) + bytes.first;
    return node->is_constant ? copy_constant(program, id, target)
                             : npu_pack(npu_precision(program), pool, graph, node, target);
}

/* A weight is resident twice while it is packed. The largest, an output head, is the last to run,
 * so going backwards has that happen while little else is in memory. */
static bool pack_all(Program *program, const ProgramOptions *options, const WeightLayout *layout)
{
    const Graph *graph = program->graph;
    size_t done = 0;
    for (uint32_t id = (uint32_t)graph->node_count; --id > 0;) {
        const Storage *storage = &layout->storage[id];
        if (graph->nodes[id].is_live && !pack_value(program, options->pool, id, storage))
            return false;

        done += storage->bytes.count;
        double fraction = (double)done / (double)(layout->cpu_bytes + layout->npu_bytes);
        if (storage->bytes.count > 0 && options->on_packed &&
            !options->on_packed(options->context, fraction))
            return fail(graph->error, SINEW_CANCELLED, "loading was cancelled");
    }
    return true;
}

/* The finest precision whose weights fit in `room`, or else the coarsest. */
static Listing advise_precision(Program trial, size_t bytes, size_t room)
{
    static const char *const names[] = {[IN_I16] = "i16", [IN_I8] = "i8"};
    size_t needed = bytes;
    while (needed > room && trial.cpu.arithmetic < IN_I8) {
        trial.cpu.arithmetic++;
        WeightLayout layout;
        needed = lay_out(&layout, &trial) ? layout.cpu_bytes : bytes;
        free(layout.storage);
    }

    Listing advice = {0};
    if (needed < bytes)
        listing_add(&advice, "%s--precision %s would need %zu MB", needed > room ? "even " : "",
                    names[trial.cpu.arithmetic], megabytes_up(needed));
    return advice;
}

/* pages_allocate would only ask the system again what has just been checked. */
static bool allocate_weights(Program *program, size_t bytes)
{
    Error *error = program->graph->error;
    Capacity capacity = capacity_for(bytes, LIMITS_OF_USING);
    Listing advice = advise_precision(*program, bytes, capacity.left);
    return check_fit(capacity, "the model", bytes, advice.text, error) &&
           pages_reserve(&program->weights, bytes, error);
}

bool pack_weights(Program *program, const ProgramOptions *options)
{
    WeightLayout layout;
    bool is_packed = lay_out(&layout, program) && allocate_weights(program, layout.cpu_bytes) &&
                     pack_all(program, options, &layout);
    free(layout.storage);
    return is_packed;
}
