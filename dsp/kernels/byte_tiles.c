#include "kernels/tiles.h"

enum {
    MOST_BYTE_ROWS = 4, /* their sums and totals take half of the registers */
    RUN_STEPS = BYTE_GROUP / 8
};

/* The form's fields are constants in each copy of the loop, as the count of rows is. */
typedef struct {
    uint32_t rows;
    bool has_nibbles, has_offsets, has_half_groups;
} Shape;

typedef struct {
    const uint64_t *codes;
    const int32_t *factors, *sums, *half_sums;
    uint32_t stride; /* from one row to the next, in lanes */
    int lift;
} Pass;

typedef Vector Sums[MOST_BYTE_ROWS][PANEL_VECTORS];

/* Eight along the depth. Returns the next levels. */
INLINE const Vector *add_step(Shape shape, Sums sums, const Vector *levels, const uint64_t *codes,
                              uint32_t stride)
{
    Vector bytes[2 * PANEL_VECTORS];
#pragma GCC unroll 4
    for (uint32_t i = 0; i < 2 * PANEL_VECTORS; i++)
        bytes[i] = !shape.has_nibbles
                       ? levels[i]
                       : bits_and(i % 2 ? shift_left(levels[i / 2], 4) : levels[i / 2],
                                  splat(~0x0f0f0f0f));

#pragma GCC unroll 4
    for (uint32_t row = 0; row < shape.rows; row++) {
        uint64_t eight = codes[row * (stride / 2)];
        add_byte_dots(&sums[row][0], &bytes[0], (uint32_t)eight);
        add_byte_dots(&sums[row][1], &bytes[1], (uint32_t)eight);
        add_byte_dots(&sums[row][0], &bytes[2], (uint32_t)(eight >> 32));
        add_byte_dots(&sums[row][1], &bytes[3], (uint32_t)(eight >> 32));
    }
    return levels + (shape.has_nibbles ? 2 : 2 * PANEL_VECTORS);
}

/* A run is a group, or half of one. `header` is its scales, and any offsets follow them. */
INLINE const Vector *add_run(Shape shape, Sums totals, const Pass *pass, uint32_t group,
                             uint32_t run, const Vector *header, const Vector *levels)
{
    Sums sums;
    Vector starts[MOST_BYTE_ROWS];
#pragma GCC unroll 4
    for (uint32_t row = 0; row < shape.rows; row++) {
        uint32_t at = row * pass->stride + group;
        int32_t start = shape.has_half_groups && run == 0 ? pass->half_sums[at] : pass->sums[at];
        starts[row] = splat(run == 0 ? start : start - pass->half_sums[at]);
        sums[row][0] = sums[row][1] = starts[row];
    }

    uint32_t steps = shape.has_half_groups ? RUN_STEPS / 2 : RUN_STEPS;
    const uint64_t *codes = pass->codes + group * RUN_STEPS + run * steps;
#pragma GCC unroll 4
    for (uint32_t step = 0; step < steps; step++)
        levels = add_step(shape, sums, levels, codes + step, pass->stride);

#pragma GCC unroll 4
    for (uint32_t row = 0; row < shape.rows; row++) {
        int32_t factor = pass->factors[row * pass->stride + group];
#pragma GCC unroll 2
        for (uint32_t i = 0; i < PANEL_VECTORS; i++) {
            Vector scales = i ? shift_left(header[0], 16) : header[0];
            Vector x = times_q15(shift_left(sums[row][i], pass->lift), scales);
            if (shape.has_offsets) {
                Vector offsets = i ? shift_left(header[1], 16) : header[1];
                x = add(x, times_q15(shift_left(starts[row], pass->lift), offsets));
            }
            totals[row][i] = add(totals[row][i], shift_right(times_q15(x, splat(factor)), factor));
        }
    }
    return levels;
}

INLINE void add_pass(Shape shape, const ByteTile *tile, const Pass *pass, Vector *stored)
{
    Sums totals;
#pragma GCC unroll 8
    for (uint32_t i = 0; i < shape.rows * PANEL_VECTORS; i++)
        totals[i / PANEL_VECTORS][i % PANEL_VECTORS] = stored[i];

    const Vector *header = tile->groups;
    for (uint32_t group = 0; group < tile->group_count; group++) {
        const Vector *levels = header + 1 + shape.has_half_groups + shape.has_offsets;
        levels = add_run(shape, totals, pass, group, 0, header, levels);
        if (shape.has_half_groups)
            levels = add_run(shape, totals, pass, group, 1, header + 1, levels);
        header = levels;
    }

#pragma GCC unroll 8
    for (uint32_t i = 0; i < shape.rows * PANEL_VECTORS; i++)
        stored[i] = totals[i / PANEL_VECTORS][i % PANEL_VECTORS];
}

INLINE void add_pass_of_rows(uint32_t rows, const ByteTile *tile, const Pass *pass, Vector *totals)
{
    const WeightForm *form = tile->form;
    if (form->kind == WEIGHT_NIBBLES && form->has_offsets)
        add_pass((Shape){rows, true, true, false}, tile, pass, totals);
    else if (form->kind == WEIGHT_NIBBLES)
        add_pass((Shape){rows, true, false, false}, tile, pass, totals);
    else if (form->has_offsets)
        add_pass((Shape){rows, false, true, false}, tile, pass, totals);
    else if (form->has_half_groups)
        add_pass((Shape){rows, false, false, true}, tile, pass, totals);
    else
        add_pass((Shape){rows, false, false, false}, tile, pass, totals);
}

static Pass pass_over(const LeftLayout *layout, const Vector *row, bool takes_remainders)
{
    const Vector *codes = row + (takes_remainders ? layout->remainders : 0);
    const Vector *sums = codes + layout->sums;
    return (Pass){.codes = (const uint64_t *)codes,
                  .factors = (const int32_t *)(row + layout->scales),
                  .sums = (const int32_t *)sums,
                  .half_sums = (const int32_t *)(sums + (layout->sums - layout->scales)),
                  .stride = layout->size * VECTOR_LANES,
                  .lift = BYTE_LIFT - (takes_remainders ? BYTE_REMAINDER_BITS : 0)};
}

void multiply_byte_tile(const ByteTile *tile)
{
    /* Each shift rounds down, by half a unit on average. */
    uint32_t passes = 1 + tile->form->is_precise;
    uint32_t shifts = passes * tile->group_count * (1 + tile->form->has_half_groups);
    for (uint32_t i = 0; i < tile->rows * PANEL_VECTORS; i++)
        tile->totals[i] = splat((int32_t)shifts / 2);

    for (uint32_t row = 0; row < tile->rows;) {
        bool is_tall = tile->rows - row >= MOST_BYTE_ROWS;
        Vector *totals = tile->totals + row * PANEL_VECTORS;
        for (uint32_t i = 0; i < passes; i++) {
            Pass pass = pass_over(tile->layout, tile->left + row * tile->layout->size, i > 0);
            if (is_tall)
                add_pass_of_rows(MOST_BYTE_ROWS, tile, &pass, totals);
            else
                add_pass_of_rows(1, tile, &pass, totals);
        }
        row += is_tall ? MOST_BYTE_ROWS : 1;
    }
}
