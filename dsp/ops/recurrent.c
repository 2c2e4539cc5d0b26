/* The operations that carry a state from row to row. A task takes its part of it through all rows.
 */
#include "kernels/causal.h"
#include "kernels/delta.h"
#include "ops/job.h"

/* One of the parts of this size. It is on its way into the cache, or else emptied. */
static Vector *take_state(const Job *job, uint32_t part, uint32_t vectors)
{
    Vector *state = place_address(job->machine, job->command->recurrent.state);
    state += part * vectors;
    if (!job->command->recurrent.starts_empty)
        prefetch(state, lesser(vectors, MOST_PREFETCHED));
    else
        for (uint32_t i = 0; i < vectors; i++)
            state[i] = zeros();
    return state;
}

static void convolve_panel(const void *context, uint32_t panel, uint32_t worker)
{
    const Job *job = context;
    const Command *command = job->command;
    Finish finish = finish_for(job->machine, command);
    Range columns = piece_of(command->channels, PANEL_COLUMNS, panel);
    uint32_t taps = command->recurrent.taps;
    Vector *history = take_state(job, panel, (taps - 1) * HISTORY_ROW);

    CausalPanel causal = {taps, columns.count, command->channels, own_work(job, worker),
                          &job->worst[worker]};
    causal_begin(&causal, job_input(job, 1) + columns.first, history);

    Patch patch;
    patch.columns = columns.count;
    patch.worst = causal.worst;
    for (uint32_t row = 0; row < command->rows; row += TILE_HEIGHT) {
        patch.rows = lesser(TILE_HEIGHT, command->rows - row);
        causal_convolve(&causal, job_input(job, 0) + row * command->channels + columns.first,
                        &patch);
        finish_patch(&finish, &patch, row, columns.first);
    }
    causal_end(&causal, history);
}

void run_causal_convolution(const Job *job)
{
    crew_run(job->machine->crew, units_for(job->command->channels, PANEL_COLUMNS), convolve_panel,
             job);
}

static void delta_head(const void *context, uint32_t head, uint32_t worker)
{
    const Job *job = context;
    const Command *command = job->command;
    const DeltaShape *shape = &command->recurrent.delta;
    uint32_t heads = command->channels / shape->value_size;
    uint32_t key_head =
        shape->is_tiled ? head % shape->key_heads : head / (heads / shape->key_heads);
    uint32_t key_channels = shape->key_heads * shape->key_size;
    Vector *state = take_state(job, head, delta_layout(shape).head);

    DeltaBatch batch = {shape,
                        .stride = 2 * key_channels + command->channels,
                        .rate = job_input(job, 3) + head,
                        .gate_stride = heads,
                        .result_stride = command->channels,
                        .space = own_work(job, worker),
                        .worst = &job->worst[worker]};
    for (uint32_t row = 0; row < command->rows; row += VECTOR_LANES) {
        const float *mixed = job_input(job, 0) + row * batch.stride;
        batch.tokens = lesser(VECTOR_LANES, command->rows - row);
        batch.queries = mixed + key_head * shape->key_size;
        batch.keys = batch.queries + key_channels;
        batch.values = mixed + 2 * key_channels + head * shape->value_size;
        batch.strengths = job_input(job, 1) + row * heads + head;
        batch.paces = job_input(job, 2) + row * heads + head;
        batch.result = job_result(job) + row * command->channels + head * shape->value_size;
        advance_delta_head(&batch, state);
    }
}

void run_gated_delta(const Job *job)
{
    const Command *command = job->command;
    crew_run(job->machine->crew, command->channels / command->recurrent.delta.value_size,
             delta_head, job);
}
