/* The intrinsics of AVX-512 that SIMDe 0.7.4 lacks or gets wrong, lane by lane. */
#ifndef SINEW_TESTS_SIMDE_MISSING_H
#define SINEW_TESTS_SIMDE_MISSING_H

#include <simde/x86/avx512.h>

typedef float Floats __attribute__((vector_size(64)));
typedef int32_t Integers __attribute__((vector_size(64)));
typedef int16_t Shorts __attribute__((vector_size(32)));
typedef int8_t SignedBytes __attribute__((vector_size(16)));

static Floats from_halves(__m256i halves)
{
    Floats floats;
    for (int lane = 0; lane < 16; lane++)
        floats[lane] = _cvtsh_ss((uint16_t)((Shorts)halves)[lane]);
    return floats;
}

static simde__m512i to_integers(Floats floats)
{
    Integers integers;
    for (int lane = 0; lane < 16; lane++)
        integers[lane] = _mm_cvtss_si32(_mm_set_ss(floats[lane]));
    return (simde__m512i)integers;
}

static Floats load_masked(Floats rest, unsigned mask, const float *values)
{
    for (int lane = 0; lane < 16; lane++)
        if (mask >> lane & 1)
            rest[lane] = values[lane];
    return rest;
}

static void store_masked(float *values, unsigned mask, Floats floats)
{
    for (int lane = 0; lane < 16; lane++)
        if (mask >> lane & 1)
            values[lane] = floats[lane];
}

static Floats shuffle_quarters(Floats a, Floats b, int choices)
{
    Floats floats;
    for (int lane = 0; lane < 16; lane++)
        floats[lane] = (lane < 8 ? a : b)[(choices >> lane / 4 * 2 & 3) * 4 + lane % 4];
    return floats;
}

/* NOLINTBEGIN(bugprone-reserved-identifier) */
#undef _mm512_abs_ps
#undef _mm512_cvtepi32_epi16
#undef _mm512_cvtepi32_epi8
#undef _mm512_cvtepi8_epi32
#undef _mm512_cvtepi32_ps
#undef _mm512_cvtph_ps
#undef _mm512_cvtps_epi32
#undef _mm512_mask_loadu_ps
#undef _mm512_mask_storeu_ps
#undef _mm512_shuffle_f32x4
#define _mm512_abs_ps(x) ((Floats)((Integers)(x)&INT32_MAX)) /* SIMDe's keeps the sign of NaN */
#define _mm512_cvtepi32_epi16(x) ((__m256i) __builtin_convertvector((Integers)(x), Shorts))
#define _mm512_cvtepi32_epi8(x) ((__m128i) __builtin_convertvector((Integers)(x), SignedBytes))
#define _mm512_cvtepi8_epi32(x) ((simde__m512i) __builtin_convertvector((SignedBytes)(x), Integers))
#define _mm512_cvtepi32_ps(x) __builtin_convertvector((Integers)(x), Floats)
#define _mm512_cvtph_ps from_halves
#define _mm512_cvtps_epi32 to_integers
#define _mm512_mask_loadu_ps load_masked
#define _mm512_mask_storeu_ps store_masked
#define _mm512_shuffle_f32x4 shuffle_quarters
/* NOLINTEND(bugprone-reserved-identifier) */

#endif
