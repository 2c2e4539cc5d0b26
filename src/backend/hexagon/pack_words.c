/* Weights as 16-bit codes. A block's scale is rounded up before its codes are, so it is exact. */
#include <math.h>
#include <string.h>

#include "backend/hexagon/pack.h"
#include "base/bits.h"

/* 46,340, less the most that rounding a block's codes can add. */
#define MOST_NORM 46330.0
#define MOST_WORD 32767.0
#define FRACTION_UNIT 0x1p-15

/* The least step that keeps the block's codes within both limits. */
static double least_step(const float *values, size_t count)
{
    /* Four sums let the processor overlap them. */
    double squares[4] = {0};
    for (size_t i = 0; i < count; i++)
        squares[i % 4] += (double)values[i] * values[i];
    double norm = sqrt(squares[0] + squares[1] + squares[2] + squares[3]);
    return fmax(norm / MOST_NORM, largest_magnitude(values, count) / MOST_WORD);
}

/* Leaves in `values` what rounding took. `unit` is the step for a scale of 1. */
static void pack_block(float *values, size_t count, double unit, size_t column, uint8_t *block)
{
    double scale = fmax(ceil(least_step(values, count) / unit), 1);
    double step = scale * unit;
    double inverse = 1 / step;
    ((int32_t *)block)[column] = (int32_t)scale << 16;

    /* The addend rounds to a whole number. */
    const double rounder = 0x1.8p52;
    int16_t *codes = (int16_t *)(block + PANEL_VECTORS * VECTOR_BYTES) + 2 * column;
    for (size_t i = 0; i < count; i++) {
        double code = values[i] * inverse + rounder - rounder;
        codes[i / 2 * 2 * PANEL_COLUMNS + i % 2] = (int16_t)code;
        values[i] = (float)(values[i] - code * step);
    }
}

static float *read_by_tap(const NpuWeight *weight, size_t row, float *space)
{
    size_t channels = weight->sweep.channels;
    size_t taps = weight->stored->columns / channels;
    matrix_read_row(weight->stored, row, space);
    if (taps == 1)
        return space;

    float *arranged = space + weight->stored->columns;
    arrange_by_tap(space, channels, taps, arranged);
    return arranged;
}

bool pack_word_column(const NpuWeight *weight, size_t row, uint8_t *panel, float *space)
{
    const WeightLayout *layout = &weight->layout;
    size_t column = row % PANEL_COLUMNS;
    float *values = read_by_tap(weight, row, space);
    if (!isfinite(largest_magnitude(values, weight->stored->columns)))
        return false;

    double most = 0x1p-200;
    for (size_t segment = 0; segment < layout->segments; segment++)
        for (uint32_t first = 0; first < layout->depth; first += WORD_BLOCK)
            most = fmax(most, least_step(values + segment * layout->depth + first,
                                         lesser(WORD_BLOCK, layout->depth - first)));

    int exponent;
    frexp(most / (MOST_WORD * FRACTION_UNIT), &exponent);
    ((int32_t *)panel)[column] = exponent;
    double unit = ldexp(FRACTION_UNIT, exponent);

    uint8_t *block = panel + PANEL_VECTORS * VECTOR_BYTES;
    for (size_t i = 0; i < (1 + weight->form.is_precise) * layout->segments; i++) {
        for (uint32_t first = 0; first < layout->depth; first += WORD_BLOCK) {
            uint32_t count = lesser(WORD_BLOCK, layout->depth - first);
            pack_block(values + i % layout->segments * layout->depth + first, count, unit, column,
                       block);
            block += (size_t)word_block_vectors(count) * VECTOR_BYTES;
        }
    }
    return true;
}
