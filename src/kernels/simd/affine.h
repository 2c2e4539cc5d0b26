/* The steps that most often follow a product, in one pass. */
#ifndef SINEW_KERNELS_SIMD_AFFINE_H
#define SINEW_KERNELS_SIMD_AFFINE_H

#include "kernels/simd/reduce.h"

typedef struct {
    const float *source, *factor, *bias, *addend;
    float *target;
} AffineRow;

INLINE void affine_lanes(AffineRow row, size_t i, size_t count, Lanes floor, bool has_factor,
                         bool has_addend)
{
    Lanes zero = lanes_splat(0);
    Lanes x = load_up_to(row.source + i, count, zero);
    if (has_factor)
        x = lanes_multiply(x, load_up_to(row.factor + i, count, zero));
    x = lanes_add(x, load_up_to(row.bias + i, count, zero));
    if (has_addend)
        x = lanes_add(x, load_up_to(row.addend + i, count, zero));
    store_up_to(row.target + i, count, lanes_if_finite(x, lanes_maximum(floor, x)));
}

INLINE void affine_rows(Affine a, bool has_factor, bool has_addend)
{
    Lanes floor = lanes_splat(a.floor);
    size_t whole = a.columns - a.columns % LANES;
    for (size_t index = 0; index < a.rows; index++) {
        AffineRow row = {a.source.values + index * a.source.stride,
                         has_factor ? a.factor.values + index * a.factor.stride : NULL,
                         a.bias.values + index * a.bias.stride,
                         has_addend ? a.addend.values + index * a.addend.stride : NULL,
                         a.target.values + index * a.target.stride};

        for (size_t i = 0; i < whole; i += LANES)
            affine_lanes(row, i, LANES, floor, has_factor, has_addend);
        if (whole < a.columns)
            affine_lanes(row, whole, a.columns - whole, floor, has_factor, has_addend);
    }
}

static void simd_affine(const Affine *affine)
{
    if (affine->factor.values && affine->addend.values)
        affine_rows(*affine, true, true);
    else if (affine->factor.values)
        affine_rows(*affine, true, false);
    else if (affine->addend.values)
        affine_rows(*affine, false, true);
    else
        affine_rows(*affine, false, false);
}

#endif
