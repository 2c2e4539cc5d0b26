/* Sixteen floats in two AVX2 registers: all that the kernels in simd/ need of a processor. */
#ifndef SINEW_KERNELS_AVX2_LANES_H
#define SINEW_KERNELS_AVX2_LANES_H

#include <immintrin.h>

#include "kernels/simd/inline.h"

typedef struct {
    __m256 low, high;
} Lanes;

/* 12 registers of sums, 2 of weights, 1 broadcast and 1 product. */
enum {
    TILE_PANELS = 1
};

INLINE Lanes lanes_splat(float value)
{
    __m256 all = _mm256_set1_ps(value);
    return (Lanes){all, all};
}

INLINE Lanes lanes_load(const void *values)
{
    const float *floats = values;
    return (Lanes){_mm256_loadu_ps(floats), _mm256_loadu_ps(floats + 8)};
}

INLINE void lanes_store(float *values, Lanes x)
{
    _mm256_storeu_ps(values, x.low);
    _mm256_storeu_ps(values + 8, x.high);
}

/* Reads `count` values, and no memory past them. Masked loads would do, but are slow on AMD. */
INLINE Lanes lanes_load_first(const float *values, size_t count, Lanes rest)
{
    float all[16];
    lanes_store(all, rest);
    memcpy(all, values, count * sizeof(float));
    return lanes_load(all);
}

INLINE void lanes_store_first(float *values, size_t count, Lanes x)
{
    float all[16];
    lanes_store(all, x);
    memcpy(values, all, count * sizeof(float));
}

/* Rounds to the nearest integer, with ties to even. */
INLINE void lanes_store_codes(int16_t *codes, Lanes x)
{
    __m256i mixed = _mm256_packs_epi32(_mm256_cvtps_epi32(x.low), _mm256_cvtps_epi32(x.high));
    _mm256_storeu_si256((__m256i *)codes, _mm256_permute4x64_epi64(mixed, 0xd8));
}

INLINE Lanes lanes_add(Lanes a, Lanes b)
{
    return (Lanes){_mm256_add_ps(a.low, b.low), _mm256_add_ps(a.high, b.high)};
}

INLINE Lanes lanes_subtract(Lanes a, Lanes b)
{
    return (Lanes){_mm256_sub_ps(a.low, b.low), _mm256_sub_ps(a.high, b.high)};
}

INLINE Lanes lanes_multiply(Lanes a, Lanes b)
{
    return (Lanes){_mm256_mul_ps(a.low, b.low), _mm256_mul_ps(a.high, b.high)};
}

INLINE Lanes lanes_divide(Lanes a, Lanes b)
{
    return (Lanes){_mm256_div_ps(a.low, b.low), _mm256_div_ps(a.high, b.high)};
}

/* These two give `b` where either is NaN. */

INLINE Lanes lanes_maximum(Lanes a, Lanes b)
{
    return (Lanes){_mm256_max_ps(a.low, b.low), _mm256_max_ps(a.high, b.high)};
}

INLINE Lanes lanes_minimum(Lanes a, Lanes b)
{
    return (Lanes){_mm256_min_ps(a.low, b.low), _mm256_min_ps(a.high, b.high)};
}

INLINE Lanes lanes_fma(Lanes a, Lanes b, Lanes addend)
{
    return (Lanes){_mm256_fmadd_ps(a.low, b.low, addend.low),
                   _mm256_fmadd_ps(a.high, b.high, addend.high)};
}

INLINE Lanes lanes_root(Lanes x)
{
    return (Lanes){_mm256_sqrt_ps(x.low), _mm256_sqrt_ps(x.high)};
}

INLINE Lanes lanes_absolute(Lanes x)
{
    __m256 sign = _mm256_set1_ps(-0.0f);
    return (Lanes){_mm256_andnot_ps(sign, x.low), _mm256_andnot_ps(sign, x.high)};
}

