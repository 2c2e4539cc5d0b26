#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#include "support/simde/missing.h"
#include "support/simde/simulated.h"

#define SINEW_KERNELS_AVX512_SUMS_H

static __m512 lanes_add_pair_products(__m512 sums, __m512 a, __m512 b)
{
    return (__m512)_mm512_add_epi32((__m512i)sums, simde_mm512_madd_epi16((__m512i)a, (__m512i)b));
}

static __m512 lanes_add_byte_pairs(__m512 sums, __m512 levels, __m512 inputs)
{
    __m512i pairs = _mm512_maddubs_epi16((__m512i)levels, (__m512i)inputs);
    return (__m512)_mm512_add_epi16((__m512i)sums, pairs);
}

static __m512 lanes_add_pair_products_at_once(__m512 sums, __m512 a, __m512 b)
{
    return (__m512)_mm512_dpwssd_epi32((__m512i)sums, (__m512i)a, (__m512i)b);
}

static __m512 lanes_add_byte_products(__m512 sums, __m512 levels, __m512 inputs)
{
    return (__m512)_mm512_dpbusd_epi32((__m512i)sums, (__m512i)levels, (__m512i)inputs);
}

#define kernels_add_avx512 simulated_add_avx512
#include "kernels/avx512/kernels.c" /* NOLINT(bugprone-suspicious-include) */
