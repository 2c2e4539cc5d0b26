/* Reductions across lanes, by the tree of the portable sum_lanes, and the ragged ends of rows. */
#ifndef SINEW_KERNELS_SIMD_REDUCE_H
#define SINEW_KERNELS_SIMD_REDUCE_H

#include "kernels/kernels.h"

typedef Lanes Combine(Lanes a, Lanes b);

INLINE Lanes reduce_level(Lanes a, Lanes b, size_t half, Combine *combine)
{
    Lanes near;
    Lanes far;
    lanes_split(a, b, half, &near, &far);
    return combine(near, far);
}

/* Every lane gets the result. */
INLINE Lanes reduce_one(Lanes x, Combine *combine)
{
    x = reduce_level(x, x, 8, combine);
    x = reduce_level(x, x, 4, combine);
    x = reduce_level(x, x, 2, combine);
    return reduce_level(x, x, 1, combine);
}

/* Lane i gets the result of rows[i], for a quarter of the work of reducing each on its own. */
INLINE Lanes reduce_each(const Lanes rows[LANES], Combine *combine)
{
    Lanes quarters[4];
    UNROLL
    for (size_t i = 0; i < 4; i++)
        quarters[i] = reduce_level(reduce_level(rows[i], rows[i + 4], 8, combine),
                                   reduce_level(rows[i + 8], rows[i + 12], 8, combine), 4, combine);

    return reduce_level(reduce_level(quarters[0], quarters[1], 2, combine),
                        reduce_level(quarters[2], quarters[3], 2, combine), 1, combine);
}

INLINE Lanes lanes_if_finite(Lanes x, Lanes result)
{
    return lanes_fma(x, lanes_splat(0), result);
}

INLINE Lanes load_up_to(const float *values, size_t available, Lanes rest)
{
    return available >= LANES ? lanes_load(values) : lanes_load_first(values, available, rest);
}

INLINE void store_up_to(float *values, size_t available, Lanes x)
{
    if (available >= LANES)
        lanes_store(values, x);
    else
        lanes_store_first(values, available, x);
}

#endif
