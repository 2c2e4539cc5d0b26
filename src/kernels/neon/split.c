#include "kernels/neon/split.h"

#include "kernels/neon/products.h"

enum {
    LEAST_SPLIT_ROWS = 3 /* fewer cannot repay the splitting of the weights */
};

/* Lane i of each pass gets the bytes of word i from both registers. */
INLINE void split_codes(float32x4_t first, float32x4_t second, uint8_t *target, size_t pass_stride)
{
    /* With h as x / 128.5, l and d are each half of h, give or take 64. */
    const int16_t reciprocal = 255;
    uint8x16_t high = vtrn1q_u8((uint8x16_t)vqrdmulhq_n_s16((int16x8_t)first, reciprocal),
                                (uint8x16_t)vqrdmulhq_n_s16((int16x8_t)second, reciprocal));
    uint8x16_t low = vtrn1q_u8((uint8x16_t)first, (uint8x16_t)second) - vshlq_n_u8(high, 7);
    vst1q_u8(target, high - low);
    vst1q_u8(target + pass_stride, high);
    vst1q_u8(target + 2 * pass_stride, low);
}

INLINE void split_right_step(const uint8_t *lines, uint8_t *target, bool paired)
{
    UNROLL
    for (size_t i = 0; i < 2 * QUADS; i++) {
        size_t offset = i / QUADS * 2 * LINE + i % QUADS * QUAD_BYTES;
        float32x4x2_t halves[2];
        UNROLL
        for (size_t half = 0; half < 2; half++) {
            float32x4_t upper = quad_load(lines + half * STEP_BYTES + offset);
            float32x4_t lower = quad_load(lines + half * STEP_BYTES + offset + LINE);
            halves[half] = paired ? vzipq_f32(upper, lower) : (float32x4x2_t){{upper, lower}};
        }
        split_codes(halves[0].val[0], halves[1].val[0], target + offset, BLOCK * PANEL);
        split_codes(halves[0].val[1], halves[1].val[1], target + offset + LINE, BLOCK * PANEL);
    }
}

INLINE void split_left_step(const uint8_t *upper, const uint8_t *lower, uint8_t *target,
                            bool paired)
{
    float32x4x2_t halves[2];
    UNROLL
    for (size_t half = 0; half < 2; half++) {
        float32x4_t x = quad_load(upper + half * QUAD_BYTES);
        float32x4_t y = quad_load(lower + half * QUAD_BYTES);
        halves[half].val[0] = paired ? first_halves(x, y) : x;
        halves[half].val[1] = paired ? second_halves(x, y) : y;
    }
    split_codes(halves[0].val[0], halves[1].val[0], target, TILE_ROWS * BLOCK);
    split_codes(halves[0].val[1], halves[1].val[1], target + BLOCK, TILE_ROWS * BLOCK);
}

INLINE void split_right(const uint8_t *lines, size_t words, uint8_t *target, bool paired)
{
    for (; words >= STEP_WORDS; words -= STEP_WORDS, lines += 2 * STEP_BYTES, target += STEP_BYTES)
        split_right_step(lines, target, paired);

    if (words) {
        uint8_t padded[STEP_WORDS * LINE] = {0};
        split_right_step(memcpy(padded, lines, words * LINE), target, paired);
    }
}

/* Two rows. */
INLINE void split_left(const uint8_t *upper, const uint8_t *lower, size_t words, uint8_t *target,
                       bool paired)
{
    size_t word = 0;
    for (; word + STEP_WORDS <= words; word += STEP_WORDS, target += QUAD_BYTES)
        split_left_step(upper + word * WORD, lower + word * WORD, target, paired);

    if (word < words) {
        uint8_t padded[2][STEP_WORDS * WORD] = {0};
        memcpy(padded[0], upper + word * WORD, (words - word) * WORD);
        memcpy(padded[1], lower + word * WORD, (words - word) * WORD);
        split_left_step(padded[0], padded[1], target, paired);
    }
}

INLINE void multiply_split(const Product *product, Split *split, bool paired, SplitTiles *tiles)
{
    const Product p = *product;
    split->steps = divide_up(p.words, STEP_WORDS);
    for (size_t panel = 0; panel < p.panels; panel++)
        split_right(p.right + panel * p.panel_stride, p.words, (uint8_t *)&split->right[panel],
                    paired);

    for (Span rows = {0, 0}; rows.first < p.rows; rows.first += rows.count) {
        rows.count = tile_height(p.rows - rows.first, paired ? TILE_ROWS : TALL);
        for (size_t row = 0; row < rows.count; row += 2) {
            const uint8_t *upper = p.left + (rows.first + row) * p.left_stride;
            split_left(upper, rows.count > 1 ? upper + p.left_stride : upper, p.words,
                       (uint8_t *)&split->left + row * BLOCK, paired);
        }
        tiles(product, split, rows);
    }
}

void neon_multiply_split(const Product *product, bool paired, SplitTiles *tiles)
{
    Split split;
    if (product->rows < LEAST_SPLIT_ROWS)
        neon_product_i16(product);
    else if (paired)
        multiply_split(product, &split, true, tiles);
    else
        multiply_split(product, &split, false, tiles);
}