INLINE Lanes lanes_low_bits_as_exponent(Lanes x)
{
    return (Lanes){_mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(x.low), 23)),
                   _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(x.high), 23))};
}

INLINE Lanes lanes_from_integers(Lanes sums)
{
    return (Lanes){_mm256_cvtepi32_ps(_mm256_castps_si256(sums.low)),
                   _mm256_cvtepi32_ps(_mm256_castps_si256(sums.high))};
}

/* Given intrinsics, compilers hoist the products and then spill the sums. */
INLINE __m256 add_half_of_products(__m256 sums, __m256 a, __m256 b)
{
    __m256 products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+x"(sums), "=&x"(products)
            : "x"(a), "x"(b));
    return sums;
}

/* Each lane of `a` and `b` holds two i16 codes, and each of `sums` an i32. */
INLINE Lanes lanes_add_pair_products(Lanes sums, Lanes a, Lanes b)
{
    __m256 low = add_half_of_products(sums.low, a.low, b.low);
    return (Lanes){low, add_half_of_products(sums.high, a.high, b.high)};
}

/* One level of a reduction, for two vectors at once. Within each run of 2 x `half` lanes, `near`
 * gets the first half and `far` the second. A half of 8 or 4 puts a's results before b's; a half
 * of 2 or 1 does so within each group of four lanes. */
INLINE void lanes_split(Lanes a, Lanes b, size_t half, Lanes *near, Lanes *far)
{
    if (half == 8) {
        *near = (Lanes){a.low, b.low};
        *far = (Lanes){a.high, b.high};
    } else if (half == 4) {
        *near = (Lanes){_mm256_permute2f128_ps(a.low, a.high, 0x20),
                        _mm256_permute2f128_ps(b.low, b.high, 0x20)};
        *far = (Lanes){_mm256_permute2f128_ps(a.low, a.high, 0x31),
                       _mm256_permute2f128_ps(b.low, b.high, 0x31)};
    } else if (half == 2) {
        *near =
            (Lanes){_mm256_shuffle_ps(a.low, b.low, 0x44), _mm256_shuffle_ps(a.high, b.high, 0x44)};
        *far =
            (Lanes){_mm256_shuffle_ps(a.low, b.low, 0xee), _mm256_shuffle_ps(a.high, b.high, 0xee)};
    } else {
        *near =
            (Lanes){_mm256_shuffle_ps(a.low, b.low, 0x88), _mm256_shuffle_ps(a.high, b.high, 0x88)};
        *far =
            (Lanes){_mm256_shuffle_ps(a.low, b.low, 0xdd), _mm256_shuffle_ps(a.high, b.high, 0xdd)};
    }
}

INLINE __m256 swap_middle_pairs(__m256 x)
{
    return _mm256_castpd_ps(_mm256_permute4x64_pd(_mm256_castps_pd(x), 0xd8));
}

/* Of thirty-two values in order, `first` gets the even ones and `second` the odd. */
INLINE void lanes_unzip(Lanes *first, Lanes *second)
{
    Lanes even;
    Lanes odd;
    lanes_split((Lanes){first->low, second->low}, (Lanes){first->high, second->high}, 1, &even,
                &odd);
    *first = (Lanes){swap_middle_pairs(even.low), swap_middle_pairs(even.high)};
    *second = (Lanes){swap_middle_pairs(odd.low), swap_middle_pairs(odd.high)};
}

INLINE Lanes interleave(__m256 even, __m256 odd)
{
    even = swap_middle_pairs(even);
    odd = swap_middle_pairs(odd);
    return (Lanes){_mm256_unpacklo_ps(even, odd), _mm256_unpackhi_ps(even, odd)};
}

/* The reverse. */
INLINE void lanes_zip(Lanes *even, Lanes *odd)
{
    Lanes first = interleave(even->low, odd->low);
    *odd = interleave(even->high, odd->high);
    *even = first;
}

#endif
