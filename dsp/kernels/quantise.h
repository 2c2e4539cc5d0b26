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

/* The same fraction, with a shift down from this biased exponent in place of its own. */
INLINE Vector scale_below(Vector scale, Vector exponent)
{
    Vector shift = subtract(exponent, bits_and(scale, splat(SCALE_EXPONENT)));
    return bits_or(bits_and(scale, splat(~SCALE_EXPONENT)), minimum(shift, splat(31)));
}

/* Up to VECTOR_LANES rows of up to MOST_HEAD_SIZE floats. Each gets a scale, in its own lane. */
typedef struct {
    const float *values;
    uint32_t stride, rows, count;
    Vector *worst; /* takes note of the largest */
} Batch;

typedef struct {
    Vector *codes;
    uint32_t stride;
    uint32_t remainders; /* from a row's codes to those of what rounding took; 0 for none */
} WordRows;

/* As words whose L2 norm is at most 46,340, padded with zeros to whole vectors. Unless the gain is
 * NULL, the floats are multiplied by it. Returns the scales. */
Vector quantise_words(const Batch *batch, const WordRows *words, const float *gain);

/* As codes of at most VALUE_PEAK, one in each lane: VECTOR_LANES rows of the first vector, and then
 * of the next. Returns the scales. */
Vector quantise_values(const Batch *batch, Vector *codes);

/* Fills one row of a product's input. */
void quantise_byte_row(const float *values, uint32_t depth, const LeftLayout *layout, Vector *row,
                       Vector *worst);

#endif
