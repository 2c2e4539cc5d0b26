#include "kernels/ternary.h"

#include "kernels/scaling.h"

#define LARGEST_CODE 127.0

enum {
    LEAST_ROW_PEAK = 0x3727c5ac, /* 1e-5, as on the CPU */
    CODE_POINT = 22,             /* bits after the point, in a code that is yet to be rounded */
    CODE_VECTORS = VECTOR_BYTES / VECTOR_LANES
};

INLINE Vector floats_from(const float *values, uint32_t depth, uint32_t first)
{
    first = lesser(first, depth);
    return load_where(lanes_before(depth, first), values + first);
}

void round_whole_row(const float *values, uint32_t depth, const LeftLayout *layout, Vector *row,
                     Vector *worst)
{
    Vector peaks = splat(LEAST_ROW_PEAK);
    for (uint32_t first = 0; first < depth; first += VECTOR_LANES)
        peaks = maximum(peaks, float_sizes(floats_from(values, depth, first)));
    peaks = all_maximum(peaks);
    *worst = maximum(*worst, peaks);

    Real peak = real_from_floats(peaks);
    Vector field = shift_right(peaks, FRACTION_BITS);
    Vector gain = shift_left(
        times_q31(reciprocal(shift_left(peak.digits, 1)), splat(FIXED(LARGEST_CODE / 128.0, 31))),
        1);

    Vector sums = zeros();
    for (uint32_t first = 0; first < depth; first += VECTOR_BYTES) {
        Vector codes[CODE_VECTORS];
#pragma GCC unroll 4
        for (uint32_t i = 0; i < CODE_VECTORS; i++) {
            Vector floats = floats_from(values, depth, first + i * VECTOR_LANES);
            Vector size =
                shift_right_rounding(times_q31(sizes_under(floats, field), gain), CODE_POINT);
            codes[i] = choose(greater(zeros(), floats), subtract(zeros(), size), size);
            sums = add(sums, codes[i]);
        }
        row[first / VECTOR_BYTES] = narrow_to_bytes(narrow_to_words(codes[0], codes[1]),
                                                    narrow_to_words(codes[2], codes[3]));
    }

    /* A product starts from the sum, which takes away the 1 that each level has too many. */
    row[layout->sums] = subtract(zeros(), all_sum(sums));
    row[layout->scales] = times_q31(peak.digits, splat(FIXED(64.0 / LARGEST_CODE, 31)));
    row[layout->exponent] = subtract(peak.exponent, splat(6));
}

INLINE void add_rows(uint32_t rows, const ByteTile *tile, uint32_t first)
{
    const uint32_t size = tile->layout->size;
    const Vector *left = tile->left + first * size;
    Vector sums[TILE_HEIGHT][PANEL_VECTORS];
#pragma GCC unroll 8
    for (uint32_t row = 0; row < rows; row++)
        sums[row][0] = sums[row][1] = left[row * size + tile->layout->sums];

    const uint64_t *codes = (const uint64_t *)left;
    const Vector *end = tile->groups + tile->group_count * PANEL_VECTORS;
    for (const Vector *group = tile->groups; group < end; group += PANEL_VECTORS) {
#pragma GCC unroll 2
        for (int half = 0; half < 2; half++, codes++) {
            Vector levels[2 * PANEL_VECTORS];
#pragma GCC unroll 4
            for (int i = 0; i < 2 * PANEL_VECTORS; i++)
                levels[i] = bits_and(shift_right_unsigned(group[i % 2], 4 * half + i / 2 * 2),
                                     splat(0x03030303));

#pragma GCC unroll 8
            for (uint32_t row = 0; row < rows; row++) {
                uint64_t eight = codes[row * size * (VECTOR_BYTES / sizeof eight)];
                add_byte_dots(&sums[row][0], &levels[0], (uint32_t)eight);
                add_byte_dots(&sums[row][1], &levels[1], (uint32_t)eight);
                add_byte_dots(&sums[row][0], &levels[2], (uint32_t)(eight >> 32));
                add_byte_dots(&sums[row][1], &levels[3], (uint32_t)(eight >> 32));
            }
        }
    }

#pragma GCC unroll 16
    for (uint32_t i = 0; i < rows * PANEL_VECTORS; i++)
        tile->totals[first * PANEL_VECTORS + i] = sums[i / PANEL_VECTORS][i % PANEL_VECTORS];
}

void multiply_ternary(const ByteTile *tile, Vector step)
{
    if (tile->rows == TILE_HEIGHT)
        add_rows(TILE_HEIGHT, tile, 0);
    else
        for (uint32_t row = 0; row < tile->rows; row++)
            add_rows(1, tile, row);

    const LeftLayout layout = *tile->layout;
    Real weight_step = real_from_floats(step);
    for (uint32_t row = 0; row < tile->rows; row++) {
        const Vector *left = tile->left + row * layout.size;
        Real both = real_multiply((Real){left[layout.scales], left[layout.exponent]}, weight_step);
#pragma GCC unroll 2
        for (uint32_t i = 0; i < PANEL_VECTORS; i++) {
            Vector *total = &tile->totals[row * PANEL_VECTORS + i];
            *total = floats_from_real(real_multiply(real_normal((Real){*total, zeros()}), both));
        }
    }
}
