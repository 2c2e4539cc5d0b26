/* Attention's weights, from one query's scores. Nothing depends on a key that it cannot see. */
#ifndef SINEW_KERNELS_SOFTMAX_H
#define SINEW_KERNELS_SOFTMAX_H

#include "kernels/store.h"

/* A range of keys, with their scales brought to one exponent. The arrays have a lane for each key
 * from the first, and are filled for the runs of 128 that the range touches. */
typedef struct {
    Lanes key_exponent;
    Vector value_exponent;
    uint32_t first, end;
    Vector *ceilings; /* of scores: the most there is, or for a hidden key the least */
    Vector *key_shifts, *value_factors;
} View;

void view_keys(View *view, const HeadStore *store, uint32_t first, uint32_t end);

typedef struct {
    const View *view;
    int32_t query_exponent;
    Vector *scores; /* they are overwritten */
    Vector *codes;

    Vector *scales; /* for each block of keys */
    uint32_t lane;  /* of those, which it sets for the blocks that its range touches */
} Softmax;

/* Writes each key's weight times its values' factor, as words for the runs that the range touches.
 * Returns the sum of the weights alone. */
Tally softmax(const Softmax *row);

/* From the parts of those sums, which it overwrites: in each row's lane, what its product with the
 * values' codes is to be multiplied by, but for the view's value exponent. */
Real softmax_gains(Vector *highs, Vector *lows, uint32_t rows);

#endif
