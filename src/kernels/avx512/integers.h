/* Lanes as integers and bytes. avx2/integers.h documents the functions. */
#ifndef SINEW_KERNELS_AVX512_INTEGERS_H
#define SINEW_KERNELS_AVX512_INTEGERS_H

#include "kernels/avx512/lanes.h"
#include "kernels/avx512/sums.h"

INLINE __m512i bits_of(Lanes x)
{
    return _mm512_castps_si512(x);
}

INLINE Lanes lanes_of(__m512i bits)
{
    return _mm512_castsi512_ps(bits);
}

INLINE Lanes lanes_splat_bits(uint32_t bits)
{
    return lanes_of(_mm512_set1_epi32((int)bits));
}

INLINE Lanes lanes_and(Lanes a, Lanes b)
{
    return lanes_of(bits_of(a) & bits_of(b));
}

INLINE Lanes lanes_or(Lanes a, Lanes b)
{
    return lanes_of(bits_of(a) | bits_of(b));
}

INLINE Lanes lanes_xor(Lanes a, Lanes b)
{
    return lanes_of(bits_of(a) ^ bits_of(b));
}

INLINE Lanes lanes_shift(Lanes x, int bits)
{
    return lanes_of(bits >= 0 ? _mm512_slli_epi32(bits_of(x), (unsigned)bits)
                              : _mm512_srli_epi32(bits_of(x), (unsigned)-bits));
}

INLINE Lanes lanes_integer_add(Lanes a, Lanes b)
{
    return lanes_of(_mm512_add_epi32(bits_of(a), bits_of(b)));
}

INLINE Lanes lanes_integer_maximum(Lanes a, Lanes b)
{
    return lanes_of(_mm512_max_epi32(bits_of(a), bits_of(b)));
}

INLINE Lanes lanes_to_integers(Lanes x)
{
    return lanes_of(_mm512_cvtps_epi32(x));
}

INLINE void lanes_store_bytes(int8_t *bytes, Lanes integers)
{
    _mm_storeu_si128((__m128i *)bytes, _mm512_cvtepi32_epi8(bits_of(integers)));
}

INLINE Lanes lanes_from_halves(const uint8_t *halves)
{
    return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)halves));
}

INLINE Lanes lanes_from_bytes(const uint8_t *bytes)
{
    return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *)bytes)));
}

INLINE Lanes lanes_look_up(const uint8_t *table, Lanes indices)
{
    __m512i entries = _mm512_broadcast_i32x4(_mm_loadu_si128((const __m128i *)table));
    return lanes_of(_mm512_shuffle_epi8(entries, bits_of(indices)));
}

INLINE Lanes lanes_byte_pairs(Lanes levels, Lanes inputs)
{
    return lanes_of(_mm512_maddubs_epi16(bits_of(levels), bits_of(inputs)));
}

INLINE Lanes lanes_signed_byte_pairs(Lanes weights, Lanes inputs)
{
    __m512i turned = _mm512_mask_sub_epi8(bits_of(inputs), _mm512_movepi8_mask(bits_of(weights)),
                                          _mm512_setzero_si512(), bits_of(inputs));
    return lanes_byte_pairs(lanes_of(_mm512_abs_epi8(bits_of(weights))), lanes_of(turned));
}

#endif
