/* Floating point from integer lanes. Memory holds IEEE floats; denormal results become zero. */
#ifndef SINEW_KERNELS_REAL_H
#define SINEW_KERNELS_REAL_H

#include "kernels/lanes.h"

/* value = digits x 2^exponent. It is normal if the digits' size is 0, or from 2^29 to 2^30. */
typedef struct {
    Vector digits, exponent;
} Real;

enum {
    FRACTION_BITS = 23,
    LEAST_FLOAT = 1 << FRACTION_BITS,
    EXPONENT_FIELD = 255 << FRACTION_BITS,
    FLOAT_BIAS = 127,
    NORMAL_BITS = 29,
    EXPONENT_OF_ZERO = -400,

    /* A float's bits for 2^100. No sound model comes near it, and what has overflowed stays above
     * it through the steps that may follow. */
    OVERFLOWED = (FLOAT_BIAS + 100) << FRACTION_BITS
};

/* A constant with this many bits after the point. */
#define FIXED(value, bits) ((int32_t)((value) * (double)(1U << (bits))))

INLINE Vector float_sizes(Vector floats)
{
    return bits_and(floats, splat(INT32_MAX));
}

/* Takes two vectors of floats into `worst`, the largest sizes so far, by which a job finds what is
 * not finite. */
INLINE Vector with_sizes(Vector worst, Vector first, Vector second)
{
    return maximum(worst, maximum(float_sizes(first), float_sizes(second)));
}

/* It is normal. */
INLINE Real real_from_floats(Vector floats)
{
    Vector field = bits_and(floats, splat(EXPONENT_FIELD));
    Vector size =
        bits_or(bits_and(floats, splat(LEAST_FLOAT - 1)), minimum(field, splat(LEAST_FLOAT)));
    size = shift_left(size, NORMAL_BITS - FRACTION_BITS);
    return (Real){choose(greater(zeros(), floats), subtract(zeros(), size), size),
                  subtract(shift_right(field, FRACTION_BITS), splat(FLOAT_BIAS + NORMAL_BITS))};
}

/* Rounds to nearest, with ties away from zero. What is too large is not finite. */
INLINE Vector floats_from_real(Real x)
{
    const int top_bit = 30;
    const int dropped = top_bit - FRACTION_BITS;
    Vector size = magnitude(x.digits);
    Vector spare = spare_bits(size);
    Vector rounded =
        shift_right_unsigned(add(shift_left_each(size, spare), splat(1 << (dropped - 1))), dropped);

    /* The leading bit adds one to the field. */
    Vector field = add(subtract(x.exponent, spare), splat(top_bit + FLOAT_BIAS - 1));
    field = minimum(field, splat(254));
    Vector floats = add_saturating(shift_left(field, FRACTION_BITS), rounded);
    floats = bits_or(floats, bits_and(x.digits, splat(INT32_MIN)));
    return choose(greater(minimum(size, add(field, splat(1))), zeros()), floats, zeros());
}

/* The vector of `count` floats that starts at `first`, with zeros past their end. */
INLINE Real load_real(const float *values, uint32_t count, uint32_t first)
{
    return real_from_floats(load_where(lanes_before(count, first), values + first));
}

INLINE Real real_from_float(const float *value)
{
    int32_t bits;
    __builtin_memcpy(&bits, value, sizeof bits);
    return real_from_floats(splat(bits));
}

INLINE Real real_normal(Real x)
{
    Vector spare = spare_bits(x.digits);
    Vector exponent = add(subtract(x.exponent, spare), splat(1));
    return (Real){shift_right(shift_left_each(x.digits, spare), 1),
                  choose(equal(x.digits, zeros()), splat(EXPONENT_OF_ZERO), exponent)};
}

INLINE Real real_choose(Mask mask, Real where_set, Real elsewhere)
{
    return (Real){choose(mask, where_set.digits, elsewhere.digits),
                  choose(mask, where_set.exponent, elsewhere.exponent)};
}

/* The digits for an exponent that is no lower. */
INLINE Vector real_digits_at(Real x, Vector exponent)
{
    return shift_right_far(x.digits, subtract(exponent, x.exponent));
}

/* The digits of both are below 2^30 in size. */
INLINE Real real_add(Real a, Real b)
{
    Vector exponent = maximum(a.exponent, b.exponent);
    return (Real){add(real_digits_at(a, exponent), real_digits_at(b, exponent)), exponent};
}

INLINE Real real_negate(Real x)
{
    return (Real){subtract(zeros(), x.digits), x.exponent};
}

