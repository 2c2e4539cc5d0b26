/* The f32 product, and the i16 product without extensions. */
#include "kernels/neon/products.h"
#include "kernels/neon/tile.h"

/* Returns a line, loaded by one instruction. That needs four registers in a row, and GCC copies
 * them out again unless they are named. */
#define RETURN_LOADED(code, shape, line, first, second, third, fourth)                             \
    {                                                                                              \
        register float32x4_t a __asm__(first);                                                     \
        register float32x4_t b __asm__(second);                                                    \
        register float32x4_t c __asm__(third);                                                     \
        register float32x4_t d __asm__(fourth);                                                    \
        __asm__ volatile(code " {%0." shape ", %1." shape ", %2." shape ", %3." shape "}, %4"      \
                         : "=w"(a), "=w"(b), "=w"(c), "=w"(d)                                      \
                         : "Q"(*(const uint8_t(*)[LINE])(line)));                                  \
        return (Quads){{a, b, c, d}};                                                              \
    }

INLINE Quads load_floats(const uint8_t *line, size_t bank)
{
    if (bank == 0)
        RETURN_LOADED("ld1", "16b", line, "v24", "v25", "v26", "v27")
    RETURN_LOADED("ld1", "16b", line, "v28", "v29", "v30", "v31")
}

INLINE float32x4_t add_floats(float32x4_t sums, const Quads *weights, size_t quad,
                              float32x4_t inputs, size_t lane)
{
    BY_LANE("fmla %0.4s, %1.4s, %2.s[", lane, "+w"(sums) : "w"(weights->at[quad]), "w"(inputs))
    return sums;
}

/* The even columns' first codes and second codes, and then those of the odd columns. */
INLINE Quads load_codes(const uint8_t *line, size_t bank)
{
    if (bank == 0)
        RETURN_LOADED("ld4", "8h", line, "v24", "v25", "v26", "v27")
    RETURN_LOADED("ld4", "8h", line, "v28", "v29", "v30", "v31")
}

INLINE float32x4_t add_codes(float32x4_t sums, const Quads *weights, size_t quad,
                             float32x4_t inputs, size_t lane)
{
    float32x4_t codes = weights->at[quad / 2 * 2 + lane % 2];
    if (quad % 2 == 0 && lane < 4)
        BY_LANE("smlal %0.4s, %1.4h, %2.h[", lane, "+w"(sums) : "w"(codes), "x"(inputs))
    else if (quad % 2 == 0)
        BY_LANE("smlal %0.4s, %1.4h, %2.h[4 + ", lane - 4, "+w"(sums) : "w"(codes), "x"(inputs))
    else if (lane < 4)
        BY_LANE("smlal2 %0.4s, %1.8h, %2.h[", lane, "+w"(sums) : "w"(codes), "x"(inputs))
    else
        BY_LANE("smlal2 %0.4s, %1.8h, %2.h[4 + ", lane - 4, "+w"(sums) : "w"(codes), "x"(inputs))
    return sums;
}

INLINE Quads columns_in_order(Quads sums)
{
    return (Quads){{vzip1q_f32(sums.at[0], sums.at[2]), vzip2q_f32(sums.at[0], sums.at[2]),
                    vzip1q_f32(sums.at[1], sums.at[3]), vzip2q_f32(sums.at[1], sums.at[3])}};
}

INLINE void multiply_last_word(Method method, Quads *sums, size_t rows, Operands from, size_t word)
{
    Quads weights = method.load(from.right + word * LINE, 0);
    float32x4_t inputs[TALL];
    UNROLL
    for (size_t row = 0; row < rows; row++) {
        float input;
        memcpy(&input, from.left + row * from.left_stride + word * WORD, WORD);
        inputs[row] = vdupq_n_f32(input);
    }
    multiply_line(method, sums, rows, &weights, inputs, 0);
}

INLINE void multiply_tile(const Product *product, Span rows, size_t panel, bool is_integer)
{
    const Method method =
        is_integer ? (Method){2, load_codes, add_codes} : (Method){1, load_floats, add_floats};
    const size_t stride = product->sums.stride;
    float *target = product->sums.values + rows.first * stride + panel * PANEL;

    Quads sums[TALL];
    clear_tile(sums, rows.count);
    if (!is_integer && product->accumulate) {
        UNROLL
        for (size_t i = 0; i < rows.count * QUADS; i++)
            sums[i / QUADS].at[i % QUADS] =
                vld1q_f32(target + i / QUADS * stride + i % QUADS * QUAD);
    }

    Operands from = {.left = product->left + rows.first * product->left_stride,
                     .right = product->right + panel * product->panel_stride,
                     .left_stride = product->left_stride};
    from.upcoming = upcoming_share(product, panel, rows.first / TALL, QUAD);
    if (product->rows == 1 && !product->upcoming)
        from.upcoming = from.right + STREAM_DISTANCE;
    multiply_steps(method, sums, rows.count, from, product->words / QUAD);
    for (size_t word = product->words / QUAD * QUAD; word < product->words; word++)
        multiply_last_word(method, sums, rows.count, from, word);

    if (is_integer) {
        UNROLL
        for (size_t row = 0; row < rows.count; row++)
            sums[row] = columns_in_order(sums[row]);
        store_scaled_tile(product, rows, panel, sums);
        return;
    }
    UNROLL
    for (size_t i = 0; i < rows.count * QUADS; i++)
        vst1q_f32(target + i / QUADS * stride + i % QUADS * QUAD, sums[i / QUADS].at[i % QUADS]);
}

INLINE void multiply(const Product *product, bool is_integer)
{
    for (size_t panel = 0; panel < product->panels; panel++) {
        size_t row = 0;
        for (; row + TALL <= product->rows; row += TALL)
            multiply_tile(product, (Span){row, TALL}, panel, is_integer);
        if (product->rows & 2)
            multiply_tile(product, (Span){row, 2}, panel, is_integer);
        if (product->rows & 1)
            multiply_tile(product, (Span){product->rows - 1, 1}, panel, is_integer);
    }
}

void neon_product_f32(const Product *product)
{
    multiply(product, false);
}

void neon_product_i16(const Product *product)
{
    multiply(product, true);
}
