/* The integer products with sdot, which multiplies four bytes of four columns. */
#include "kernels/neon/carrier.h"
#include "kernels/neon/products.h"
#include "kernels/neon/split.h"

enum {
    DOT_ROWS = TALL,
    DOT_MAY_OVERFLOW = false
};

INLINE Quads load_line(const uint8_t *line, size_t bank)
{
    (void)bank;
    Lanes all = lanes_load(line);
    return (Quads){{all.a, all.b, all.c, all.d}};
}

INLINE float32x4_t add_dots(float32x4_t sums, const Quads *weights, size_t quad, float32x4_t inputs,
                            size_t lane)
{
    BY_LANE("sdot %0.4s, %1.16b, %2.4b[", lane, "+w"(sums) : "w"(weights->at[quad]), "w"(inputs))
    return sums;
}

INLINE void multiply_split_tiles(const Product *product, const Split *split, Span rows)
{
    for (size_t panel = 0; panel < product->panels; panel++) {
        Quads sums[TALL];
        clear_tile(sums, rows.count);
        UNROLL
        for (size_t pass = 0; pass < PASSES; pass++) {
            multiply_steps((Method){1, load_line, add_dots}, sums, rows.count,
                           pass_operands(product, split, rows.first / TALL, panel, pass),
                           split->steps);
            end_pass(sums, rows.count, pass);
        }
        store_scaled_tile(product, rows, panel, sums);
    }
}

static void split_tiles(const Product *product, const Split *split, Span rows)
{
    if (rows.count == TALL)
        multiply_split_tiles(product, split, (Span){rows.first, TALL});
    else if (rows.count == 2)
        multiply_split_tiles(product, split, (Span){rows.first, 2});
    else
        multiply_split_tiles(product, split, (Span){rows.first, 1});
}

void neon_dot_product_i16(const Product *product)
{
    neon_multiply_split(product, false, split_tiles);
}

typedef float32x4_t Dot;

INLINE Dot dot_begin(void)
{
    return load_carrier();
}

INLINE float32x4_t dot_inputs(const int8_t *codes, size_t word)
{
    return quad_load(codes + word / QUAD * QUAD_BYTES);
}

INLINE void dot_add(Dot *dot, int8x16_t levels, float32x4_t inputs, size_t word, bool is_first)
{
    (void)is_first;
    *dot = add_dots(*dot, &(Quads){{(float32x4_t)levels}}, 0, inputs, word % QUAD);
}

INLINE void dot_widen(const Dot *dot, bool is_first)
{
    (void)dot;
    (void)is_first;
}

INLINE float32x4_t dot_end(const Dot *dot, int32_t excess)
{
    return carried_sum(*dot, excess);
}

#include "kernels/neon/bytes.h"
#include "kernels/neon/ternary.h"

void neon_dot_product_i8(const ByteProduct *product)
{
    multiply_bytes(product);
}

void neon_dot_product_ternary(const TernaryProduct *product)
{
    multiply_ternary(product, ternary_tiles);
}
