/* Lanes as integers, and as the bytes of quantised weights. */
#ifndef SINEW_KERNELS_NEON_INTEGERS_H
#define SINEW_KERNELS_NEON_INTEGERS_H

#include "kernels/neon/lanes.h"

INLINE Lanes lanes_splat_bits(uint32_t bits)
{
    float32x4_t all = (float32x4_t)vdupq_n_u32(bits);
    return (Lanes){all, all, all, all};
}

INLINE float32x4_t quad_and(float32x4_t x, float32x4_t y)
{
    return (float32x4_t)((uint32x4_t)x & (uint32x4_t)y);
}

INLINE float32x4_t quad_or(float32x4_t x, float32x4_t y)
{
    return (float32x4_t)((uint32x4_t)x | (uint32x4_t)y);
}

INLINE float32x4_t quad_xor(float32x4_t x, float32x4_t y)
{
    return (float32x4_t)((uint32x4_t)x ^ (uint32x4_t)y);
}

INLINE Lanes lanes_and(Lanes x, Lanes y)
{
    return each_pair(quad_and, x, y);
}

INLINE Lanes lanes_or(Lanes x, Lanes y)
{
    return each_pair(quad_or, x, y);
}

INLINE Lanes lanes_xor(Lanes x, Lanes y)
{
    return each_pair(quad_xor, x, y);
}

INLINE float32x4_t quad_shift(float32x4_t x, int bits)
{
    return (float32x4_t)(bits >= 0 ? (uint32x4_t)x << bits : (uint32x4_t)x >> -bits);
}

/* To the left, or to the right if `bits` is negative. Zeros come in. */
INLINE Lanes lanes_shift(Lanes x, int bits)
{
    return (Lanes){quad_shift(x.a, bits), quad_shift(x.b, bits), quad_shift(x.c, bits),
                   quad_shift(x.d, bits)};
}

INLINE float32x4_t quad_integer_add(float32x4_t x, float32x4_t y)
{
    return (float32x4_t)((uint32x4_t)x + (uint32x4_t)y);
}

INLINE float32x4_t quad_integer_maximum(float32x4_t x, float32x4_t y)
{
    return (float32x4_t)vmaxq_s32((int32x4_t)x, (int32x4_t)y);
}

INLINE float32x4_t quad_to_integers(float32x4_t x)
{
    return (float32x4_t)vcvtnq_s32_f32(x);
}

INLINE Lanes lanes_integer_add(Lanes x, Lanes y)
{
    return each_pair(quad_integer_add, x, y);
}

INLINE Lanes lanes_integer_maximum(Lanes x, Lanes y)
{
    return each_pair(quad_integer_maximum, x, y);
}

/* To the nearest, with ties to even. */
INLINE Lanes lanes_to_integers(Lanes x)
{
    return each_quad(quad_to_integers, x);
}

INLINE void lanes_store_bytes(int8_t *bytes, Lanes integers)
{
    int16x8_t first = vuzp1q_s16((int16x8_t)integers.a, (int16x8_t)integers.b);
    int16x8_t second = vuzp1q_s16((int16x8_t)integers.c, (int16x8_t)integers.d);
    vst1q_s8(bytes, vuzp1q_s8((int8x16_t)first, (int8x16_t)second));
}

/* These two give floats, from sixteen halves or signed bytes. Flushing to zero does not apply to
 * the conversion of halves, so subnormal scales survive. */

INLINE Lanes lanes_from_halves(const uint8_t *halves)
{
    float16x8_t first = (float16x8_t)quad_load(halves);
    float16x8_t second = (float16x8_t)quad_load(halves + QUAD_BYTES);
    return (Lanes){vcvt_f32_f16(vget_low_f16(first)), vcvt_high_f32_f16(first),
                   vcvt_f32_f16(vget_low_f16(second)), vcvt_high_f32_f16(second)};
}

INLINE Lanes lanes_from_bytes(const uint8_t *bytes)
{
    int8x16_t all = (int8x16_t)quad_load(bytes);
    int16x8_t first = vmovl_s8(vget_low_s8(all));
    int16x8_t second = vmovl_high_s8(all);
    return (Lanes){
        vcvtq_f32_s32(vmovl_s16(vget_low_s16(first))), vcvtq_f32_s32(vmovl_high_s16(first)),
        vcvtq_f32_s32(vmovl_s16(vget_low_s16(second))), vcvtq_f32_s32(vmovl_high_s16(second))};
}

INLINE float32x4_t quad_look_up(float32x4_t table, float32x4_t indices)
{
    return (float32x4_t)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)indices);
}

/* Replaces each byte, which is below 16, with that entry of the table. */
INLINE Lanes lanes_look_up(const uint8_t *table, Lanes indices)
{
    float32x4_t entries = quad_load(table);
    return each_pair(quad_look_up, (Lanes){entries, entries, entries, entries}, indices);
}

/* The rest serve only the products in simd/, and mean what avx2/ says of them. */

INLINE float32x4_t quad_pair_products(float32x4_t x, float32x4_t y)
{
    int16x8_t a = (int16x8_t)x;
    int16x8_t b = (int16x8_t)y;
    return (float32x4_t)vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)),
                                   vmull_high_s16(a, b));
}

INLINE Lanes lanes_add_pair_products(Lanes sums, Lanes x, Lanes y)
{
    return lanes_integer_add(sums, each_pair(quad_pair_products, x, y));
}

INLINE float32x4_t quad_byte_pairs(float32x4_t x, float32x4_t y)
{
    int8x16_t a = (int8x16_t)x;
    int8x16_t b = (int8x16_t)y;
    return (float32x4_t)vpaddq_s16(vmull_s8(vget_low_s8(a), vget_low_s8(b)), vmull_high_s8(a, b));
}

INLINE Lanes lanes_signed_byte_pairs(Lanes weights, Lanes inputs)
{
    return each_pair(quad_byte_pairs, weights, inputs);
}

/* Levels that come this way are below 128. */
INLINE Lanes lanes_byte_pairs(Lanes levels, Lanes inputs)
{
    return lanes_signed_byte_pairs(levels, inputs);
}

INLINE float32x4_t quad_code_add(float32x4_t x, float32x4_t y)
{
    return (float32x4_t)((uint16x8_t)x + (uint16x8_t)y);
}

INLINE Lanes lanes_add_byte_pairs(Lanes sums, Lanes levels, Lanes inputs)
{
    return each_pair(quad_code_add, sums, lanes_byte_pairs(levels, inputs));
}

INLINE Lanes lanes_add_byte_products(Lanes sums, Lanes levels, Lanes inputs)
{
    return lanes_add_pair_products(sums, lanes_byte_pairs(levels, inputs),
                                   lanes_splat_bits(0x00010001));
}

#endif
