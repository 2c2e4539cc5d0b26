/* Sixteen floats in four NEON registers: all that the kernels in simd/ need of a processor. */
#ifndef SINEW_KERNELS_NEON_LANES_H
#define SINEW_KERNELS_NEON_LANES_H

#include <arm_neon.h>

#include "kernels/simd/inline.h"

enum {
    QUAD = 4,  /* the words in a register */
    QUADS = 4, /* the registers in Lanes, or in a line of a panel */
    QUAD_BYTES = 16,
    TILE_PANELS = 1
};

typedef struct {
    float32x4_t a, b, c, d;
} Lanes;

/* These are always constants, and are inlined. */
typedef float32x4_t OfOneQuad(float32x4_t x);
typedef float32x4_t OfTwoQuads(float32x4_t x, float32x4_t y);

INLINE Lanes each_quad(OfOneQuad *apply, Lanes x)
{
    return (Lanes){apply(x.a), apply(x.b), apply(x.c), apply(x.d)};
}

INLINE Lanes each_pair(OfTwoQuads *apply, Lanes x, Lanes y)
{
    return (Lanes){apply(x.a, y.a), apply(x.b, y.b), apply(x.c, y.c), apply(x.d, y.d)};
}

INLINE Lanes lanes_splat(float value)
{
    float32x4_t all = vdupq_n_f32(value);
    return (Lanes){all, all, all, all};
}

/* These two may alias any type, as kernels also move codes with them. */

INLINE float32x4_t quad_load(const void *values)
{
    float32x4_t x;
    memcpy(&x, values, sizeof x);
    return x;
}

INLINE void quad_store(void *values, float32x4_t x)
{
    memcpy(values, &x, sizeof x);
}

INLINE Lanes lanes_load(const void *values)
{
    const uint8_t *bytes = values;
    return (Lanes){quad_load(bytes), quad_load(bytes + QUAD_BYTES),
                   quad_load(bytes + 2 * QUAD_BYTES), quad_load(bytes + 3 * QUAD_BYTES)};
}

INLINE void lanes_store(float *values, Lanes x)
{
    quad_store(values, x.a);
    quad_store(values + QUAD, x.b);
    quad_store(values + 2 * QUAD, x.c);
    quad_store(values + 3 * QUAD, x.d);
}

/* Reads `count` values, and no memory past them. */
INLINE Lanes lanes_load_first(const float *values, size_t count, Lanes rest)
{
    float all[QUADS * QUAD];
    lanes_store(all, rest);
    return lanes_load(memcpy(all, values, count * sizeof(float)));
}

INLINE void lanes_store_first(float *values, size_t count, Lanes x)
{
    float all[QUADS * QUAD];
    lanes_store(all, x);
    memcpy(values, all, count * sizeof(float));
}

/* Rounds to the nearest integer, with ties to even. */
INLINE void lanes_store_codes(int16_t *codes, Lanes x)
{
    vst1q_s16(codes, vuzp1q_s16((int16x8_t)vcvtnq_s32_f32(x.a), (int16x8_t)vcvtnq_s32_f32(x.b)));
    vst1q_s16(codes + 2 * QUAD,
              vuzp1q_s16((int16x8_t)vcvtnq_s32_f32(x.c), (int16x8_t)vcvtnq_s32_f32(x.d)));
}

INLINE Lanes lanes_add(Lanes x, Lanes y)
{
    return (Lanes){x.a + y.a, x.b + y.b, x.c + y.c, x.d + y.d};
}

INLINE Lanes lanes_subtract(Lanes x, Lanes y)
{
    return (Lanes){x.a - y.a, x.b - y.b, x.c - y.c, x.d - y.d};
}

INLINE Lanes lanes_multiply(Lanes x, Lanes y)
{
    return (Lanes){x.a * y.a, x.b * y.b, x.c * y.c, x.d * y.d};
}

INLINE Lanes lanes_divide(Lanes x, Lanes y)
{
    return (Lanes){x.a / y.a, x.b / y.b, x.c / y.c, x.d / y.d};
}

/* These give `y` where either is NaN or both are zeros, which fmax and fmin do not. */

