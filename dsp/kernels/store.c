#include "kernels/store.h"

#include <stddef.h>

/* Moves a batch's lanes to those of its keys, and keeps the rest as they are. */
INLINE void merge_lanes(Vector *target, uint32_t key, uint32_t rows, Vector x)
{
    uint32_t first = key % VECTOR_LANES;
    x = rotate(x, (int)((VECTOR_LANES - first) % VECTOR_LANES));
    *target =
        choose(lanes_before(first, 0), *target, choose(lanes_before(first + rows, 0), x, *target));
}

/* Each round moves one bit of a lane's number into its vector's, and one the other way. */
static void transpose(const Vector *from, uint32_t stride, Vector *to)
{
    const uint32_t half = VECTOR_LANES / 2;
    Vector between[VECTOR_LANES];
    for (int round = 0; round < 5; round++) {
        Vector *target = round % 2 ? between : to;
        for (uint32_t i = 0; i < half; i++) {
            Vector first = from[i * stride];
            Vector second = from[(i + half) * stride];
            interleave(&first, &second);
            target[2 * i] = first;
            target[2 * i + 1] = second;
        }
        from = target;
        stride = 1;
    }
}

void store_keys(const HeadStore *store, uint32_t key, const Batch *batch, Vector *space)
{
    uint32_t stride = units_for(batch->count, 2 * VECTOR_LANES);
    Vector scales = quantise_words(batch, &(WordRows){space, stride, 0}, NULL);
    Vector *target = key_panel(store, key) + key % PANEL_COLUMNS / VECTOR_LANES;
    uint32_t rows = batch->rows;
    merge_lanes(target, key, rows, scales);

    uint32_t pairs = padded_to(batch->count, DEPTH_UNIT) / 2;
    for (uint32_t first = 0; first < pairs; first += VECTOR_LANES) {
        Vector columns[VECTOR_LANES];
        transpose(space + first / VECTOR_LANES, stride, columns);
        for (uint32_t i = 0; i < lesser(VECTOR_LANES, pairs - first); i++)
            merge_lanes(target += PANEL_VECTORS, key, rows, columns[i]);
    }
}

void store_values(const HeadStore *store, uint32_t key, const Batch *batch, Vector *space)
{
    uint32_t rows = batch->rows;
    merge_lanes(value_scales(store, key), key, rows, quantise_values(batch, space));

    for (uint32_t i = 0; i * VECTOR_LANES < batch->count; i++) {
        const Vector *codes = space + i * VECTOR_LANES;
        const Vector *end = codes + rows;
        Vector *pair = value_codes(store, key, i / PANEL_VECTORS) + i % PANEL_VECTORS;

        /* Keys share a vector in pairs, and a batch may start or end within one. */
        if (key % 2) {
            *pair = bits_or(bits_and(*pair, splat(0xffff)), shift_left(*codes++, 16));
            pair += PANEL_VECTORS;
        }
        for (; end - codes >= 2; codes += 2, pair += PANEL_VECTORS)
            *pair = bits_or(bits_and(codes[0], splat(0xffff)), shift_left(codes[1], 16));
        if (codes < end)
            *pair = bits_and(*codes, splat(0xffff));
    }
}
