#include "runtime/recorder.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/jobs.h"
#include "runtime/state.h"

bool recorder_create(Runner *runner, Error *error)
{
    Recorder *recorder = runner->recorder = allocate(1, sizeof(Recorder), error);
    if (!recorder)
        return false;

    NpuPlan *plan = &recorder->plan;
    const Program *program = runner->program;
    Shown shown = {runner->observer.on_tap, runner->observer.on_rounding};
    if (npu_plan_create(plan, program, &runner->limits, shown, error) &&
        batch_create(&recorder->batch, program->npu.pool, plan->capacity, &plan->sizes, error))
        recorder->bindings = allocate(plan->node_runs, sizeof(Binding), error);
    return recorder->bindings != NULL;
}

void recorder_free(Recorder *recorder)
{
    if (!recorder)
        return;

    npu_plan_free(&recorder->plan);
    batch_free(&recorder->batch);
    free(recorder->bindings);
    free(recorder);
}

static void clear(Recorder *recorder)
{
    batch_clear(&recorder->batch);
    recorder->binding_count = 0;
    recorder->awaited_slots = 0;
}

bool recorder_begin(Recorder *recorder)
{
    Batch *batch = &recorder->batch;
    uint64_t before = batch->life;
    bool has_caches = recorder->plan.cache_bytes > 0 || recorder->plan.state_bytes > 0;
    batch->life = has_caches ? link_life(batch->pool->link) : 0;
    clear(recorder);
    return !has_caches || batch->life == before;
}

/* ---- Before the call ---- */

static Place slot_row(const Runner *runner, Slot slot, size_t row)
{
    Place place = runner->recorder->plan.slots[slot.index];
    size_t channels = runner->program->graph->slots[slot.index].channels;
    place.offset += (uint32_t)(row * channels * sizeof(float));
    return place;
}

static void record_copy(Batch *batch, Place target, Place source, size_t rows, size_t channels)
{
    Command command = copy_command(target, source, (uint32_t)rows, (uint32_t)channels);
    batch_add(batch, &command);
}

void record_host_rows(Runner *runner, Slot slot, const float *values, size_t rows)
{
    Batch *batch = &runner->recorder->batch;
    size_t channels = runner->program->graph->slots[slot.index].channels;
    size_t filled = grid_rows(runner->slots[slot.index].grid);
    if (!batch_has_room(batch, (BatchSize){1, vector_bytes(rows, channels), 0}))
        recorder_finish(runner);

    if (!failed(runner->error) && resize_slot(runner, slot, sequence(filled + rows)))
        record_copy(batch, slot_row(runner, slot, filled),
                    batch_upload(batch, values, rows, channels).place, rows, channels);
}

static Place state_place(const NpuPlan *plan, size_t place, uint32_t offset)
{
    return (Place){REGION_SCRATCH,
                   plan->states.offset + (uint32_t)(place * plan->state_bytes) + offset};
}

/* It does not wait, as a later failure would drop it. */
void recorder_copy_state(Runner *runner, size_t to, size_t from)
{
    const NpuPlan *plan = &runner->recorder->plan;
    Batch *batch = &runner->recorder->batch;
    if (plan->state_bytes == 0)
        return;

    if (!batch_has_room(batch, (BatchSize){.commands = 1}))
        recorder_finish(runner);
    record_copy(batch, state_place(plan, to, 0), state_place(plan, from, 0),
                plan->state_bytes / VECTOR_BYTES, VECTOR_BYTES / sizeof(float));
    recorder_finish(runner);
}

/* Readers on the host use the uploaded copy too, which leaves the slot free to be filled again. */
static void record_read(Runner *runner, Value value)
{
    Recorder *recorder = runner->recorder;
    const Node *node = &runner->program->graph->nodes[value.id];
    const Site *site = &runner->program->sites[value.id];
    Buffer *buffer = &runner->buffers[value.id];

    if (site->is_on_npu) {
        recorder->plan.places[value.id] = slot_row(runner, node->slot, 0);
    } else if (site->npu_reads) {
        SharedRows copy =
            batch_upload(&recorder->batch, buffer->values, grid_rows(buffer->grid), node->channels);
        recorder->plan.places[value.id] = copy.place;
        buffer->values = copy.values;
    } else {
        recorder->awaited_slots |= 1U << node->slot.index;
    }
}

