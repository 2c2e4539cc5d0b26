/* The steps of the integer tiles. Given intrinsics, compilers copy or spill the sums, so these are
 * in assembly. avx2/integers.h and avx2/vnni.h document them. */
#ifndef SINEW_KERNELS_AVX512_SUMS_H
#define SINEW_KERNELS_AVX512_SUMS_H

#include "kernels/avx512/lanes.h"

INLINE Lanes lanes_add_pair_products(Lanes sums, Lanes a, Lanes b)
{
    Lanes products;
    __asm__("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
            : "+v"(sums), "=&v"(products)
            : "v"(a), "v"(b));
    return sums;
}

INLINE Lanes lanes_add_byte_pairs(Lanes sums, Lanes levels, Lanes inputs)
{
    Lanes pairs;
    __asm__("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
            : "+v"(sums), "=&v"(pairs)
            : "v"(levels), "v"(inputs));
    return sums;
}

INLINE Lanes lanes_add_pair_products_at_once(Lanes sums, Lanes a, Lanes b)
{
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
}

INLINE Lanes lanes_add_byte_products(Lanes sums, Lanes levels, Lanes inputs)
{
    __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(levels), "v"(inputs));
    return sums;
}

#endif
