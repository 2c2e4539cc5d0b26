/* The left operand of a product: quantised into shared work, and listed for each tile. */
#ifndef SINEW_OPS_PRODUCT_INPUT_H
#define SINEW_OPS_PRODUCT_INPUT_H

#include "kernels/ternary.h"
#include "ops/job.h"

enum {
    LEFT_BLOCK_VECTORS = 2 * WORD_BLOCK / VECTOR_BYTES
};

typedef struct {
    const Job *job;
    const Sweep *sweep;
    WeightLayout weight; /* only depth, segments and blocks count, which the members share */
    LeftLayout layout;
    bool is_words, is_ternary, reads_pixels;
    uint32_t across; /* of the result */

    Range band; /* of the result's rows */
    int32_t *scales;
    uint32_t rows, scale_stride; /* that are quantised, and from one block's scales to the next's */
} ProductInput;

ProductInput product_input(const Job *job);
void quantise_band(ProductInput *input, Range band);

/* A task's rows of words. Each list has TASK_ROWS entries. */
typedef struct {
    const int32_t *offsets;                     /* a list for each segment, from shared work */
    const int32_t *factors, *remainder_factors; /* a list for each block */
} Lists;

/* Fills the worker's own part, for up to TASK_ROWS of the band, and gives each row its exponent. */
Lists list_blocks(const ProductInput *input, Range rows, bool is_precise, uint32_t worker,
                  Lanes *exponents);

#endif
