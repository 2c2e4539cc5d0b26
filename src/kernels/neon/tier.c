/* Asks the system which extensions every core has. An unknown system gets none. */
#include "kernels/kernels.h"

#if defined(__linux__)
#include <sys/auxv.h>

NeonTier best_neon_tier(void)
{
    /* HWCAP_ASIMDDP and HWCAP2_I8MM, which older C libraries do not name. */
    const unsigned long dot = 1UL << 20;
    const unsigned long i8mm = 1UL << 13;
    if (!(getauxval(AT_HWCAP) & dot))
        return NEON_PLAIN;
    return getauxval(AT_HWCAP2) & i8mm ? NEON_I8MM : NEON_DOT;
}
#else
NeonTier best_neon_tier(void)
{
    return NEON_PLAIN;
}
#endif
