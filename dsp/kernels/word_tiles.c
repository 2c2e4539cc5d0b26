#include "kernels/tiles.h"

Vector share_block_exponents(Vector *scales, uint32_t count, uint32_t stride, Vector blocks)
{
    Vector most = zeros();
    for (uint32_t i = 0; i < count; i++)
        most = maximum(most, bits_and(scales[i * stride], splat(SCALE_EXPONENT)));

    Vector headroom = subtract(splat(31), spare_bits(subtract(blocks, splat(1))));
    Vector shared = add(most, headroom);
    for (uint32_t i = 0; i < count; i++)
        scales[i * stride] = scale_below(scales[i * stride], shared);
    return subtract(shared, splat(SCALE_BIAS));
}

/* `rows` is a constant, so that the sums stay in registers. */
INLINE void multiply_rows(const WordTile *tile, uint32_t first, uint32_t rows)
{
    const uint64_t *words[TILE_HEIGHT] = {0};
    Vector sums[TILE_HEIGHT][PANEL_VECTORS];
#pragma GCC unroll 8
    for (uint32_t row = 0; row < rows; row++) {
        words[row] =
            (const uint64_t *)((const uint8_t *)tile->left + (uint32_t)tile->offsets[first + row]);
        sums[row][0] = sums[row][1] = zeros();
    }

    const Vector *codes = tile->codes;
    uint32_t steps = tile->depth / 4;
    do {
#pragma GCC unroll 8
        for (uint32_t row = 0; row < rows; row++) {
            uint64_t four = *words[row]++;
            add_word_dots(&sums[row][0], &codes[0], (uint32_t)four);
            add_word_dots(&sums[row][1], &codes[1], (uint32_t)four);
            add_word_dots(&sums[row][0], &codes[2], (uint32_t)(four >> 32));
            add_word_dots(&sums[row][1], &codes[3], (uint32_t)(four >> 32));
        }
        codes += 2 * PANEL_VECTORS;
    } while (--steps > 0);

    Vector kept = splat(tile->accumulates ? -1 : 0);
    const Vector scales[PANEL_VECTORS] = {tile->scales[0], tile->scales[1]};
    uint32_t stride = tile->stride;
    Vector *totals = tile->totals + first * stride;
#pragma GCC unroll 8
    for (uint32_t row = 0; row < rows; row++) {
        int32_t factor = tile->factors[first + row];
#pragma GCC unroll 2
        for (uint32_t i = 0; i < PANEL_VECTORS; i++)
            sums[row][i] = add(
                bits_and(totals[row * stride + i], kept),
                shift_right(times_q15(times_q15(sums[row][i], scales[i]), splat(factor)), factor));
    }
#pragma GCC unroll 8
    for (uint32_t row = 0; row < rows; row++) {
        totals[row * stride] = sums[row][0];
        totals[row * stride + 1] = sums[row][1];
    }
}

void multiply_words(const WordTile *tile)
{
    uint32_t rows = tile->rows;
    if (rows == TILE_HEIGHT) {
        multiply_rows(tile, 0, TILE_HEIGHT);
        return;
    }

    if (rows & 4)
        multiply_rows(tile, 0, 4);
    if (rows & 2)
        multiply_rows(tile, rows & 4, 2);
    if (rows & 1)
        multiply_rows(tile, rows & 6, 1);
}
