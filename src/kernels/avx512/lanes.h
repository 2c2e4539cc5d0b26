/* Sixteen floats in one AVX-512 register. avx2/lanes.h documents the functions. */
#ifndef SINEW_KERNELS_AVX512_LANES_H
#define SINEW_KERNELS_AVX512_LANES_H

#include <immintrin.h>

#include "kernels/simd/inline.h"

typedef __m512 Lanes;

/* 24 registers of sums, 4 of weights, 1 broadcast and 1 product. */
enum {
    TILE_PANELS = 4
};

INLINE Lanes lanes_splat(float value)
{
    return _mm512_set1_ps(value);
}

INLINE Lanes lanes_load(const void *values)
{
    return _mm512_loadu_ps(values);
}

INLINE void lanes_store(float *values, Lanes x)
{
    _mm512_storeu_ps(values, x);
}

INLINE Lanes lanes_load_first(const float *values, size_t count, Lanes rest)
{
    return _mm512_mask_loadu_ps(rest, (__mmask16)((1U << count) - 1), values);
}

INLINE void lanes_store_first(float *values, size_t count, Lanes x)
{
    _mm512_mask_storeu_ps(values, (__mmask16)((1U << count) - 1), x);
}

INLINE void lanes_store_codes(int16_t *codes, Lanes x)
{
    _mm256_storeu_si256((__m256i *)codes, _mm512_cvtepi32_epi16(_mm512_cvtps_epi32(x)));
}

INLINE Lanes lanes_add(Lanes a, Lanes b)
{
    return _mm512_add_ps(a, b);
}

INLINE Lanes lanes_subtract(Lanes a, Lanes b)
{
    return _mm512_sub_ps(a, b);
}

INLINE Lanes lanes_multiply(Lanes a, Lanes b)
{
    return _mm512_mul_ps(a, b);
}

INLINE Lanes lanes_divide(Lanes a, Lanes b)
{
    return _mm512_div_ps(a, b);
}

INLINE Lanes lanes_maximum(Lanes a, Lanes b)
{
    return _mm512_max_ps(a, b);
}

INLINE Lanes lanes_minimum(Lanes a, Lanes b)
{
    return _mm512_min_ps(a, b);
}

INLINE Lanes lanes_fma(Lanes a, Lanes b, Lanes addend)
{
    return _mm512_fmadd_ps(a, b, addend);
}

INLINE Lanes lanes_root(Lanes x)
{
    return _mm512_sqrt_ps(x);
}

INLINE Lanes lanes_absolute(Lanes x)
{
    return _mm512_abs_ps(x);
}

INLINE Lanes lanes_low_bits_as_exponent(Lanes x)
{
    return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(x), 23));
}

INLINE Lanes lanes_from_integers(Lanes sums)
{
    return _mm512_cvtepi32_ps(_mm512_castps_si512(sums));
}

INLINE void lanes_split(Lanes a, Lanes b, size_t half, Lanes *near, Lanes *far)
{
    if (half == 8) {
        *near = _mm512_shuffle_f32x4(a, b, 0x44);
        *far = _mm512_shuffle_f32x4(a, b, 0xee);
    } else if (half == 4) {
        *near = _mm512_shuffle_f32x4(a, b, 0x88);
        *far = _mm512_shuffle_f32x4(a, b, 0xdd);
    } else if (half == 2) {
        *near = _mm512_shuffle_ps(a, b, 0x44);
        *far = _mm512_shuffle_ps(a, b, 0xee);
    } else {
        *near = _mm512_shuffle_ps(a, b, 0x88);
        *far = _mm512_shuffle_ps(a, b, 0xdd);
    }
}

/* `first` gets the lanes at these places of both, and `second` those `step` further on. */
INLINE void pick_lanes(Lanes *first, Lanes *second, __m512i places, int step)
{
    Lanes picked = _mm512_permutex2var_ps(*first, places, *second);
    *second =
        _mm512_permutex2var_ps(*first, _mm512_add_epi32(places, _mm512_set1_epi32(step)), *second);
    *first = picked;
}

INLINE void lanes_unzip(Lanes *first, Lanes *second)
{
    pick_lanes(first, second,
               _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30), 1);
}

INLINE void lanes_zip(Lanes *even, Lanes *odd)
{
    pick_lanes(even, odd, _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23),
               8);
}

#endif
