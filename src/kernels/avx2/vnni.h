/* The two instructions of AVX-VNNI, which Intel's cores have had since Alder Lake. */
#ifndef SINEW_KERNELS_AVX2_VNNI_H
#define SINEW_KERNELS_AVX2_VNNI_H

#include "kernels/avx2/lanes.h"

INLINE Lanes lanes_add_pair_products_at_once(Lanes sums, Lanes a, Lanes b)
{
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums.low) : "x"(a.low), "x"(b.low));
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums.high) : "x"(a.high), "x"(b.high));
    return sums;
}

/* Unsigned bytes times signed ones. Each lane's four products are added to its 32-bit sum. */
INLINE Lanes lanes_add_byte_products(Lanes sums, Lanes levels, Lanes inputs)
{
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums.low) : "x"(levels.low), "x"(inputs.low));
    __asm__("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums.high) : "x"(levels.high), "x"(inputs.high));
    return sums;
}

#endif
