/* What the ways to quantise share. Each finds the scales of up to 32 runs of floats at once, one in
 * each lane, as that takes no longer than finding one. */
#ifndef SINEW_KERNELS_SCALING_H
#define SINEW_KERNELS_SCALING_H

#include "kernels/quantise.h"

enum {
    FINE_BITS = WORD_REMAINDER_BITS, /* after the point, in a code that is yet to be rounded */

    /* A float's bits for 2^-90. No peak counts as less, so that a zero shifts out of all digits. */
    LEAST_PEAK = (FLOAT_BIAS - 90) << FRACTION_BITS
};

/* The floats' sizes as digits, given the exponent field of their peak. They are below 2^30. */
INLINE Vector sizes_under(Vector floats, Vector peak_field)
{
    Vector digits = bits_or(bits_and(floats, splat(LEAST_FLOAT - 1)), splat(LEAST_FLOAT));
    Vector field = shift_right(float_sizes(floats), FRACTION_BITS);
    return shift_right_far(shift_left(digits, NORMAL_BITS - FRACTION_BITS),
                           subtract(peak_field, field));
}

typedef struct {
    Lanes peak_fields;
    Lanes inverses; /* they take sizes to fine codes */
    Vector scales;
} Scaling;

/* The step, in the units of the peak's digits, may fall by 2^-14 of itself. The scales also carry
 * the gain, which is normal. */
INLINE void scale_by_step(Scaling *scaling, Real peak, Real step, Real gain)
{
    gain = (Real){shift_left(gain.digits, 1), subtract(gain.exponent, splat(1))};
    step = real_multiply(step, gain);
    Vector spare = spare_bits(step.digits);
    Vector fraction = bits_and(shift_left_each(step.digits, spare), splat(~SCALE_EXPONENT));
    Vector exponent = subtract(step.exponent, spare);

    Vector drop = subtract(exponent, add(gain.exponent, splat(2 + FINE_BITS)));
    scaling->inverses.vector = shift_right_each(times_q31(reciprocal(fraction), gain.digits), drop);
    scaling->scales = bits_or(fraction, add(add(exponent, peak.exponent), splat(31 + SCALE_BIAS)));
}

INLINE Real real_one(void)
{
    return (Real){splat(1 << NORMAL_BITS), splat(-NORMAL_BITS)};
}

/* From vectors that each hold some of one run's sizes. It is also noted in `worst`. */
INLINE Real take_peaks(Scaling *scaling, Vector *sizes, uint32_t runs, Vector *worst)
{
    Vector peaks = reduce_each(sizes, runs, false);
    Mask is_zero = equal(peaks, zeros());
    peaks = maximum(peaks, splat(LEAST_PEAK));
    *worst = maximum(*worst, peaks);
    scaling->peak_fields.vector = shift_right(peaks, FRACTION_BITS);

    Real peak = real_from_floats(peaks);
    return (Real){peak.digits, choose(is_zero, splat(EXPONENT_OF_ZERO), peak.exponent)};
}

/* So that no code passes `most`, which is from 64 to 4,096. */
INLINE void scale_by_peak(Scaling *scaling, Real peak, double most)
{
    Real step = {times_q31(peak.digits, splat(FIXED(1.0001 * 32 / most, 31))), splat(-5)};
    scale_by_step(scaling, peak, step, real_one());
}

/* One run's floats as signed codes with FINE_BITS after the point. */
INLINE Vector fine_codes(const Scaling *scaling, uint32_t run, Vector floats)
{
    Vector sizes = sizes_under(floats, splat(scaling->peak_fields.of[run]));
    Vector fine = times_q31(sizes, splat(scaling->inverses.of[run]));
    return choose(greater(zeros(), floats), subtract(zeros(), fine), fine);
}

INLINE Vector remainder_of(Vector fine, Vector code)
{
    return subtract(fine, shift_left(code, FINE_BITS));
}

#endif
