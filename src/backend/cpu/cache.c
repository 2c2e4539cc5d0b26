/* Appends to the cache of keys and values. */
#include "backend/cpu/cache.h"

#include <math.h>
#include <string.h>

#include "kernels/constants.h"

/* BLOCK codes of this size have the greatest norm that an i16 product allows. */
#define VALUE_PEAK 2895.0f

static KeyBlock carve_block(Carver *carver, const Cpu *cpu, size_t head_size)
{
    bool is_integer = cpu->arithmetic != IN_F32;
    KeyBlock block = {0};
    block.keys = carve_panels(carver, is_integer, BLOCK, head_size);
    block.values = carve_panels(carver, is_integer, head_size, BLOCK);
    if (is_integer)
        block.row_scales = carve(carver, BLOCK, sizeof(float));
    return block;
}

static size_t head_bytes(const Cpu *cpu, size_t head_size)
{
    Carver measure = {0};
    carve_block(&measure, cpu, head_size);
    return measure.used;
}

size_t cpu_cache_block_size(const Cpu *cpu, const Node *node)
{
    return size_product(node->channels / node->head_size, head_bytes(cpu, node->head_size));
}

KeyBlock cached_block(const Job *job, Value cache, size_t head, size_t block)
{
    const Call *call = job->call;
    size_t head_size = call->graph->nodes[cache.id].head_size;
    size_t offset = block * job->workspace->cache_stride + head * head_bytes(call->cpu, head_size);
    Carver carver = {(uint8_t *)call->buffers[cache.id].values + offset, 0};
    return carve_block(&carver, call->cpu, head_size);
}

void mark_infinite_keys(const Panels *keys, Span columns, Source rows)
{
    for (size_t i = 0, column = columns.first; !keys->is_integer && i < columns.count;
         i++, column++) {
        float *first_line = (float *)(keys->codes + column / PANEL * keys->stride);
        if (isinf(largest_magnitude(rows.values + i * rows.stride, keys->depth)))
            first_line[column % PANEL] = NAN;
    }
}

ScratchSize cache_scratch_size(const Call *call)
{
    Carver measure = {0};
    carve_packing_space(&measure, call_node(call, 0)->head_size);
    return (ScratchSize){0, measure.used};
}

static void store_floats(const Panels *values, size_t row, const float *head, size_t head_size)
{
    for (size_t first = 0; first < head_size; first += PANEL)
        memcpy(values->codes + first / PANEL * values->stride + row * LINE, head + first,
               smaller(PANEL, head_size - first) * sizeof(float));
}

/* Returns the row's scale. */
static float store_codes(const Panels *values, size_t row, const float *head, size_t head_size)
{
    float scale = largest_magnitude(head, head_size) / VALUE_PEAK + LEAST_SCALE;
    float inverse = 1 / scale;

    /* The addend rounds to a whole number, and leaves it in the lowest bits. */
    const float rounder = 0x1.8p23f;
    const unsigned shift = row % 2 * 16;
    const uint32_t own = 0xffffU << shift;

    /* A code outlives a failed request, and one out of range would spoil its neighbours' sums. */
    const uint32_t kept = isfinite(scale) ? own : 0;
    for (size_t first = 0; first < head_size; first += PANEL) {
        uint32_t *restrict line =
            (uint32_t *)(values->codes + first / PANEL * values->stride + row / 2 * LINE);
        size_t count = smaller(PANEL, head_size - first);
        for (size_t i = 0; i < count; i++) {
            uint32_t code = bits_from_float(head[first + i] * inverse + rounder);
            line[i] = (line[i] & ~own) | (code << shift & kept);
        }
    }
    return scale;
}

static void store_values(const KeyBlock *block, Span rows, Source source, size_t head_size)
{
    for (size_t i = 0; i < rows.count; i++) {
        const float *head = source.values + i * source.stride;
        if (block->row_scales)
            block->row_scales[rows.first + i] =
                store_codes(&block->values, rows.first + i, head, head_size);
        else
            store_floats(&block->values, rows.first + i, head, head_size);
    }
    if (!block->row_scales)
        return;

    /* Attention reads whole panels of scales, and a failed request may have left NaN there. */
    for (size_t row = rows.first + rows.count; row % PANEL != 0; row++)
        block->row_scales[row] = 0;
    for (size_t column = 0; rows.first == 0 && column < head_size; column++)
        block->values.scales[column] = 1;
}

typedef struct {
    const Job *job;
    Span rows, panels; /* of the cache */
} Append;

/* One head of the rows that fall in one panel of keys. */
static void append_task(const void *context, size_t task, size_t worker)
{
    const Append *append = context;
    const Job *job = append->job;
    size_t head_size = job->node->head_size;
    size_t head = task / append->panels.count;
    size_t panel = append->panels.first + task % append->panels.count;

    size_t first = larger(panel * PANEL, append->rows.first);
    size_t end = smaller((panel + 1) * PANEL, append->rows.first + append->rows.count);
    Span rows = {first % BLOCK, end - first};
    KeyBlock block = cached_block(job, job->call->members[0], head, first / BLOCK);

    Source keys = input_from(call_input(job->call, 0), first - append->rows.first);
    Source values = input_from(call_input(job->call, 1), first - append->rows.first);
    keys.values += head * head_size;
    values.values += head * head_size;

    Carver carver = worker_scratch(job, worker);
    pack_columns(job->kernels, &block.keys, rows, keys, carve_packing_space(&carver, head_size));
    mark_infinite_keys(&block.keys, rows, keys);
    store_values(&block, rows, values, head_size);
}

void run_cache(const Job *job)
{
    size_t end = grid_rows(job->output.grid);
    size_t first = end - job->rows;
    Append append = {
        job, {first, job->rows}, {first / PANEL, divide_up(end, PANEL) - first / PANEL}};

    size_t heads = job->node->channels / job->node->head_size;
    pool_run(job->pool, heads * append.panels.count, append_task, &append);
}