INLINE Real real_multiply(Real a, Real b)
{
    return (Real){times_q31(a.digits, b.digits), add(add(a.exponent, b.exponent), splat(31))};
}

/* Integers in the order of the floats. Twice gives the floats back. */
INLINE Vector float_order(Vector floats)
{
    return bits_xor(floats, shift_right_unsigned(shift_right(floats, 31), 1));
}

/* From Q31 in [0.5, 1) to Q29, by a straight line and three of Newton's steps. */
INLINE Vector reciprocal(Vector x)
{
    Vector y = subtract(splat(FIXED(48.0 / 17, 29)), times_q15(splat(FIXED(32.0 / 17, 29)), x));
#pragma GCC unroll 3
    for (int step = 0; step < 3; step++) {
        Vector error = subtract(splat(1 << 29), times_q15(x, y));
        y = add(bits_and(y, splat(~0xffff)), times_q15(shift_left(error, 2), y));
    }
    return y;
}

/* Of a positive normal number. */
INLINE Real real_inverse(Real x)
{
    return (Real){reciprocal(shift_left(x.digits, 1)), subtract(splat(-59), x.exponent)};
}

/* 1 / sqrt(x), for the same. */
INLINE Real real_inverse_root(Real x)
{
    /* As Q31 in [0.25, 1), times an even power of two. */
    Vector power = add(x.exponent, splat(31));
    Vector fraction = shift_left_each(x.digits, bits_and(power, splat(1)));

    Vector y = subtract(splat(FIXED(2.1326, 29)), times_q15(splat(FIXED(1.2187, 29)), fraction));
#pragma GCC unroll 3
    for (int step = 0; step < 3; step++) {
        Vector error = subtract(splat(1 << 27), times_q31(times_q31(fraction, y), y));
        y = add(y, times_q31(y, shift_left(error, 3)));
    }
    return (Real){y, subtract(splat(-29), shift_right(power, 1))};
}

/* At least sqrt(squares x 2^power). Halving a logarithm that is linear between powers of
 * two overshoots by 3% on average, and never falls short. The digits are twice a normal number's.
 */
INLINE Real root_above(Vector squares, int power)
{
    Vector spare = spare_bits(squares);
    Vector logarithm = add(shift_left(subtract(splat(29 + power), spare), FRACTION_BITS),
                           shift_right(shift_left_each(squares, spare), 30 - FRACTION_BITS));
    Vector half = shift_right(logarithm, 1);
    Vector digits = bits_or(bits_and(half, splat(LEAST_FLOAT - 1)), splat(LEAST_FLOAT));
    return (Real){shift_left(digits, 30 - FRACTION_BITS),
                  add(shift_right(half, FRACTION_BITS), splat(-30))};
}

enum {
    POWER_BITS = 16,
    MOST_POWER = 31 << POWER_BITS
};

/* 2^-x in Q30, within 3e-6 of itself or one unit, for x in Q16 from 0 to MOST_POWER. */
INLINE Vector halvings(Vector x)
{
    static const int32_t terms[] = {-56987816, 256990521, -744135519, 1073739041};
    Vector y = splat(7266076);
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        y = add(times_low_half(y, x), splat(terms[i]));
    return shift_right_each(y, shift_right(x, POWER_BITS));
}

/* An exact sum of up to 65,536 numbers below 2^30 in size. */
typedef struct {
    Vector high, low;
} Tally;

enum {
    TALLY_LOW_BITS = 15
};

INLINE Tally tally_begin(void)
{
    return (Tally){zeros(), zeros()};
}

INLINE Tally tally_add(Tally tally, Vector x)
{
    return (Tally){add(tally.high, shift_right(x, TALLY_LOW_BITS)),
                   add(tally.low, bits_and(x, splat((1 << TALLY_LOW_BITS) - 1)))};
}

/* Of each lane on its own. It is normal. */
INLINE Real tally_value(Tally tally)
{
    Tally total = tally_add((Tally){tally.high, zeros()}, tally.low);
    Vector lift = minimum(spare_bits(total.high), splat(TALLY_LOW_BITS));
    Vector exponent = subtract(splat(TALLY_LOW_BITS), lift);
    Vector digits = add(shift_left_each(total.high, lift), shift_right_each(total.low, exponent));
    return real_normal((Real){digits, exponent});
}

/* Of all lanes together. */
INLINE Real tally_total(Tally tally)
{
    return tally_value((Tally){all_sum(tally.high), all_sum(tally.low)});
}

#endif
