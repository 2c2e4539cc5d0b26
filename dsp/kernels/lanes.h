/* Vectors of 32 integers, over which every kernel is written once.
 *
 * lanes_scalar.h defines each operation in plain C, and lanes_hvx.h gives the same bits with one or
 * two instructions. Nothing here uses the DSP's floating point, which no emulator can check. */
#ifndef SINEW_KERNELS_DSP_LANES_H
#define SINEW_KERNELS_DSP_LANES_H

#include "wire/layout.h"

#ifdef __hexagon__
#define INLINE static inline __attribute__((always_inline))
#include "kernels/lanes_hvx.h"
#else
/* Inlining a loop for every operation of every kernel would take minutes to compile. */
#define INLINE static __attribute__((unused, noinline))
#include "kernels/lanes_scalar.h"
#endif

/* For scalar code to read. */
typedef union {
    Vector vector;
    int32_t of[VECTOR_LANES];
} Lanes;

INLINE Vector lane_numbers(void)
{
    static const _Alignas(VECTOR_BYTES) int32_t numbers[VECTOR_LANES] = {
        0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15,
        16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31};
    return *(const Vector *)numbers;
}

/* The lanes of a vector that starts at `first` which come before `end`. */
INLINE Mask lanes_before(uint32_t end, uint32_t first)
{
    return greater(splat((int32_t)(end - first)), lane_numbers());
}

INLINE Vector with_lane(Vector others, uint32_t lane, Vector value)
{
    return choose(equal(lane_numbers(), splat((int32_t)lane)), value, others);
}

/* Stores those lanes of a vector that starts at `first` which come before `end`. */
INLINE void store_before(float *row, uint32_t end, uint32_t first, Vector x)
{
    if (first + VECTOR_LANES <= end)
        store(row + first, x);
    else if (first < end)
        store_first(row + first, end - first, x);
}

/* These two leave their result in every lane. */

INLINE Vector all_maximum(Vector x)
{
#pragma GCC unroll 5
    for (int lanes = VECTOR_LANES / 2; lanes > 0; lanes /= 2)
        x = maximum(x, rotate(x, lanes));
    return x;
}

INLINE Vector all_sum(Vector x)
{
#pragma GCC unroll 5
    for (int lanes = VECTOR_LANES / 2; lanes > 0; lanes /= 2)
        x = add(x, rotate(x, lanes));
    return x;
}

/* Leaves in lane i the largest, or the sum, of vector i's lanes, and overwrites the vectors. */
INLINE Vector reduce_each(Vector *vectors, uint32_t count, bool adds)
{
    for (uint32_t width = VECTOR_LANES; width > 1; width /= 2) {
        if (count % 2)
            vectors[count++] = zeros();
        count /= 2;
        for (uint32_t i = 0; i < count; i++) {
            Vector even = vectors[2 * i];
            Vector odd = vectors[2 * i + 1];
            deal(&even, &odd);
            vectors[i] = adds ? add(even, odd) : maximum(even, odd);
        }
    }
    return vectors[0];
}

INLINE Vector shift_right_rounding(Vector x, int count)
{
    return shift_right(add(x, splat(1 << (count - 1))), count);
}

INLINE Vector shift_right_far(Vector x, Vector counts)
{
    return shift_right_each(x, minimum(counts, splat(31)));
}

#endif
