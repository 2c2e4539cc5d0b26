/* The i8 product without extensions. Products are summed in 16 bits for as long as they fit: a
 * whole run of small levels, or two words of levels that fill their bytes. */
#include "kernels/neon/products.h"
#include "kernels/neon/tile.h"

enum {
    DOT_ROWS = 2,
    DOT_MAY_OVERFLOW = true
};

/* Each register has two columns. */
typedef struct {
    int16x8_t narrow[2];
    int32x4_t wide[2];
} Dot;

INLINE Dot dot_begin(void)
{
    return (Dot){0};
}

/* One word, four times over. */
INLINE float32x4_t dot_inputs(const int8_t *codes, size_t word)
{
    float32x4_t words = quad_load(codes + word / QUAD * QUAD_BYTES);
    float32x4_t inputs;
    BY_LANE("dup %0.4s, %1.s[", word % QUAD, "=w"(inputs) : "w"(words))
    return inputs;
}

INLINE void dot_add(Dot *dot, int8x16_t levels, float32x4_t inputs, size_t word, bool is_first)
{
    (void)word;
    if (is_first) {
        __asm__ volatile("smull %0.8h, %1.8b, %2.8b"
                         : "=w"(dot->narrow[0])
                         : "w"(levels), "w"(inputs));
        __asm__ volatile("smull2 %0.8h, %1.16b, %2.16b"
                         : "=w"(dot->narrow[1])
                         : "w"(levels), "w"(inputs));
    } else {
        __asm__ volatile("smlal %0.8h, %1.8b, %2.8b"
                         : "+w"(dot->narrow[0])
                         : "w"(levels), "w"(inputs));
        __asm__ volatile("smlal2 %0.8h, %1.16b, %2.16b"
                         : "+w"(dot->narrow[1])
                         : "w"(levels), "w"(inputs));
    }
}

INLINE void dot_widen(Dot *dot, bool is_first)
{
    UNROLL
    for (size_t i = 0; i < 2; i++) {
        if (is_first)
            __asm__ volatile("saddlp %0.4s, %1.8h" : "=w"(dot->wide[i]) : "w"(dot->narrow[i]));
        else
            __asm__ volatile("sadalp %0.4s, %1.8h" : "+w"(dot->wide[i]) : "w"(dot->narrow[i]));
    }
}

INLINE float32x4_t dot_end(const Dot *dot, int32_t excess)
{
    return vcvtq_f32_s32(vpaddq_s32(dot->wide[0], dot->wide[1]) - excess);
}

#include "kernels/neon/bytes.h"
#include "kernels/neon/ternary.h"

void neon_product_i8(const ByteProduct *product)
{
    multiply_bytes(product);
}

void neon_product_ternary(const TernaryProduct *product)
{
    multiply_ternary(product, ternary_tiles);
}
