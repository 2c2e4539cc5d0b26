/* Matrix products of up to TILE_HEIGHT rows with one panel. Integer sums are exact; each is then
 * scaled by both operands' fractions, and shifted to its row's exponent. */
#ifndef SINEW_KERNELS_TILES_H
#define SINEW_KERNELS_TILES_H

#include "kernels/quantise.h"

/* Turns the scales of `count` blocks into factors, whose products cannot overflow when they are
 * added. A factor is its scale with a shift in place of the exponent. Each lane is a row, with at
 * most `blocks` scales that are not zero. Returns the rows' exponents. */
Vector share_block_exponents(Vector *scales, uint32_t count, uint32_t stride, Vector blocks);

typedef struct {
    uint32_t rows;
    const Vector *left;
    const int32_t *offsets, *factors; /* for each row; the first are from `left`, in bytes */

    const Vector *scales, *codes;
    uint32_t depth; /* a multiple of DEPTH_UNIT */

    Vector *totals;
    uint32_t stride; /* from one row's totals to the next */
    bool accumulates;
} WordTile;

void multiply_words(const WordTile *tile);

enum {
    BYTE_LIFT = 12 /* a group's sum is shifted up by this, to fill 32 bits */
};

typedef struct {
    uint32_t rows;
    const Vector *left;
    const LeftLayout *layout;
    const WeightForm *form;
    const Vector *groups;
    uint32_t group_count;
    Vector *totals; /* PANEL_VECTORS for each row */
} ByteTile;

void multiply_byte_tile(const ByteTile *tile);

#endif
