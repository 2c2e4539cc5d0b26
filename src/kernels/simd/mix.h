/* Hadamard's transform. A group is two vectors, and never leaves the registers. */
#ifndef SINEW_KERNELS_SIMD_MIX_H
#define SINEW_KERNELS_SIMD_MIX_H

#include "kernels/constants.h"
#include "kernels/simd/reduce.h"

INLINE void mix_group(Lanes near, Lanes far, float *mixed)
{
    near = lanes_multiply(near, lanes_multiply(lanes_load(MIX_SIGNS), lanes_splat(MIX_GAIN)));
    far = lanes_multiply(far, lanes_multiply(lanes_load(MIX_SIGNS + LANES), lanes_splat(MIX_GAIN)));

    UNROLL
    for (size_t level = 1; level <= 4; level++)
        lanes_split(lanes_add(near, far), lanes_subtract(near, far), (size_t)LANES >> level, &near,
                    &far);

    lanes_store(mixed, lanes_add(near, far));
    lanes_store(mixed + LANES, lanes_subtract(near, far));
}

static void simd_mix(const float *values, size_t count, float *mixed)
{
    size_t whole = count - count % GROUP;
    for (size_t i = 0; i < whole; i += GROUP)
        mix_group(lanes_load(values + i), lanes_load(values + i + LANES), mixed + i);

    if (whole < count) {
        float padded[GROUP] = {0};
        memcpy(padded, values + whole, (count - whole) * sizeof(float));
        mix_group(lanes_load(padded), lanes_load(padded + LANES), mixed + whole);
    }
}

#endif
