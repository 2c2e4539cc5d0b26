/* Attention's weights, from one query's scores. Nothing depends on a key that it cannot see. */
#ifndef SINEW_KERNELS_SOFTMAX_H
#define SINEW_KERNELS_SOFTMAX_H

#include "kernels/tiles.h"

/* One head's keys and values. */
typedef struct {
    Vector *first_block;
    uint32_t stride; /* from one block of keys to the next */
    StoreLayout layout;
} HeadStore;

INLINE Vector *store_block(const HeadStore *store, uint32_t key)
{
    return store->first_block + key / WORD_BLOCK * store->stride;
}

/* The panel that holds this key: its scales, then its codes. */
INLINE Vector *key_panel(const HeadStore *store, uint32_t key)
{
    return store_block(store, key) + key % WORD_BLOCK / PANEL_COLUMNS * store->layout.key_panel;
}

/* From the vector that holds this key's. */
INLINE Vector *value_scales(const HeadStore *store, uint32_t key)
{
    return store_block(store, key) + store->layout.value_scales + key % WORD_BLOCK / VECTOR_LANES;
}

/* For one panel of the head, from the pair of keys that holds this one. */
INLINE Vector *value_codes(const HeadStore *store, uint32_t key, uint32_t panel)
{
    return store_block(store, key) + store->layout.values + panel * WORD_BLOCK +
           key % WORD_BLOCK / 2 * PANEL_VECTORS;
}

/* No two threads may store keys of one panel at once. */
void store_key_and_value(const HeadStore *store, uint32_t key, const float *key_row,
                         const float *value_row, uint32_t head_size, Vector *worst);

/* A range of keys, with their scales brought to one exponent. The arrays have a lane for each key
 * from the first, and are filled for the panels that the range touches. */
typedef struct {
    Vector key_exponent, value_exponent;
    uint32_t first, end;
    Vector *ceilings; /* of scores: the most there is, or for a hidden key the least */
    Vector *key_shifts, *value_factors;
} View;

void view_keys(View *view, const HeadStore *store, uint32_t first, uint32_t end);

typedef struct {
    const View *view;
    Vector query_exponent;
    Vector *scores; /* they are overwritten */
    Vector *codes;
    Vector *scales; /* one for each block of keys that the range touches, in every lane */
} Softmax;

/* Writes each key's weight times its values' scale, as words for the panels that the range touches.
 * Returns what the product with the values' codes is then to be multiplied by. */
Real softmax(const Softmax *row);

#endif
