/* The operations that need no matrix product. */
#include "kernels/rows.h"
#include "ops/job.h"

static void share_rows(const Job *job, const void *context, CrewTask *task)
{
    const Command *command = job->command;
    crew_run(job->machine->crew, units_for(command->rows, rows_for_task(command->channels)), task,
             context);
}

static Range task_rows(const Job *job, uint32_t task)
{
    return piece_of(job->command->rows, rows_for_task(job->command->channels), task);
}

static void copy_task(const void *context, uint32_t task, uint32_t worker)
{
    (void)worker;
    const Job *job = context;
    uint32_t channels = job->command->channels;
    uint32_t split = job->command->copy.first_rows;
    Range rows = task_rows(job, task);
    uint32_t before = rows.first < split ? lesser(rows.count, split - rows.first) : 0;

    float *result = job_result(job) + rows.first * channels;
    if (before > 0)
        copy_floats(result, job_input(job, 0) + rows.first * channels, before * channels);
    if (before < rows.count)
        copy_floats(result + before * channels,
                    job_input(job, 1) + (rows.first + before - split) * channels,
                    (rows.count - before) * channels);
}

void run_copy(const Job *job)
{
    share_rows(job, job, copy_task);
}

static void slice_task(const void *context, uint32_t task, uint32_t worker)
{
    (void)worker;
    const Job *job = context;
    const Command *command = job->command;
    const float *x = job_input(job, 0) + command->slice.first;
    float *result = job_result(job);

    Range rows = task_rows(job, task);
    for (uint32_t row = rows.first; row < rows.first + rows.count; row++)
        copy_floats(result + row * command->channels, x + row * command->slice.of,
                    command->channels);
}

void run_slice(const Job *job)
{
    share_rows(job, job, slice_task);
}

static float *group_shifts(const Job *job)
{
    return (float *)job->shared;
}

static float *group_gains(const Job *job)
{
    return (float *)(job->shared + group_norm_row(job->command->channels));
}

static void normalise_patch(const Job *job, Patch *patch, uint32_t column)
{
    patch_step(patch, STEP_ADD, group_shifts(job) + column, 0);
    patch_step(patch, STEP_MULTIPLY, group_gains(job) + column, 0);
    patch_step(patch, STEP_ADD, job_input(job, 2) + column, 0);
}

/* A group norm ends as a map does, once its groups are measured. */
static void map_task(const void *context, uint32_t task, uint32_t worker)
{
    const Job *job = context;
    Finish finish = finish_for(job->machine, job->command);
    Range rows = piece_of(job->command->rows, TILE_HEIGHT, task);
    const float *x = job_input(job, 0) + rows.first * finish.channels;

    Patch patch;
    patch.rows = rows.count;
    patch.worst = &job->worst[worker];
    for (uint32_t column = 0; column < finish.channels; column += PANEL_COLUMNS) {
        patch.columns = lesser(PANEL_COLUMNS, finish.channels - column);
        patch_load(&patch, x + column, finish.channels);
        if (job->command->operation == DSP_GROUP_NORM)
            normalise_patch(job, &patch, column);
        finish_patch(&finish, &patch, rows.first, column);
    }
}

void run_map(const Job *job)
{
    crew_run(job->machine->crew, units_for(job->command->rows, TILE_HEIGHT), map_task, job);
}

/* The part of the window at this output that is inside one side of the picture. */
static Range window_inside(const Sweep *sweep, uint32_t output, uint32_t side)
{
    uint32_t start = output * sweep->stride;
    uint32_t first = start > sweep->padding ? start - sweep->padding : 0;
    return (Range){first, lesser(start + sweep->size - sweep->padding, side) - first};
}

static void pool_line(const void *context, uint32_t y, uint32_t worker)
{
    const Job *job = context;
    const Sweep *sweep = &job->command->pool;
    uint32_t across = sweep_side(sweep, sweep->width);
    float *result = job_result(job) + y * across * sweep->channels;

    Range lines = window_inside(sweep, y, sweep->height);
    Area area = {.lines = lines.count,
                 .stride = sweep->width * sweep->channels,
                 .channels = sweep->channels,
                 .worst = &job->worst[worker]};
    const float *pixels = job_input(job, 0) + lines.first * area.stride;
    for (uint32_t x = 0; x < across; x++, result += sweep->channels) {
        Range columns = window_inside(sweep, x, sweep->width);
        area.pixels = pixels + columns.first * sweep->channels;
        area.across = columns.count;
        largest_in_area(result, &area);
    }
}

