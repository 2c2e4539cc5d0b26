/* Projections, and convolutions as projections of their unfolded windows. A worker prepares a block
 * of rows in its own cache, and then streams the weights past it. */
#include <string.h>

#include "backend/cpu/ternary.h"
#include "backend/cpu/unfold.h"
#include "backend/cpu/weights.h"

enum {
    /* A block of rows stays in the second-level cache, yet is tall enough to hide the weights'
     * trip from memory. */
    BLOCK_BYTES = 256 * 1024,
    LEAST_ROWS = 12 * TILE_ROWS,
    MOST_ROWS = 16 * TILE_ROWS,
    EXPANDING_ROWS = 43 * TILE_ROWS, /* each block expands quantised weights anew */

    UNFOLDED_ROWS = LANES, /* at a time, when they are then quantised */
    TILE_COLUMNS = MAX_PANELS * PANEL
};

/* The members of a bundle may differ in their arithmetic, and so in what they need of the input. */
typedef struct {
    const Job *job;
    Input input;
    size_t depth, most_rows;
    bool unfolds, expands;
    bool needs[IN_TERNARY + 1];
    size_t byte_passes[2]; /* over the input as it is, and mixed */
    Tiling tiling;
} Linear;

typedef struct {
    float *unfolded; /* NULL where the input is already the rows to multiply */
    Codes codes;
    Bytes bytes[2];
    Rounded rounded;
    ExpansionSpace expansion;
    float *own_sums;
} LinearScratch;

static Linear describe(const Call *call)
{
    Linear linear = {.input = call_input(call, 0),
                     .depth = call_input(call, 1).channels,
                     .unfolds = needs_unfolding(call_node(call, 0))};
    for (size_t member = 0; member < call->member_count; member++) {
        Arithmetic arithmetic = member_arithmetic(call, member);
        linear.needs[arithmetic] = true;
        if (arithmetic == IN_I8) {
            const Node *node = call_node(call, member);
            size_t *passes = &linear.byte_passes[weight_records(call->graph, node, NULL).is_mixed];
            *passes = larger(*passes, node->is_sensitive ? 2 : 1);
        }
        linear.expands |=
            arithmetic != IN_I8 && has_records(call->cpu, call->graph, call_node(call, member));
    }

    size_t element = linear.needs[IN_F32] ? sizeof(float) : sizeof(int16_t);
    size_t rows = BLOCK_BYTES / (linear.depth * element);
    linear.most_rows = smaller(larger(rows - rows % TILE_ROWS, LEAST_ROWS), MOST_ROWS);
    if (linear.expands)
        linear.most_rows = EXPANDING_ROWS;
    return linear;
}

static LinearScratch carve_scratch(Carver *carver, const Linear *linear)
{
    size_t rows = linear->most_rows;
    LinearScratch scratch = {0};
    scratch.own_sums = carve(carver, rows * TILE_COLUMNS, sizeof(float));
    if (linear->unfolds)
        scratch.unfolded = carve(carver, linear->needs[IN_F32] ? rows : UNFOLDED_ROWS,
                                 linear->depth * sizeof(float));
    if (linear->needs[IN_I16])
        scratch.codes = carve_codes(carver, rows, linear->depth);
    if (linear->needs[IN_TERNARY])
        scratch.rounded = carve_rounded(carver, rows, linear->depth);

    for (size_t i = 0; i < COUNT_OF(scratch.bytes); i++)
        scratch.bytes[i] = carve_bytes(carver, rows, linear->depth, linear->byte_passes[i], i);
    if (linear->expands)
        scratch.expansion = carve_expansion_space(carver);
    return scratch;
}

ScratchSize linear_scratch_size(const Call *call)
{
    Linear linear = describe(call);
    Carver measure = {0};
    carve_scratch(&measure, &linear);
    return (ScratchSize){0, measure.used};
}

static Source read_rows(const Linear *linear, Span rows, float *unfolded)
{
    if (!unfolded)
        return input_from(linear->input, rows.first);

    unfold_windows(linear->job, rows, unfolded);
    return (Source){unfolded, linear->depth};
}

static void prepare_rows(const Linear *linear, Span rows, const LinearScratch *scratch)
{
    const Kernels *kernels = linear->job->kernels;
    if (linear->needs[IN_F32])
        read_rows(linear, rows, scratch->unfolded);
    for (size_t i = 0; linear->needs[IN_I8] && i < COUNT_OF(scratch->bytes); i++)
        encode_bytes(kernels, input_from(linear->input, rows.first), rows.count, linear->depth,
                     scratch->bytes[i]);
    if (linear->needs[IN_TERNARY])
        round_rows(kernels, input_from(linear->input, rows.first), rows.count, scratch->rounded);

    for (size_t done = 0; linear->needs[IN_I16] && done < rows.count; done += UNFOLDED_ROWS) {
        size_t count = smaller(UNFOLDED_ROWS, rows.count - done);
        Source source = read_rows(linear, (Span){rows.first + done, count}, scratch->unfolded);
        encode_rows(kernels, &scratch->codes, (Span){done, count}, linear->depth, source);
    }
}