static void record_append(Runner *runner, Value value, Binding *binding)
{
    Recorder *recorder = runner->recorder;
    const Node *node = &runner->program->graph->nodes[value.id];
    size_t rows = grid_rows(runner->buffers[value.id].grid);

    if (slot_is_on_npu(runner->program, node->slot)) {
        size_t filled = grid_rows(runner->slots[node->slot.index].grid);
        recorder->plan.places[value.id] = slot_row(runner, node->slot, filled - rows);
        return;
    }

    recorder->awaited_slots |= 1U << node->slot.index;
    if (runner->program->sites[value.id].is_on_npu) {
        SharedRows output = batch_output(&recorder->batch, rows, node->channels);
        recorder->plan.places[value.id] = output.place;
        binding->appended = output.values;
    }
}

static void record_command(Runner *runner, Value value)
{
    const Program *program = runner->program;
    const Graph *graph = program->graph;
    const Node *node = &graph->nodes[value.id];
    const NpuPlan *plan = &runner->recorder->plan;
    const Place *places = plan->places;

    /* The NPU checks the indices that it computes. */
    if (!program->sites[node->inputs[1].id].is_on_npu &&
        !node_check_indices(graph, node, runner->buffers, runner->error))
        return;

    Command command = npu_command(npu_precision(program), graph, value, runner->buffers);
    command.result = places[value.id];
    for (size_t i = 0; i < OWN_INPUTS; i++)
        command.inputs[i] = reads_in_place(graph, node, i)
                                ? (Place){REGION_WEIGHTS, program->sites[value.id].offset}
                                : places[node->inputs[i].id];
    for (size_t step = 0; step < node->step_count; step++)
        command.steps[step].operand = places[node->inputs[OWN_INPUTS + step].id];
    if (has_state(node)) {
        command.recurrent.state = state_place(plan, LIVE_STATE, plan->state_offsets[value.id]);
        command.recurrent.starts_empty = runner->kept_rows == 0;
    }
    batch_add(&runner->recorder->batch, &command);
}

static void record_node(Runner *runner, size_t place)
{
    Recorder *recorder = runner->recorder;
    Value value = runner->program->schedule.order[place];
    const Node *node = scheduled_node(runner->program, place);
    if (!bind_value(runner, value))
        return;

    Binding *binding = &recorder->bindings[recorder->binding_count++];
    *binding = (Binding){.place = place, .command = recorder->batch.used.commands};
    if (node->op == OP_READ)
        record_read(runner, value);
    else if (node->op == OP_APPEND)
        record_append(runner, value, binding);

    if (is_operation(node) && runner->program->sites[value.id].is_on_npu)
        record_command(runner, value);
    binding->buffer = runner->buffers[value.id];
}

static void bring_back(Runner *runner, Binding *binding)
{
    Batch *batch = &runner->recorder->batch;
    Value value = runner->program->schedule.order[binding->place];
    if (!comes_back(&runner->program->sites[value.id], runner->observer.on_tap))
        return;

    size_t rows = grid_rows(binding->buffer.grid);
    size_t channels = channels_of(runner->program->graph, value);
    SharedRows output = batch_output(batch, rows, channels);
    record_copy(batch, output.place, runner->recorder->plan.places[value.id], rows, channels);
    binding->buffer.values = output.values;
}

/* A slot is uploaded when its read is recorded, so its rows must be there by then. */
static bool can_wait(const Runner *runner, Stage stage)
{
    const Recorder *recorder = runner->recorder;
    Span places = runner->program->stages[stage.index].places;
    for (size_t i = 0; recorder->awaited_slots && i < places.count; i++) {
        const Node *node = scheduled_node(runner->program, places.first + i);
        if (node->op == OP_READ && scheduled_site(runner->program, places.first + i)->npu_reads &&
            recorder->awaited_slots >> node->slot.index & 1)
            return false;
    }

    /* What is left of an interrupted run reads buffers that another run would bind anew. */
    size_t resumed = recorder->binding_count > 0 ? recorder->bindings[0].place : 0;
    if (resumed > places.first && resumed < places.first + places.count)
        return false;

    return batch_has_room(&recorder->batch, recorder->plan.stages[stage.index]) &&
           recorder->binding_count + places.count <= recorder->plan.node_runs;
}

static void run_recorded(Runner *runner);

/* In the middle of a stage, whose later nodes still need the rows that travelled before `kept`. */
static void interrupt(Runner *runner, BatchSize kept)
{
    run_recorded(runner);
    runner->recorder->batch.used = (BatchSize){0, kept.input_bytes, kept.output_bytes};
}

