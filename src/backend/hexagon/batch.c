/* Commands follow the rows in the inputs, and their costs follow the rows in the outputs. So a call
 * maintains caches for only what it uses. */
#include "backend/hexagon/batch.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

BatchSize batch_size_with(BatchSize size, BatchSize more, size_t times)
{
    return (BatchSize){size_sum(size.commands, size_product(more.commands, times)),
                       size_sum(size.input_bytes, size_product(more.input_bytes, times)),
                       size_sum(size.output_bytes, size_product(more.output_bytes, times))};
}

static size_t with_list(size_t row_bytes, size_t count, size_t size)
{
    return size_sum(row_bytes, round_up(size_product(count, size), VECTOR_BYTES));
}

RegionSizes batch_regions(BatchSize capacity)
{
    RegionSizes sizes = {0};
    sizes.of[REGION_INPUTS] = with_list(capacity.input_bytes, capacity.commands, sizeof(Command));
    sizes.of[REGION_OUTPUTS] =
        with_list(capacity.output_bytes, capacity.commands, sizeof(CommandCost));
    return sizes;
}

bool batch_create(Batch *batch, NpuPool *pool, BatchSize capacity, const RegionSizes *sizes,
                  Error *error)
{
    *batch = (Batch){.pool = pool, .capacity = capacity};
    if (regions_take(pool, sizes, batch->regions, error))
        batch->commands = allocate(capacity.commands, sizeof(Command), error);
    return batch->commands != NULL;
}

void batch_free(Batch *batch)
{
    if (batch->pool)
        regions_give_back(batch->pool, batch->regions);
    free(batch->commands);
}

bool batch_has_room(const Batch *batch, BatchSize more)
{
    BatchSize size = batch_size_with(batch->used, more, 1);
    return size.commands <= batch->capacity.commands &&
           size.input_bytes <= batch->capacity.input_bytes &&
           size.output_bytes <= batch->capacity.output_bytes;
}

static SharedRows take_rows(const Batch *batch, RegionRole role, size_t *used, size_t size)
{
    size_t offset = *used;
    *used += size;
    return (SharedRows){{role, (uint32_t)offset},
                        (float *)(extent_bytes(batch->regions[role]) + offset)};
}

SharedRows batch_upload(Batch *batch, const float *values, size_t rows, size_t channels)
{
    SharedRows copy =
        take_rows(batch, REGION_INPUTS, &batch->used.input_bytes, vector_bytes(rows, channels));
    memcpy(copy.values, values, rows * channels * sizeof(float));
    return copy;
}

SharedRows batch_output(Batch *batch, size_t rows, size_t channels)
{
    return take_rows(batch, REGION_OUTPUTS, &batch->used.output_bytes,
                     vector_bytes(rows, channels));
}

void batch_add(Batch *batch, const Command *command)
{
    if (command->rows > 0)
        batch->commands[batch->used.commands++] = *command;
}

bool batch_send(Batch *batch, bool is_timed, const atomic_bool *is_cancelled, Receipt *receipt,
                Error *error)
{
    BatchSize used = batch->used;
    Submission submission = {.command_offset = used.input_bytes,
                             .command_count = used.commands,
                             .is_timed = is_timed,
                             .cost_offset = used.output_bytes,
                             .is_cancelled = is_cancelled,
                             .life = batch->life};
    Extent *regions = memcpy(submission.regions, batch->regions, sizeof batch->regions);
    RegionSizes sizes = batch_regions(used);
    regions[REGION_INPUTS].size = sizes.of[REGION_INPUTS];
    regions[REGION_OUTPUTS].size = is_timed ? sizes.of[REGION_OUTPUTS] : used.output_bytes;
    memcpy(extent_bytes(regions[REGION_INPUTS]) + used.input_bytes, batch->commands,
           used.commands * sizeof(Command));

    if (!link_call(batch->pool->link, &submission, receipt, error))
        return false;
    batch->life = receipt->life;
    return true;
}

void batch_add_costs(const Batch *batch, Span commands, Timing *timing)
{
    const uint8_t *list = extent_bytes(batch->regions[REGION_OUTPUTS]) + batch->used.output_bytes;
    const CommandCost *costs = (const CommandCost *)list + commands.first;
    for (size_t i = 0; i < commands.count; i++) {
        timing->seconds += (costs[i].nanoseconds_high * 0x1p32 + costs[i].nanoseconds_low) * 1e-9;
        timing->packets += costs[i].packets;
    }
}
