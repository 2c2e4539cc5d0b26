/* A sum that starts from the bits of 1.5 x 2^23 is already that float plus the sum, so one
 * subtraction converts it. On big cores scvtf costs two or four times as much. */
#ifndef SINEW_KERNELS_NEON_CARRIER_H
#define SINEW_KERNELS_NEON_CARRIER_H

#include "kernels/neon/lanes.h"

enum {
    CARRIER = 0x4b400000
};

/* Volatile, because a load leaves the vector units free and a copy does not. */
INLINE float32x4_t load_carrier(void)
{
    static const uint32x4_t carrier = {CARRIER, CARRIER, CARRIER, CARRIER};
    float32x4_t sums;
    __asm__ volatile("ldr %q0, %1" : "=w"(sums) : "Q"(carrier));
    return sums;
}

/* The sum, less `excess`. */
INLINE float32x4_t carried_sum(float32x4_t sums, int32_t excess)
{
    return sums - (float32x4_t)vdupq_n_s32(CARRIER + excess);
}

#endif