/* Each tap takes two calls of its own, as all of a model's unrounded rows would fit no pool. */
static void show_unrounded(Runner *runner, const Node *tap)
{
    Batch *batch = &runner->recorder->batch;
    Value value = tap->inputs[0];
    Place place = runner->recorder->plan.places[value.id];
    size_t rows = grid_rows(runner->buffers[value.id].grid);
    size_t width = channels_of(runner->program->graph, value);
    BatchSize kept = batch->used;

    SharedRows output = batch_output(batch, rows, width);
    record_copy(batch, output.place, place, rows, width);
    interrupt(runner, kept);
    if (failed(runner->error) || rows == 0)
        return;

    SharedRows input = batch_upload(batch, output.values, rows, width);
    runner->observer.on_rounding(runner->observer.context, tap->name, input.values, rows, width);
    record_copy(batch, place, input.place, rows, width);
    if (runner->program->sites[value.id].cpu_reads) {
        /* The CPU's copy is in the outputs, which only the NPU may write. */
        const uint8_t *outputs = extent_bytes(batch->regions[REGION_OUTPUTS]);
        size_t offset = (size_t)((const uint8_t *)runner->buffers[value.id].values - outputs);
        record_copy(batch, (Place){REGION_OUTPUTS, (uint32_t)offset}, input.place, rows, width);
    }
    interrupt(runner, kept);
}

void record_stage(Runner *runner, Stage stage)
{
    const Program *program = runner->program;
    Recorder *recorder = runner->recorder;
    if (!can_wait(runner, stage))
        recorder_finish(runner);

    Span places = program->stages[stage.index].places;
    for (size_t place = places.first; place < places.first + places.count;) {
        size_t first = recorder->binding_count;
        size_t end = place + bundle_size(program->graph, &program->schedule, place);
        for (; place < end; place++) {
            if (failed(runner->error))
                return;
            record_node(runner, place);
        }

        /* A job's commands must be neighbours, so its copies follow all of them. */
        for (size_t i = first; i < recorder->binding_count; i++)
            bring_back(runner, &recorder->bindings[i]);

        const Node *last = scheduled_node(program, place - 1);
        if (runner->observer.on_rounding && taps_npu_rounding(program, last))
            show_unrounded(runner, last);
    }
}

/* ---- After the call ---- */

static void account_for_job(Runner *runner, const Call *call, const Binding *binding)
{
    const Node *node = scheduled_node(runner->program, binding->place);
    size_t rows = is_operation(node) ? cpu_rows_written(call) : 0;
    if (rows == 0)
        return;

    runner->totals->npu_operations++;
    if (binding->appended)
        memcpy(binding->buffer.values, binding->appended, rows * node->channels * sizeof(float));

    if (runner->observer.on_timing) {
        Timing timing = describe_job(call, NPU_NAME);
        timing.threaded = runner->program->npu.info.threads > 1;
        batch_add_costs(&runner->recorder->batch, (Span){binding->command, call->member_count},
                        &timing);
        runner->observer.on_timing(runner->observer.context, &timing);
    }
}

static void send(Runner *runner)
{
    Receipt receipt = {0};
    batch_send(&runner->recorder->batch, runner->observer.on_timing, &runner->is_cancelled,
               &receipt, runner->error);

    sinew_session_info *totals = runner->totals;
    totals->npu_calls++;
    totals->npu_submit_seconds += receipt.submit_seconds;
    totals->npu_cache_seconds += receipt.cache_seconds;
    totals->npu_compute_seconds += receipt.compute_seconds;
}

static void run_recorded(Runner *runner)
{
    Recorder *recorder = runner->recorder;
    if (recorder->batch.used.commands > 0 && may_go_on(runner))
        send(runner);

    for (size_t next = 0; next < recorder->binding_count && may_go_on(runner);) {
        const Binding *bindings = &recorder->bindings[next];
        Call call = program_call(runner->program, bindings->place, runner->buffers);
        for (size_t member = 0; member < call.member_count; member++)
            runner->buffers[call.members[member].id] = bindings[member].buffer;
        next += call.member_count;

        if (scheduled_site(runner->program, bindings->place)->is_on_npu)
            account_for_job(runner, &call, bindings);
        else
            run_on_host(runner, &call);
    }
    clear(recorder);
}

void recorder_finish(Runner *runner)
{
    run_recorded(runner);
    state_settle(runner);
}
