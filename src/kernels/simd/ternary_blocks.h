/* The loop of a ternary product. Each block of the weights is unpacked to bytes once, for an
 * instruction set's register tiles to pass over. */
#ifndef SINEW_KERNELS_SIMD_TERNARY_BLOCKS_H
#define SINEW_KERNELS_SIMD_TERNARY_BLOCKS_H

#include "kernels/ternary.h"

typedef struct {
    Lanes words[BLOCK / WORD];
} TernaryPanel;

/* One block of depth, whose products a tile adds to `sums`. */
typedef struct {
    size_t rows, panels, runs;
    const int8_t *left;
    const TernaryPanel *right;
    Target sums;
} TernaryBlock;

typedef void TernaryTiles(const TernaryBlock *block);

INLINE void unpack_ternary(const uint8_t *lines, size_t runs, TernaryPanel *panel)
{
    for (size_t run = 0; run < runs; run++) {
        __builtin_prefetch(lines + (BLOCK_RUNS + run) * LINE, 0, 2);
        Lanes line = lanes_load(lines + run * LINE);
        UNROLL
        for (int word = 0; word < UNPACKED_WORDS; word++)
            panel->words[run * UNPACKED_WORDS + (size_t)word] =
                lanes_and(lanes_shift(line, -2 * word), lanes_splat_bits(0x03030303));
    }
}

static inline void multiply_ternary(const TernaryProduct *product, TernaryTiles *tiles)
{
    const TernaryProduct p = *product;
    for (size_t row = 0; row < p.rows; row++)
        for (size_t panel = 0; panel < p.panels; panel++)
            lanes_store(p.sums.values + row * p.sums.stride + panel * PANEL, lanes_splat(0));

    TernaryPanel unpacked[MAX_PANELS];
    TernaryBlock block = {p.rows, p.panels, 0, p.left, unpacked, p.sums};
    for (size_t run = 0; run < p.runs; run += BLOCK_RUNS) {
        block.runs = smaller(BLOCK_RUNS, p.runs - run);
        block.left = p.left + run / BLOCK_RUNS * p.left_stride;
        for (size_t panel = 0; panel < p.panels; panel++)
            unpack_ternary(p.right + panel * p.panel_stride + run * LINE, block.runs,
                           &unpacked[panel]);
        tiles(&block);
    }

    for (size_t row = 0; row < p.rows; row++) {
        Lanes excess = lanes_splat(p.left_rows[row].sum);
        Lanes step = lanes_splat(p.left_rows[row].step * p.step);
        for (size_t panel = 0; panel < p.panels; panel++) {
            float *total = p.sums.values + row * p.sums.stride + panel * PANEL;
            lanes_store(total, lanes_multiply(lanes_subtract(lanes_load(total), excess), step));
        }
    }
}

#endif
