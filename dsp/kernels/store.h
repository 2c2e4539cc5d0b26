/* Keys and values as attention reads them, in the layout of wire/layout.h. */
#ifndef SINEW_KERNELS_STORE_H
#define SINEW_KERNELS_STORE_H

#include "kernels/quantise.h"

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

/* From this key, and not past a multiple of VECTOR_LANES. `space` holds a batch's floats, in whole
 * panels. */
void store_keys(const HeadStore *store, uint32_t key, const Batch *batch, Vector *space);
void store_values(const HeadStore *store, uint32_t key, const Batch *batch, Vector *space);

#endif
