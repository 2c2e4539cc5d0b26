/* The ternary product, over the same `Dot` as bytes.h. Its narrow sums hold a whole block. */
#ifndef SINEW_KERNELS_NEON_TERNARY_H
#define SINEW_KERNELS_NEON_TERNARY_H

#include "kernels/neon/levels.h"
#include "kernels/simd/ternary_blocks.h"

INLINE void add_ternary_run(Dot *dots, size_t rows, const int8_t *codes, const Lanes *words)
{
    UNROLL
    for (size_t word = 0; word < UNPACKED_WORDS; word++) {
        const float32x4_t levels[QUADS] = {words[word].a, words[word].b, words[word].c,
                                           words[word].d};
        UNROLL
        for (size_t row = 0; row < rows; row++) {
            float32x4_t inputs = dot_inputs(codes + row * BLOCK, word);
            UNROLL
            for (size_t quad = 0; quad < QUADS; quad++)
                dot_add(&dots[row * QUADS + quad], (int8x16_t)levels[quad], inputs, word, false);
        }
    }
}

INLINE void multiply_ternary_tiles(TernaryBlock b, size_t first_row, size_t rows)
{
    for (size_t panel = 0; panel < b.panels; panel++) {
        Dot dots[DOT_ROWS * QUADS];
        UNROLL
        for (size_t i = 0; i < rows * QUADS; i++)
            dots[i] = dot_begin();

        for (size_t run = 0; run < b.runs; run++)
            add_ternary_run(dots, rows, b.left + first_row * BLOCK + run * TERNARY_RUN,
                            b.right[panel].words + run * UNPACKED_WORDS);

        UNROLL
        for (size_t i = 0; i < rows * QUADS; i++) {
            float *total = b.sums.values + (first_row + i / QUADS) * b.sums.stride + panel * PANEL +
                           i % QUADS * QUAD;
            dot_widen(&dots[i], true);
            vst1q_f32(total, vld1q_f32(total) + dot_end(&dots[i], 0));
        }
    }
}

static void ternary_tiles(const TernaryBlock *block)
{
    size_t row = 0;
    for (; row + DOT_ROWS <= block->rows; row += DOT_ROWS)
        multiply_ternary_tiles(*block, row, DOT_ROWS);
    for (; row < block->rows; row++)
        multiply_ternary_tiles(*block, row, 1);
}

#endif
