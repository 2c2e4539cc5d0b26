/* Rotary positions, sixteen pairs at a time. */
#ifndef SINEW_KERNELS_SIMD_ROTATE_H
#define SINEW_KERNELS_SIMD_ROTATE_H

#include "base/sizes.h"
#include "kernels/simd/reduce.h"

typedef struct {
    const float *source, *table;
    float *target;
    size_t half;
} Head;

INLINE void rotate_pairs(Head head, size_t pair, size_t count, bool pairs_neighbours)
{
    const Lanes zero = lanes_splat(0);
    size_t first = pairs_neighbours ? 2 * pair : pair;
    size_t first_count = pairs_neighbours ? smaller(LANES, 2 * count) : count;
    size_t second = first + (pairs_neighbours ? first_count : head.half);
    size_t second_count = 2 * count - first_count;

    Lanes x = load_up_to(head.source + first, first_count, zero);
    Lanes y = load_up_to(head.source + second, second_count, zero);
    if (pairs_neighbours)
        lanes_unzip(&x, &y);

    Lanes cosines = load_up_to(head.table + pair, count, zero);
    Lanes sines = load_up_to(head.table + head.half + pair, count, zero);
    Lanes turned_x = lanes_subtract(lanes_multiply(x, cosines), lanes_multiply(y, sines));
    Lanes turned_y = lanes_add(lanes_multiply(y, cosines), lanes_multiply(x, sines));
    if (pairs_neighbours)
        lanes_zip(&turned_x, &turned_y);

    store_up_to(head.target + first, first_count, turned_x);
    store_up_to(head.target + second, second_count, turned_y);
}

INLINE void rotate_rows(Rotation r, bool pairs_neighbours)
{
    size_t half = r.head_size / 2;
    size_t whole = half - half % LANES;
    for (size_t row = 0; row < r.rows; row++) {
        for (size_t first = 0; first < r.heads * r.head_size; first += r.head_size) {
            Head head = {r.source.values + row * r.source.stride + first,
                         r.table.values + row * r.table.stride,
                         r.target.values + row * r.target.stride + first, half};
            for (size_t pair = 0; pair < whole; pair += LANES)
                rotate_pairs(head, pair, LANES, pairs_neighbours);
            if (whole < half)
                rotate_pairs(head, whole, half - whole, pairs_neighbours);
        }
    }
}

static void simd_rotate(const Rotation *rotation)
{
    if (rotation->pairs_neighbours)
        rotate_rows(*rotation, true);
    else
        rotate_rows(*rotation, false);
}

#endif
