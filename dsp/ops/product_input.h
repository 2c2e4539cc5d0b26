/* The left operand of a product: quantised into shared work, and listed for each tile. */
#ifndef SINEW_OPS_PRODUCT_INPUT_H
#define SINEW_OPS_PRODUCT_INPUT_H

#include "kernels/tiles.h"
#include "ops/job.h"

typedef struct {
    const Job *job;
    const Sweep *sweep;
    WeightLayout weight; /* only its depth and blocks count, which a job's members share */
    LeftLayout layout;
    bool is_words, reads_pixels;
    uint32_t across; /* of the result */

    Range band; /* of the result's rows */
    uint32_t *scales;
    uint32_t rows, scale_stride; /* that are quantised, and from one block's scales to the next's */
} ProductInput;

ProductInput product_input(const Job *job);
void quantise_band(ProductInput *input, Range band);

/* Of one tile's list, without its remainders. */
static inline uint32_t tile_blocks(const ProductInput *input)
{
    return input->weight.segments * input->weight.blocks * TILE_HEIGHT;
}

/* For up to TASK_ROWS of the band. Each tile's list has every block's rows, and then if it is
 * precise the same for their remainders. Each row also gets its exponent. */
void list_blocks(const ProductInput *input, Range rows, bool is_precise, LeftBlock *lists,
                 int32_t *exponents);

#endif
