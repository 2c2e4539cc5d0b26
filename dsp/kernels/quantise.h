/* Floats to integer codes.
 *
 * A scale is one lane: a Q15 fraction in the high half, and in the low half its exponent plus
 * SCALE_BIAS. It is chosen first and the codes are rounded against it, so it adds no error. */
#ifndef SINEW_KERNELS_QUANTISE_H
#define SINEW_KERNELS_QUANTISE_H

#include "kernels/real.h"
#include "wire/work.h"

enum {
    SCALE_BIAS = 512,
    SCALE_EXPONENT = 0xffff,
    WORD_REMAINDER_BITS = 12, /* a remainder's unit is this far below a code's */
    BYTE_REMAINDER_BITS = 8,
    VALUE_PEAK = 4064
};

/* Up to MOST_HEAD_SIZE values as words whose L2 norm is at most 46,340, padded with zeros to whole
 * vectors. `remainders` may be NULL. Returns the scale in every lane. */
Vector quantise_words(const float *values, uint32_t count, Vector *codes, Vector *remainders,
                      Vector *worst);

/* Codes of at most VALUE_PEAK, one in each lane. */
Vector quantise_lanes(const float *values, uint32_t count, Vector *codes, Vector *worst);

/* These fill one row of a product's input. */
void quantise_word_row(const float *values, uint32_t depth, const LeftLayout *layout, Vector *row,
                       Vector *worst);
void quantise_byte_row(const float *values, uint32_t depth, const LeftLayout *layout, Vector *row,
                       Vector *worst);

#endif