void run_max_pool(const Job *job)
{
    const Sweep *sweep = &job->command->pool;
    crew_run(job->machine->crew, sweep_side(sweep, sweep->height), pool_line, job);
}

static void norm_task(const void *context, uint32_t task, uint32_t worker)
{
    const Job *job = context;
    const Command *command = job->command;
    RowNorm norm = {.width = command->norm.width,
                    .is_centred = command->norm.is_centred,
                    .weight = job_input(job, 1),
                    .bias = job_input(job, 2),
                    .epsilon = &command->norm.epsilon,
                    .digits = own_work(job, worker),
                    .worst = &job->worst[worker]};

    Range rows = task_rows(job, task);
    uint32_t start = rows.first * command->channels;
    normalise_rows(&norm, job_result(job) + start, job_input(job, 0) + start,
                   rows.count * (command->channels / norm.width));
}

void run_norm(const Job *job)
{
    share_rows(job, job, norm_task);
}

static void measure_group_task(const void *context, uint32_t group, uint32_t worker)
{
    const Job *job = context;
    const Command *command = job->command;
    uint32_t first = group * command->norm.width;
    GroupNorm norm = {.values = job_input(job, 0) + first,
                      .rows = command->rows,
                      .width = command->norm.width,
                      .stride = command->channels,
                      .weight = job_input(job, 1) + first,
                      .epsilon = &command->norm.epsilon,
                      .worst = &job->worst[worker]};
    measure_group(&norm, group_shifts(job) + first, group_gains(job) + first);
}

void run_norm_of_groups(const Job *job)
{
    const Command *command = job->command;
    crew_run(job->machine->crew, command->channels / command->norm.width, measure_group_task, job);
    run_map(job);
}

static void rope_task(const void *context, uint32_t task, uint32_t worker)
{
    const Job *job = context;
    const Command *command = job->command;
    RowRotation rotation = {.heads = command->channels / command->rope.head_size,
                            .head_size = command->rope.head_size,
                            .turned = command->rope.turned,
                            .pairs_neighbours = command->rope.pairs_neighbours,
                            .worst = &job->worst[worker]};

    Range rows = task_rows(job, task);
    for (uint32_t row = rows.first; row < rows.first + rows.count; row++) {
        rotation.table = job_input(job, 1) + row * rotation.turned;
        rotate_row(&rotation, job_result(job) + row * command->channels,
                   job_input(job, 0) + row * command->channels);
    }
}

void run_rope(const Job *job)
{
    share_rows(job, job, rope_task);
}

static void gather_task(const void *context, uint32_t task, uint32_t worker)
{
    (void)worker;
    const Job *job = context;
    const Command *command = job->command;
    const uint8_t *table = place_address(job->machine, command->inputs[0]);
    uint32_t last = command->gather.table_rows - 1;
    uint32_t channels = command->gather.table_channels;
    uint32_t stride = table_row_bytes(command->gather.kind, channels);
    uint32_t each = command->channels / channels;

    /* The indices were checked, but a result that overlaps them could have changed them. */
    Range rows = task_rows(job, task);
    for (uint32_t i = rows.first * each; i < (rows.first + rows.count) * each; i++) {
        uint32_t index = lesser(index_from_float(job_input(job, 1) + i, last), last);
        read_table_row((TableKind)command->gather.kind, job_result(job) + i * channels,
                       table + index * stride, channels);
    }
}

bool run_gather(const Job *job)
{
    const Command *command = job->command;
    const float *indices = job_input(job, 1);
    uint32_t last = command->gather.table_rows - 1;
    for (uint32_t i = command->rows * (command->channels / command->gather.table_channels);
         i-- > 0;)
        if (index_from_float(indices + i, last) > last)
            return false;

    share_rows(job, job, gather_task);
    return true;
}
