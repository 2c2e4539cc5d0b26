/* Products with ternary weights. A pair of products is at most 508, so a whole block's sums stay in
 * 16 bits, and nothing is widened or scaled within it. */
#ifndef SINEW_KERNELS_SIMD_TERNARY_H
#define SINEW_KERNELS_SIMD_TERNARY_H

#include "kernels/portable/portable.h"
#include "kernels/simd/product.h"
#include "kernels/simd/reduce.h"
#include "kernels/simd/ternary_blocks.h"

static RoundedRow simd_round_row(const float *values, size_t count, int8_t *codes, size_t stride)
{
    const Lanes zero = lanes_splat(0);
    Lanes peaks = zero;
    for (size_t i = 0; i < count; i += LANES)
        peaks =
            lanes_integer_maximum(peaks, lanes_absolute(load_up_to(values + i, count - i, zero)));

    float found[LANES];
    lanes_store(found, reduce_one(peaks, lanes_integer_maximum));
    if (!isfinite(found[0]))
        return portable_round_row(values, count, codes, stride);

    float gain = rounding_gain(found[0]);
    Lanes sums = zero;
    for (size_t i = 0; i < count; i += LANES) {
        Lanes x = lanes_multiply(load_up_to(values + i, count - i, zero), lanes_splat(gain));
        Lanes whole = lanes_to_integers(x);
        lanes_store_bytes(codes + code_place(i, stride), whole);
        sums = lanes_integer_add(sums, whole);
    }

    lanes_store(found, lanes_from_integers(reduce_one(sums, lanes_integer_add)));
    return (RoundedRow){1 / gain, found[0]};
}

/* With `at_once`, the processor adds four products into 32 bits in one instruction. */
INLINE void multiply_ternary_tile(const TernaryBlock *b, Span rows, Span panels, bool at_once)
{
    Lanes sums[TILE_ROWS][TILE_PANELS];
    UNROLL
    for (size_t row = 0; row < rows.count; row++) {
        UNROLL
        for (size_t panel = 0; panel < panels.count; panel++)
            sums[row][panel] = lanes_splat(0);
    }

    const uint8_t *inputs = (const uint8_t *)b->left + rows.first * BLOCK;
    const TernaryPanel *right = b->right + panels.first;
    const size_t words = b->runs * UNPACKED_WORDS;
    UNROLL_PARTLY
    for (size_t word = 0; word < words; word++) {
        Lanes weights[TILE_PANELS];
        UNROLL
        for (size_t panel = 0; panel < panels.count; panel++)
            weights[panel] = right[panel].words[word];

        UNROLL
        for (size_t row = 0; row < rows.count; row++) {
            Lanes input = splat_word(inputs + row * BLOCK + word * WORD);
            UNROLL
            for (size_t panel = 0; panel < panels.count; panel++)
                sums[row][panel] =
                    at_once ? lanes_add_byte_products(sums[row][panel], weights[panel], input)
                            : lanes_add_byte_pairs(sums[row][panel], weights[panel], input);
        }
    }

    const Target target = b->sums;
    UNROLL
    for (size_t row = 0; row < rows.count; row++) {
        UNROLL
        for (size_t panel = 0; panel < panels.count; panel++) {
            Lanes wide = at_once ? sums[row][panel]
                                 : lanes_add_pair_products(lanes_splat(0), sums[row][panel],
                                                           lanes_splat_bits(0x00010001));
            float *total =
                target.values + (rows.first + row) * target.stride + (panels.first + panel) * PANEL;
            lanes_store(total, lanes_add(lanes_load(total), lanes_from_integers(wide)));
        }
    }
}

INLINE void multiply_ternary_rows(const TernaryBlock *block, Span rows, bool at_once)
{
    size_t panel = 0;
    for (; panel + TILE_PANELS <= block->panels; panel += TILE_PANELS)
        multiply_ternary_tile(block, rows, (Span){panel, TILE_PANELS}, at_once);
    for (; TILE_PANELS > 1 && panel < block->panels; panel++)
        multiply_ternary_tile(block, rows, (Span){panel, 1}, at_once);
}

INLINE void multiply_ternary_tiles(const TernaryBlock *block, bool at_once)
{
    size_t row = 0;
    for (; row + TILE_ROWS <= block->rows; row += TILE_ROWS)
        multiply_ternary_rows(block, (Span){row, TILE_ROWS}, at_once);
    for (; row < block->rows; row++)
        multiply_ternary_rows(block, (Span){row, 1}, at_once);
}

static void ternary_tiles_in_steps(const TernaryBlock *block)
{
    multiply_ternary_tiles(block, false);
}

static void simd_product_ternary(const TernaryProduct *product)
{
    multiply_ternary(product, ternary_tiles_in_steps);
}

#endif
