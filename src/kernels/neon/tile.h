/* A register tile of up to four rows by one panel, for instructions that multiply by one lane. */
#ifndef SINEW_KERNELS_NEON_TILE_H
#define SINEW_KERNELS_NEON_TILE_H

#include "base/sizes.h"
#include "kernels/kernels.h"
#include "kernels/neon/lanes.h"

enum {
    TALL = 4,                /* 16 registers of sums, 4 of inputs and 8 of weights */
    STEP_BYTES = QUAD * LINE /* the weights that meet one register from each row */
};

typedef struct {
    float32x4_t at[QUADS];
} Quads;

/* How one precision multiplies. It is always a constant, and is inlined. */
typedef struct {
    size_t turns; /* instructions for one word of four columns */
    Quads (*load)(const uint8_t *line,
                  size_t bank); /* lines take turns in two banks of registers */
    float32x4_t (*add)(float32x4_t sums, const Quads *weights, size_t quad, float32x4_t inputs,
                       size_t lane);
} Method;

typedef struct {
    const uint8_t *left, *right, *upcoming;
    size_t left_stride;
} Operands;

/* Multiplications are assembly, which nothing is moved across. Given intrinsics, GCC broadcasts the
 * lane, copies the sums and hoists loads until it spills. This appends one of four lanes to `code`,
 * as text, which also builds without optimisation. */
#define BY_LANE(code, lane, ...)                                                                   \
    switch (lane) {                                                                                \
    case 0:                                                                                        \
        __asm__ volatile(code "0]" : __VA_ARGS__);                                                 \
        break;                                                                                     \
    case 1:                                                                                        \
        __asm__ volatile(code "1]" : __VA_ARGS__);                                                 \
        break;                                                                                     \
    case 2:                                                                                        \
        __asm__ volatile(code "2]" : __VA_ARGS__);                                                 \
        break;                                                                                     \
    default:                                                                                       \
        __asm__ volatile(code "3]" : __VA_ARGS__);                                                 \
    }

INLINE void clear_tile(Quads *sums, size_t rows)
{
    const float32x4_t zero = vdupq_n_f32(0);
    UNROLL
    for (size_t row = 0; row < rows; row++)
        sums[row] = (Quads){{zero, zero, zero, zero}};
}

INLINE void multiply_line(Method method, Quads *sums, size_t rows, const Quads *weights,
                          const float32x4_t *inputs, size_t word)
{
    UNROLL
    for (size_t turn = 0; turn < method.turns; turn++) {
        UNROLL
        for (size_t i = 0; i < rows * QUADS; i++) {
            float32x4_t *sum = &sums[i / QUADS].at[i % QUADS];
            *sum =
                method.add(*sum, weights, i % QUADS, inputs[i / QUADS], word * method.turns + turn);
        }
    }
}

/* Four words from each row at a step. For in-order cores, each line is loaded during the one
 * before, and all scalar work waits beside the step's first loads. */
INLINE void multiply_steps(Method method, Quads *sums, size_t rows, Operands from, size_t steps)
{
    const size_t prefetches = rows == 1 ? QUAD : 1;
    for (size_t offset = 0; steps > 0;) {
        Quads weights[2] = {method.load(from.right, 0)};
        float32x4_t inputs[TALL];
        UNROLL
        for (size_t row = 0; row < rows; row++)
            inputs[row] = quad_load(from.left + row * from.left_stride + offset);

        UNROLL
        for (size_t line = 0; line < prefetches; line++)
            __builtin_prefetch(from.upcoming + line * LINE, 0, 2);

        const uint8_t *lines[] = {from.right + LINE, from.right + 2 * LINE, from.right + 3 * LINE};
        from.upcoming += prefetches * LINE;
        from.right += STEP_BYTES;
        offset += QUAD_BYTES;
        steps--;
        __asm__ volatile(""
                         : "+r"(lines[0]), "+r"(lines[1]), "+r"(lines[2]), "+r"(from.upcoming),
                           "+r"(from.right), "+r"(offset), "+r"(steps));

        UNROLL
        for (size_t word = 0; word < QUAD; word++) {
            if (word + 1 < QUAD)
                weights[(word + 1) % 2] = method.load(lines[word], (word + 1) % 2);
            multiply_line(method, sums, rows, &weights[word % 2], inputs, word);
        }
    }
}

/* The first few passes over a panel each prefetch a share of the next weights. Later ones prefetch
 * their own, which costs nothing. */
INLINE const uint8_t *upcoming_share(const Product *product, size_t panel, size_t share,
                                     size_t shares)
{
    if (share >= shares || !product->upcoming)
        return product->right + panel * product->panel_stride;
    return product->upcoming + panel * product->panel_stride +
           share * product->words * (LINE / shares);
}

INLINE void store_scaled_rows(const Product *product, Span rows, size_t panel, const Quads *sums,
                              bool accumulate)
{
    const size_t stride = product->sums.stride;
    const float *left_scales = product->left_scales + rows.first;
    float *target = product->sums.values + rows.first * stride + panel * PANEL;
    Lanes right_scales = lanes_load(product->right_scales + panel * PANEL);

    UNROLL
    for (size_t row = 0; row < rows.count; row++, target += stride) {
        const float32x4_t *at = sums[row].at;
        Lanes sum = lanes_from_integers((Lanes){at[0], at[1], at[2], at[3]});
        Lanes scale = lanes_multiply(lanes_splat(left_scales[row]), right_scales);
        lanes_store(target, accumulate ? lanes_fma(sum, scale, lanes_load(target))
                                       : lanes_multiply(sum, scale));
    }
}

/* The end of an i16 product. */
INLINE void store_scaled_tile(const Product *product, Span rows, size_t panel, const Quads *sums)
{
    if (product->accumulate)
        store_scaled_rows(product, rows, panel, sums, true);
    else
        store_scaled_rows(product, rows, panel, sums, false);
}

/* The height of the next tile: `tall`, or else 4, 2 or 1. */
INLINE size_t tile_height(size_t rest, size_t tall)
{
    if (rest >= tall)
        return tall;
    return rest >= 4 ? 4 : smaller(rest, 2);
}

#endif
