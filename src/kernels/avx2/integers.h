/* Lanes as integers, and as the bytes of quantised weights. */
#ifndef SINEW_KERNELS_AVX2_INTEGERS_H
#define SINEW_KERNELS_AVX2_INTEGERS_H

#include "kernels/avx2/lanes.h"
#include "kernels/avx2/vnni.h"

INLINE __m256i low_of(Lanes x)
{
    return _mm256_castps_si256(x.low);
}

INLINE __m256i high_of(Lanes x)
{
    return _mm256_castps_si256(x.high);
}

INLINE Lanes lanes_of(__m256i low, __m256i high)
{
    return (Lanes){_mm256_castsi256_ps(low), _mm256_castsi256_ps(high)};
}

INLINE Lanes lanes_splat_bits(uint32_t bits)
{
    __m256i all = _mm256_set1_epi32((int)bits);
    return lanes_of(all, all);
}

INLINE Lanes lanes_and(Lanes a, Lanes b)
{
    return lanes_of(low_of(a) & low_of(b), high_of(a) & high_of(b));
}

INLINE Lanes lanes_or(Lanes a, Lanes b)
{
    return lanes_of(low_of(a) | low_of(b), high_of(a) | high_of(b));
}

INLINE Lanes lanes_xor(Lanes a, Lanes b)
{
    return lanes_of(low_of(a) ^ low_of(b), high_of(a) ^ high_of(b));
}

/* To the left, or to the right if `bits` is negative. Zeros come in. */
INLINE Lanes lanes_shift(Lanes x, int bits)
{
    if (bits >= 0)
        return lanes_of(_mm256_slli_epi32(low_of(x), bits), _mm256_slli_epi32(high_of(x), bits));
    return lanes_of(_mm256_srli_epi32(low_of(x), -bits), _mm256_srli_epi32(high_of(x), -bits));
}

INLINE Lanes lanes_integer_add(Lanes a, Lanes b)
{
    return lanes_of(_mm256_add_epi32(low_of(a), low_of(b)),
                    _mm256_add_epi32(high_of(a), high_of(b)));
}

INLINE Lanes lanes_integer_maximum(Lanes a, Lanes b)
{
    return lanes_of(_mm256_max_epi32(low_of(a), low_of(b)),
                    _mm256_max_epi32(high_of(a), high_of(b)));
}

/* To the nearest, with ties to even. */
INLINE Lanes lanes_to_integers(Lanes x)
{
    return lanes_of(_mm256_cvtps_epi32(x.low), _mm256_cvtps_epi32(x.high));
}

INLINE void lanes_store_bytes(int8_t *bytes, Lanes integers)
{
    __m256i mixed = _mm256_packs_epi32(low_of(integers), high_of(integers));
    __m128i narrow =
        _mm_packs_epi16(_mm256_castsi256_si128(mixed), _mm256_extracti128_si256(mixed, 1));
    _mm_storeu_si128((__m128i *)bytes, _mm_shuffle_epi32(narrow, 0xd8));
}

/* These two give floats, from sixteen halves or signed bytes. */

INLINE Lanes lanes_from_halves(const uint8_t *halves)
{
    return (Lanes){_mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)halves)),
                   _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)halves + 1))};
}

INLINE Lanes lanes_from_bytes(const uint8_t *bytes)
{
    return lanes_from_integers(lanes_of(_mm256_cvtepi8_epi32(_mm_loadu_si64(bytes)),
                                        _mm256_cvtepi8_epi32(_mm_loadu_si64(bytes + 8))));
}

/* Replaces each byte, which is below 16, with that entry of the table. */
INLINE Lanes lanes_look_up(const uint8_t *table, Lanes indices)
{
    __m256i entries = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
    return lanes_of(_mm256_shuffle_epi8(entries, low_of(indices)),
                    _mm256_shuffle_epi8(entries, high_of(indices)));
}

/* Unsigned bytes times signed ones. Neighbouring products are added, in 16 bits. */
INLINE Lanes lanes_byte_pairs(Lanes levels, Lanes inputs)
{
    return lanes_of(_mm256_maddubs_epi16(low_of(levels), low_of(inputs)),
                    _mm256_maddubs_epi16(high_of(levels), high_of(inputs)));
}

/* The same for signed weights. No input is -128. */
INLINE Lanes lanes_signed_byte_pairs(Lanes weights, Lanes inputs)
{
    Lanes sizes = lanes_of(_mm256_abs_epi8(low_of(weights)), _mm256_abs_epi8(high_of(weights)));
    return lanes_byte_pairs(sizes, lanes_of(_mm256_sign_epi8(low_of(inputs), low_of(weights)),
                                            _mm256_sign_epi8(high_of(inputs), high_of(weights))));
}

INLINE __m256 add_half_of_byte_pairs(__m256 sums, __m256 levels, __m256 inputs)
{
    __m256 pairs;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
            : "+x"(sums), "=&x"(pairs)
            : "x"(levels), "x"(inputs));
    return sums;
}

/* Adds lanes_byte_pairs to sums of 16 bits. */
INLINE Lanes lanes_add_byte_pairs(Lanes sums, Lanes levels, Lanes inputs)
{
    __m256 low = add_half_of_byte_pairs(sums.low, levels.low, inputs.low);
    return (Lanes){low, add_half_of_byte_pairs(sums.high, levels.high, inputs.high)};
}

#endif
