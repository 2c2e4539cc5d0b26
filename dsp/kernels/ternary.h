/* Products with ternary weights. A row has one step, so its whole sum is exact. */
#ifndef SINEW_KERNELS_DSP_TERNARY_H
#define SINEW_KERNELS_DSP_TERNARY_H

#include "kernels/tiles.h"

/* Fills one row of a product's input, with codes from -127 to 127. */
void round_whole_row(const float *values, uint32_t depth, const LeftLayout *layout, Vector *row,
                     Vector *worst);

/* `step` is the weight's, as a float. The totals are floats too. */
void multiply_ternary(const ByteTile *tile, Vector step);

#endif
