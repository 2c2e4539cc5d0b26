/* Matrix products of up to TILE_HEIGHT rows with one panel. Integer sums are exact; each is then
 * scaled by both operands' fractions, and shifted to its row's exponent. */
#ifndef SINEW_KERNELS_TILES_H
#define SINEW_KERNELS_TILES_H

#include "kernels/quantise.h"

/* One row's block of words. The factor is its scale, with a shift in place of the exponent. */
typedef struct {
    const Vector *codes;
    uint32_t factor;
} LeftBlock;

_Static_assert(sizeof(LeftBlock) <= LEFT_BLOCK_BYTES, "work is sized for this");

/* Turns the scales of one row's blocks, which are TILE_HEIGHT apart, into factors whose products
 * cannot overflow when they are added. Returns the row's exponent. */
int32_t share_block_exponent(LeftBlock *blocks, uint32_t count);

typedef struct {
    uint32_t rows;
    const LeftBlock *left;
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

void multiply_bytes(const ByteTile *tile);

#endif
