#include "runtime/jobs.h"

#include "base/clock.h"
#include "runtime/state.h"

bool resize_slot(Runner *runner, Slot slot, Grid grid)
{
    Grid limit = runner->limits.of[slot.index];
    if (grid.height > limit.height || grid.width > limit.width)
        return fail(runner->error, SINEW_BAD_INPUT,
                    "the input \"%s\" is %zu x %zu, but the session has room for %zu x %zu",
                    runner->program->graph->slots[slot.index].name, grid.height, grid.width,
                    limit.height, limit.width);

    runner->slots[slot.index].grid = grid;
    return true;
}

bool bind_value(Runner *runner, Value value)
{
    const Graph *graph = runner->program->graph;
    const Node *node = &graph->nodes[value.id];
    Buffer *buffer = &runner->buffers[value.id];
    const Buffer *slot = &runner->slots[node->slot.index];

    if (node->op == OP_READ) {
        *buffer = *slot;
        return true;
    }

    buffer->grid = node_grid(graph, node, runner->buffers);
    if (node->op == OP_APPEND) {
        size_t filled = node->replaces ? 0 : grid_rows(slot->grid);
        buffer->values = slot->values + filled * node->channels;
        return resize_slot(runner, node->slot, sequence(filled + grid_rows(buffer->grid)));
    }
    if (node->op == OP_CACHE) {
        buffer->grid = sequence(runner->kept_rows + grid_rows(buffer->grid));
        if (buffer->grid.height > runner->limits.cache_rows)
            return fail(runner->error, SINEW_BAD_INPUT, "the session's caches hold only %zu rows",
                        runner->limits.cache_rows);
    }
    if (value.id == runner->state.first.id)
        state_advance(runner, grid_rows(buffer->grid));
    return node_check_rows(graph, value, runner->buffers, runner->error);
}

bool may_go_on(Runner *runner)
{
    if (atomic_load_explicit(&runner->is_cancelled, memory_order_relaxed))
        error_set(runner->error, SINEW_CANCELLED, "the request was cancelled");
    return !failed(runner->error);
}

Timing describe_job(const Call *call, const char *device)
{
    const Graph *graph = call->graph;
    const Node *node = &graph->nodes[call->members[0].id];
    Timing timing = {.stage = graph->stages[node->stage.index],
                     .operation = op_name(node->op),
                     .rows = cpu_rows_written(call),
                     .inputs = channels_of(graph, node->inputs[has_weight(node) ? 1 : 0]),
                     .arithmetic = cpu_arithmetic(call),
                     .device = device};
    for (size_t member = 0; member < call->member_count; member++)
        timing.outputs += channels_of(graph, call->members[member]);
    return timing;
}

static void run_timed(const Runner *runner, const Call *call)
{
    Timing timing = describe_job(call, CPU_NAME);
    double start = clock_seconds();
    timing.threaded = cpu_run(call, &runner->workspace);
    timing.seconds = clock_seconds() - start;
    runner->observer.on_timing(runner->observer.context, &timing);
}

static void show_tap(const Runner *runner, const Node *tap)
{
    const Observer *observer = &runner->observer;
    Value value = tap->inputs[0];
    Buffer shown = runner->buffers[value.id];
    size_t rows = grid_rows(shown.grid);
    size_t width = channels_of(runner->program->graph, value);

    /* The recorder has shown the unrounded rows that are on the NPU. */
    if (!tap->is_unrounded)
        runner_tap(runner, tap->name, shown.values, rows, width);
    else if (observer->on_rounding && !runner->program->sites[value.id].is_on_npu)
        observer->on_rounding(observer->context, tap->name, shown.values, rows, width);
}

void run_on_host(Runner *runner, const Call *call)
{
    const Node *node = &call->graph->nodes[call->members[0].id];
    if (node->op == OP_READ || cpu_rows_written(call) == 0 ||
        !node_check_indices(call->graph, node, runner->buffers, runner->error))
        return;

    if (node->op == OP_TAP) {
        show_tap(runner, node);
        return;
    }

    runner->totals->cpu_operations++;
    if (runner->observer.on_timing)
        run_timed(runner, call);
    else
        cpu_run(call, &runner->workspace);
}
