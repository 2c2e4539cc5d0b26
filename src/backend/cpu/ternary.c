/* A packed weight is a line that opens with its step, and then its panels. */
#include "backend/cpu/ternary.h"

#include <stdatomic.h>

#include "kernels/ternary.h"

static size_t panel_offset(size_t depth, size_t panel)
{
    return size_sum(LINE, size_product(panel, divide_up(depth, TERNARY_RUN) * LINE));
}

size_t ternary_packed_size(const Matrix *weight)
{
    return panel_offset(weight->columns, divide_up(weight->rows, PANEL));
}

typedef struct {
    const Matrix *weight;
    float step;
    uint8_t *packed;
    atomic_bool *is_finite;
} Packing;

static void pack_task(const void *context, size_t panel, size_t worker)
{
    (void)worker;
    const Packing *p = context;
    uint32_t *words = (uint32_t *)(p->packed + panel_offset(p->weight->columns, panel));
    for (size_t column = 0; column < smaller(PANEL, p->weight->rows - panel * PANEL); column++) {
        for (size_t run = 0; run * TERNARY_RUN < p->weight->columns; run++) {
            uint32_t word = ternary_word(p->weight, p->step, panel * PANEL + column, run);
            if (word == TERNARY_NOT_FINITE)
                atomic_store(p->is_finite, false);
            else
                words[run * PANEL + column] = word;
        }
    }
}

bool pack_ternary(Pool *pool, const Graph *graph, const Node *node, uint8_t *packed)
{
    const Matrix *weight = stored_weight(graph, node);
    atomic_bool is_finite = true;
    Packing packing = {weight, ternary_step(weight, node->ternary_step, pool, graph->error), packed,
                       &is_finite};
    if (packing.step == 0)
        return false;

    pool_run(pool, divide_up(weight->rows, PANEL), pack_task, &packing);

    /* No level stands for NaN, so the step carries it to the result. */
    float step = is_finite ? packing.step : NAN;
    memcpy(packed, &step, sizeof step);
    return true;
}

Rounded carve_rounded(Carver *carver, size_t rows, size_t depth)
{
    int8_t *codes = carve(carver, rows * divide_up(depth, BLOCK), BLOCK);
    return (Rounded){codes, carve(carver, rows, sizeof(RoundedRow)), depth};
}

void round_rows(const Kernels *kernels, Source source, size_t rows, Rounded rounded)
{
    for (size_t row = 0; row < rows; row++)
        rounded.rows[row] = kernels->round_row(source.values + row * source.stride, rounded.depth,
                                               rounded.codes + row * BLOCK, rows * BLOCK);
}

void multiply_rounded(const Kernels *kernels, const uint8_t *packed, Span panels, size_t skipped,
                      Rounded left, size_t rows, Target sums)
{
    size_t runs = divide_up(left.depth, TERNARY_RUN);
    TernaryProduct product = {.rows = rows,
                              .panels = panels.count,
                              .runs = runs,
                              .left = left.codes,
                              .left_stride = rows * BLOCK,
                              .left_rows = left.rows,
                              .right = packed + panel_offset(left.depth, panels.first),
                              .panel_stride = (skipped + 1) * runs * LINE,
                              .sums = sums};
    memcpy(&product.step, packed, sizeof product.step);
    kernels->product_ternary(&product);
}