INLINE float32x4_t quad_maximum(float32x4_t x, float32x4_t y)
{
    return vbslq_f32(vcgtq_f32(x, y), x, y);
}

INLINE float32x4_t quad_minimum(float32x4_t x, float32x4_t y)
{
    return vbslq_f32(vcltq_f32(x, y), x, y);
}

INLINE Lanes lanes_maximum(Lanes x, Lanes y)
{
    return each_pair(quad_maximum, x, y);
}

INLINE Lanes lanes_minimum(Lanes x, Lanes y)
{
    return each_pair(quad_minimum, x, y);
}

INLINE Lanes lanes_fma(Lanes x, Lanes y, Lanes addend)
{
    return (Lanes){vfmaq_f32(addend.a, x.a, y.a), vfmaq_f32(addend.b, x.b, y.b),
                   vfmaq_f32(addend.c, x.c, y.c), vfmaq_f32(addend.d, x.d, y.d)};
}

INLINE Lanes lanes_root(Lanes x)
{
    return (Lanes){vsqrtq_f32(x.a), vsqrtq_f32(x.b), vsqrtq_f32(x.c), vsqrtq_f32(x.d)};
}

INLINE Lanes lanes_absolute(Lanes x)
{
    return (Lanes){vabsq_f32(x.a), vabsq_f32(x.b), vabsq_f32(x.c), vabsq_f32(x.d)};
}

INLINE float32x4_t quad_low_bits_as_exponent(float32x4_t x)
{
    return (float32x4_t)((uint32x4_t)x << 23);
}

INLINE Lanes lanes_low_bits_as_exponent(Lanes x)
{
    return each_quad(quad_low_bits_as_exponent, x);
}

INLINE float32x4_t quad_from_integers(float32x4_t sums)
{
    return vcvtq_f32_s32((int32x4_t)sums);
}

INLINE Lanes lanes_from_integers(Lanes sums)
{
    return each_quad(quad_from_integers, sums);
}

INLINE float32x4_t first_halves(float32x4_t x, float32x4_t y)
{
    return (float32x4_t)vzip1q_u64((uint64x2_t)x, (uint64x2_t)y);
}

INLINE float32x4_t second_halves(float32x4_t x, float32x4_t y)
{
    return (float32x4_t)vzip2q_u64((uint64x2_t)x, (uint64x2_t)y);
}

INLINE float32x4_t even_words(float32x4_t x, float32x4_t y)
{
    return vuzp1q_f32(x, y);
}

INLINE float32x4_t odd_words(float32x4_t x, float32x4_t y)
{
    return vuzp2q_f32(x, y);
}

/* One level of a reduction, for two vectors at once, as avx2/lanes.h describes it. */
INLINE void lanes_split(Lanes x, Lanes y, size_t half, Lanes *near, Lanes *far)
{
    if (half == 8) {
        *near = (Lanes){x.a, x.b, y.a, y.b};
        *far = (Lanes){x.c, x.d, y.c, y.d};
    } else if (half == 4) {
        *near = (Lanes){x.a, x.c, y.a, y.c};
        *far = (Lanes){x.b, x.d, y.b, y.d};
    } else if (half == 2) {
        *near = each_pair(first_halves, x, y);
        *far = each_pair(second_halves, x, y);
    } else {
        *near = each_pair(even_words, x, y);
        *far = each_pair(odd_words, x, y);
    }
}

/* Parts 32 values into the even and the odd ones, in place. */
INLINE void lanes_unzip(Lanes *first, Lanes *second)
{
    Lanes x = {first->a, first->c, second->a, second->c};
    Lanes y = {first->b, first->d, second->b, second->d};
    lanes_split(x, y, 1, first, second);
}

/* The reverse. */
INLINE void lanes_zip(Lanes *even, Lanes *odd)
{
    Lanes x = *even;
    Lanes y = *odd;
    *even = (Lanes){vzip1q_f32(x.a, y.a), vzip2q_f32(x.a, y.a), vzip1q_f32(x.b, y.b),
                    vzip2q_f32(x.b, y.b)};
    *odd = (Lanes){vzip1q_f32(x.c, y.c), vzip2q_f32(x.c, y.c), vzip1q_f32(x.d, y.d),
                   vzip2q_f32(x.d, y.d)};
}

#endif
