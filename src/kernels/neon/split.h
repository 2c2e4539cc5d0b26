/* The i16 product as three products of bytes, by Karatsuba's identity.
 *
 * A code x of at most CODE_PEAK is 128 h + l, with h chosen so that h, l and d = h - l all fit a
 * signed byte. Then x x' = 129 (128 h h' + l l') - 128 d d'. Sums wrap modulo 2^32, where 129 has
 * an inverse, so the passes over d, h and l share one accumulator by Horner's rule. */
#ifndef SINEW_KERNELS_NEON_SPLIT_H
#define SINEW_KERNELS_NEON_SPLIT_H

#include "kernels/neon/tile.h"

enum {
    PASSES = 3,
    STEP_WORDS = 8 /* of codes, which become one register of bytes in each pass */
};

/* The operands as bytes. A step is a register from each row, and four lines of each panel.
 *
 * When `paired`, for smmla, each two rows trade halves, so that the first register has the first
 * half of both. Each two lines trade words likewise, leaving two columns in a register. */
typedef struct {
    _Alignas(LINE) uint8_t right[MAX_PANELS][PASSES][BLOCK * PANEL];
    uint8_t left[PASSES][TILE_ROWS][BLOCK];
    size_t steps;
} Split;

/* Multiplies the rows that are in `split` by every panel. */
typedef void SplitTiles(const Product *product, const Split *split, Span rows);

/* Tiles are TILE_ROWS high if paired, and else TALL. */
void neon_multiply_split(const Product *product, bool paired, SplitTiles *tiles);

INLINE Operands pass_operands(const Product *product, const Split *split, size_t tile, size_t panel,
                              size_t pass)
{
    return (Operands){split->left[pass][0], split->right[panel][pass],
                      upcoming_share(product, panel, tile * PASSES + pass, STEP_WORDS), BLOCK};
}

INLINE void end_pass(Quads *sums, size_t rows, size_t pass)
{
    /* The first is -1 / 129. */
    static const uint32_t factors[PASSES] = {0xf01fc07f, 128, 129};
    UNROLL
    for (size_t row = 0; row < rows; row++) {
        UNROLL
        for (size_t quad = 0; quad < QUADS; quad++)
            sums[row].at[quad] = (float32x4_t)((uint32x4_t)sums[row].at[quad] * factors[pass]);
    }
}

#endif
