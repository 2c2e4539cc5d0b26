/* The kernels that every Armv8 processor runs, and each tier's products. */
#include "kernels/neon/integers.h"

#include "kernels/neon/products.h"
#include "kernels/portable/portable.h"
#include "kernels/simd/table.h"

INLINE void transpose_square(const uint8_t *source, size_t source_stride, uint8_t *target,
                             size_t target_stride)
{
    float32x4x2_t upper = vtrnq_f32(quad_load(source), quad_load(source + source_stride));
    float32x4x2_t lower =
        vtrnq_f32(quad_load(source + 2 * source_stride), quad_load(source + 3 * source_stride));
    UNROLL
    for (size_t i = 0; i < 2; i++) {
        quad_store(target + i * target_stride, first_halves(upper.val[i], lower.val[i]));
        quad_store(target + (i + 2) * target_stride, second_halves(upper.val[i], lower.val[i]));
    }
}

static void transpose(size_t rows, size_t columns, const uint8_t *source, size_t source_stride,
                      uint8_t *target, size_t target_stride)
{
    size_t row = 0;
    for (; row + QUAD <= rows; row += QUAD, source += QUAD * source_stride, target += QUAD_BYTES) {
        size_t column = 0;
        for (; column + QUAD <= columns; column += QUAD)
            transpose_square(source + column * WORD, source_stride, target + column * target_stride,
                             target_stride);
        if (column < columns)
            portable_transpose(QUAD, columns - column, source + column * WORD, source_stride,
                               target + column * target_stride, target_stride);
    }
    if (row < rows)
        portable_transpose(rows - row, columns, source, source_stride, target, target_stride);
}

void kernels_add_neon(Kernels *kernels, NeonTier tier)
{
    add_simd_kernels(kernels);
    kernels->isa = "neon";
    kernels->transpose = transpose;
    kernels->product_f32 = neon_product_f32;
    kernels->product_i16 = neon_product_i16;
    kernels->product_i8 = neon_product_i8;
    kernels->product_ternary = neon_product_ternary;
    if (tier >= NEON_DOT) {
        kernels->product_i16 = neon_dot_product_i16;
        kernels->product_i8 = neon_dot_product_i8;
        kernels->product_ternary = neon_dot_product_ternary;
    }
    if (tier >= NEON_I8MM) {
        kernels->product_i16 = neon_i8mm_product_i16;
        kernels->product_i8 = neon_i8mm_product_i8;
    }
}
