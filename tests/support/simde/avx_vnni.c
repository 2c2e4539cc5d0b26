#include <simde/x86/avx512/dpbusd.h>
#include <simde/x86/avx512/dpwssd.h>

#define SINEW_KERNELS_AVX2_VNNI_H
#include "kernels/avx2/integers.h"
#include "support/simde/simulated.h"

static Lanes lanes_add_pair_products_at_once(Lanes sums, Lanes a, Lanes b)
{
    return lanes_of(simde_mm256_dpwssd_epi32(low_of(sums), low_of(a), low_of(b)),
                    simde_mm256_dpwssd_epi32(high_of(sums), high_of(a), high_of(b)));
}

static Lanes lanes_add_byte_products(Lanes sums, Lanes levels, Lanes inputs)
{
    return lanes_of(simde_mm256_dpbusd_epi32(low_of(sums), low_of(levels), low_of(inputs)),
                    simde_mm256_dpbusd_epi32(high_of(sums), high_of(levels), high_of(inputs)));
}

#define kernels_add_avx2 simulated_add_avx2
#include "kernels/avx2/kernels.c" /* NOLINT(bugprone-suspicious-include) */