static void multiply_group(const Linear *linear, const LinearScratch *scratch, size_t member,
                           Span rows, Span panels, size_t skipped, Target sums)
{
    const Call *call = linear->job->call;
    const Kernels *kernels = linear->job->kernels;
    const Node *node = call_node(call, member);
    uint8_t *packed = call->packed[call->members[member].id];
    Arithmetic arithmetic = member_arithmetic(call, member);

    if (arithmetic == IN_TERNARY) {
        multiply_rounded(kernels, packed, panels, skipped, scratch->rounded, rows.count, sums);
        return;
    }
    if (arithmetic == IN_I8) {
        Records records = weight_records(call->graph, node, packed);
        Bytes left = scratch->bytes[records.is_mixed];
        if (!node->is_sensitive)
            left.remainders = NULL;

        multiply_bytes(kernels, &records, panels, skipped, left, rows.count, sums);
        return;
    }

    Matmul product = {.rows = rows.count, .panels = panels, .sums = sums, .skipped = skipped};
    product.left =
        arithmetic == IN_I16
            ? left_of_codes(&scratch->codes)
            : left_of_floats(read_rows(linear, (Span){rows.first, 0}, scratch->unfolded));

    if (has_records(call->cpu, call->graph, node)) {
        Records records = weight_records(call->graph, node, packed);
        multiply_expanded(kernels, &records, product, arithmetic == IN_I16, scratch->expansion);
        return;
    }

    Panels weights = weight_panels(call->cpu, call->graph, node, packed, 0);
    product.right = &weights;
    product.upcoming = panel_start(&weights, panels.first + (skipped ? 1 : panels.count));
    matmul(kernels, &product);
}

/* One row waits for memory, and a core fetches half as much again from several long streams as from
 * one. So each product takes the next panel from each quarter of them. */
static void multiply_one_row(const Linear *linear, const LinearScratch *scratch, size_t member,
                             size_t row, Span panels)
{
    const Call *call = linear->job->call;
    size_t first = panels.first * PANEL;
    size_t channels = call_node(call, member)->channels;
    float *output = call->buffers[call->members[member].id].values + row * channels;
    size_t length = divide_up(panels.count, MAX_PANELS);

    for (size_t step = 0; step < length; step++) {
        Span group = {panels.first + step, divide_up(panels.count - step, length)};
        multiply_group(linear, scratch, member, (Span){row, 1}, group, length - 1,
                       (Target){scratch->own_sums, TILE_COLUMNS});

        for (size_t i = 0; i < group.count; i++) {
            size_t column = (group.first + i * length) * PANEL;
            memcpy(output + column, scratch->own_sums + i * PANEL,
                   smaller(PANEL, channels - column) * sizeof(float));
        }
    }

    Span columns = {first, smaller(panels.count * PANEL, channels - first)};
    finish_tile(call, member, (Span){row, 1}, columns, (Source){output + first, channels});
}

static void multiply_part(const Linear *linear, const LinearScratch *scratch, size_t member,
                          size_t part, Span rows)
{
    const Call *call = linear->job->call;
    size_t channels = call_node(call, member)->channels;
    float *output = call->buffers[call->members[member].id].values + rows.first * channels;
    Span panels = share_of_panels(divide_up(channels, PANEL), linear->tiling.column_parts, part);
    if (rows.count == 1 && !linear->expands) {
        multiply_one_row(linear, scratch, member, rows.first, panels);
        return;
    }

    Span group;
    for (size_t index = 0; (group = panel_group(panels, index)).count > 0; index++) {
        size_t first = group.first * PANEL;
        Span columns = {first, smaller(group.count * PANEL, channels - first)};

        /* Sums build up in their final place, unless the last panel would overhang it. Products
         * of bytes return to them often, and so need them close together. */
        Target sums = {output + first, channels};
        bool has_bytes = linear->needs[IN_I8] || linear->needs[IN_TERNARY];
        if (columns.count % PANEL != 0 || (has_bytes && rows.count > 1))
            sums = (Target){scratch->own_sums, TILE_COLUMNS};

        multiply_group(linear, scratch, member, rows, group, 0, sums);
        finish_tile(call, member, rows, columns, (Source){sums.values, sums.stride});
    }
}

static void linear_task(const void *context, size_t task, size_t worker)
{
    const Linear *linear = context;
    const Job *job = linear->job;
    size_t block = task / linear->tiling.column_parts;
    Span rows = tiling_rows(&linear->tiling, block);

    Carver carver = worker_scratch(job, worker);
    LinearScratch scratch = carve_scratch(&carver, linear);
    if (needs_preparing(job, worker, block))
        prepare_rows(linear, rows, &scratch);

    for (size_t member = 0; member < job->call->member_count; member++)
        multiply_part(linear, &scratch, member, task % linear->tiling.column_parts, rows);
}

void run_linear(const Job *job)
{
    size_t channels = SIZE_MAX;
    for (size_t member = 0; member < job->call->member_count; member++)
        channels = smaller(channels, call_node(job->call, member)->channels);

    Linear linear = describe(job->call);
    linear.job = job;
    linear.tiling = plan_tiling(job, job->rows, linear.most_rows, divide_up(channels, PANEL));
    pool_run(job->pool, linear.tiling.row_blocks * linear.tiling.column_parts, linear_task,
             &linear);
}
