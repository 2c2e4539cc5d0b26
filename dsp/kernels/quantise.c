#include "kernels/quantise.h"

#include <stddef.h>

enum {
    FINE_BITS = WORD_REMAINDER_BITS, /* after the point, in a code that is yet to be rounded */
    SQUARE_HEADROOM = 9,
    BYTE_PEAK = 127,
    GROUPS_IN_VECTOR = VECTOR_BYTES / BYTE_GROUP
};

typedef struct {
    Vector scale;
    Vector inverse; /* takes digits to fine codes */
} Scaling;

/* For digits at `exponent`. The step is in their units, and its own digits have no spare bit. */
INLINE Scaling scaling_for(Real step, Vector exponent)
{
    Vector fraction = bits_and(step.digits, splat(~SCALE_EXPONENT));
    Vector power = add(add(step.exponent, exponent), splat(31 + SCALE_BIAS));
    Vector drop = add(step.exponent, splat(29 - FINE_BITS));
    return (Scaling){bits_or(fraction, power), shift_right_each(reciprocal(fraction), drop)};
}

/* The margin covers the bits that a scale drops from its step. */
INLINE Scaling scaling_to_peak(Real peak, double most_code, int bits)
{
    Vector step = times_q31(peak.digits, splat(FIXED(1.0001 * (1 << bits) / most_code, 30)));
    Vector spare = spare_bits(step);
    return scaling_for((Real){shift_left_each(step, spare), subtract(splat(1 - bits), spare)},
                       peak.exponent);
}

INLINE Vector square_above(Vector digits)
{
    Vector size = add(magnitude(digits), splat(0xffff));
    return add(shift_right(times_q15(size, size), SQUARE_HEADROOM), splat(1));
}

/* A step of at least sqrt(squares x 2^SQUARE_HEADROOM). Halving a logarithm that is linear between
 * powers of two overshoots by 3% on average, and never falls short. */
INLINE Real step_for_squares(Vector squares)
{
    Vector spare = spare_bits(squares);
    Vector logarithm = add(shift_left(subtract(splat(29 + SQUARE_HEADROOM), spare), FRACTION_BITS),
                           shift_right(shift_left_each(squares, spare), 30 - FRACTION_BITS));
    Vector half = shift_right(logarithm, 1);
    Vector digits = bits_or(bits_and(half, splat(LEAST_FLOAT - 1)), splat(LEAST_FLOAT));
    return (Real){shift_left(digits, 30 - FRACTION_BITS),
                  add(shift_right(half, FRACTION_BITS), splat(-30))};
}

INLINE Vector remainder_of(Vector fine, Vector code)
{
    return subtract(fine, shift_left(code, FINE_BITS));
}

Vector quantise_words(const float *values, uint32_t count, Vector *codes, Vector *remainders,
                      Vector *worst)
{
    Vector digits[MOST_HEAD_SIZE / VECTOR_LANES];
    Real peak = real_from_floats(float_peak(values, count, worst));
    uint32_t pairs = units_for(count, 2 * VECTOR_LANES);

    Vector squares = zeros();
    for (uint32_t i = 0; i < 2 * pairs; i += 2) {
        Vector first = load_digits(values, count, i * VECTOR_LANES, peak.exponent);
        Vector second = load_digits(values, count, (i + 1) * VECTOR_LANES, peak.exponent);
        squares = add(squares, add(square_above(first), square_above(second)));
        digits[i] = first;
        digits[i + 1] = second;
    }

    /* Twice the peak's square keeps it within a word. The last term is room for rounding. */
    squares = maximum(all_sum(squares), shift_left(square_above(peak.digits), 1));
    squares = add(squares, shift_right(squares, 8));
    Scaling scaling = scaling_for(step_for_squares(squares), peak.exponent);

    for (uint32_t i = 0; i < pairs; i++) {
        Vector first = times_q31(digits[2 * i], scaling.inverse);
        Vector second = times_q31(digits[2 * i + 1], scaling.inverse);
        Vector first_code = shift_right_rounding(first, FINE_BITS);
        Vector second_code = shift_right_rounding(second, FINE_BITS);
        codes[i] = narrow_to_words(first_code, second_code);
        if (remainders)
            remainders[i] =
                narrow_to_words(remainder_of(first, first_code), remainder_of(second, second_code));
    }
    return scaling.scale;
}

Vector quantise_lanes(const float *values, uint32_t count, Vector *codes, Vector *worst)
{
    Real peak = real_from_floats(float_peak(values, count, worst));
    Scaling scaling = scaling_to_peak(peak, VALUE_PEAK, 12);
    for (uint32_t first = 0; first < count; first += VECTOR_LANES) {
        Vector digits = load_digits(values, count, first, peak.exponent);
        *codes++ = shift_right_rounding(times_q31(digits, scaling.inverse), FINE_BITS);
    }
    return scaling.scale;
}

void quantise_word_row(const float *values, uint32_t depth, const LeftLayout *layout, Vector *row,
                       Vector *worst)
{
    bool is_precise = layout->size > layout->remainders;
    Vector scales = zeros();
    for (uint32_t block = 0; block * WORD_BLOCK < depth; block++) {
        uint32_t first = block * WORD_BLOCK;
        Vector *codes = row + first / (2 * VECTOR_LANES);
        Vector scale = quantise_words(values + first, lesser(WORD_BLOCK, depth - first), codes,
                                      is_precise ? codes + layout->remainders : NULL, worst);
        scales = with_lane(scales, block % VECTOR_LANES, scale);
        row[layout->scales + block / VECTOR_LANES] = scales;
    }
}

/* Stores four groups' codes, and their sums times -BYTE_ZERO, which a product starts from. */
INLINE void store_groups(const Vector codes[GROUPS_IN_VECTOR], uint32_t group,
                         const LeftLayout *layout, Vector *row)
{
    row[group / GROUPS_IN_VECTOR] =
        narrow_to_bytes(narrow_to_words(codes[0], codes[1]), narrow_to_words(codes[2], codes[3]));

    /* One sum serves both: the first half's is in the high bits. */
    Vector both = zeros();
#pragma GCC unroll 4
    for (uint32_t i = 0; i < GROUPS_IN_VECTOR; i++) {
        Vector high = choose(lanes_before(BYTE_GROUP / 2, 0), shift_left(codes[i], 16), zeros());
        both = with_lane(both, group % VECTOR_LANES + i, all_sum(add(codes[i], high)));
    }

    Vector *whole = row + layout->sums + group / VECTOR_LANES;
    Vector *half = whole + (layout->sums - layout->scales);
    Mask is_earlier = lanes_before(group % VECTOR_LANES, 0);
    Vector whole_sums = shift_right(shift_left(both, 16), 16);
    Vector half_sums = shift_right_rounding(both, 16);
    *whole = choose(is_earlier, *whole, subtract(zeros(), shift_left(whole_sums, 7)));
    *half = choose(is_earlier, *half, subtract(zeros(), shift_left(half_sums, 7)));
}

/* Turns each scale's exponent into a shift below the row's. That is just above the sum of the
 * groups' powers, so that their products cannot overflow when they are added. */
static void share_exponent(Vector *scales, uint32_t lists, Vector *exponent)
{
    const int unit_bits = 19;
    Vector most = zeros();
    for (uint32_t i = 0; i < lists; i++)
        most = maximum(most, bits_and(scales[i], splat(SCALE_EXPONENT)));
    most = all_maximum(most);

    Vector powers = zeros();
    for (uint32_t i = 0; i < lists; i++) {
        Vector below = subtract(most, bits_and(scales[i], splat(SCALE_EXPONENT)));
        powers = add(powers, shift_right_far(splat(1 << unit_bits), below));
    }

    Vector shared = add(most, subtract(splat(31 - unit_bits), spare_bits(all_sum(powers))));
    for (uint32_t i = 0; i < lists; i++) {
        Vector shift = subtract(shared, bits_and(scales[i], splat(SCALE_EXPONENT)));
        scales[i] = bits_or(bits_and(scales[i], splat(~SCALE_EXPONENT)), minimum(shift, splat(31)));
    }
    *exponent = subtract(shared, splat(SCALE_BIAS));
}

/* The peaks of up to a vector of groups, one in each lane. */
static Vector group_peaks(const float *values, uint32_t count)
{
    Vector peaks = zeros();
    for (uint32_t group = 0; group * BYTE_GROUP < count; group += GROUPS_IN_VECTOR) {
#pragma GCC unroll 4
        for (uint32_t i = group; i < group + GROUPS_IN_VECTOR; i++) {
            uint32_t first = lesser(i * BYTE_GROUP, count);
            Vector floats = load_where(lanes_before(count, first), values + first);
            peaks = with_lane(peaks, i, all_maximum(float_sizes(floats)));
        }
    }
    return maximum(peaks, splat(LEAST_FLOAT));
}

void quantise_byte_row(const float *values, uint32_t depth, const LeftLayout *layout, Vector *row,
                       Vector *worst)
{
    const uint32_t span = VECTOR_LANES * BYTE_GROUP;
    Lanes exponents;
    Lanes inverses;

    for (uint32_t group = 0; group * BYTE_GROUP < depth; group += GROUPS_IN_VECTOR) {
        uint32_t start = group * BYTE_GROUP;
        if (start % span == 0) {
            Vector peaks = group_peaks(values + start, lesser(span, depth - start));
            Real peak = real_from_floats(peaks);
            Scaling scaling = scaling_to_peak(peak, BYTE_PEAK, 7);
            *worst = maximum(*worst, peaks);
            row[layout->scales + start / span] = scaling.scale;
            exponents.vector = peak.exponent;
            inverses.vector = scaling.inverse;
        }

        Vector fine[GROUPS_IN_VECTOR];
        Vector codes[GROUPS_IN_VECTOR];
#pragma GCC unroll 4
        for (uint32_t i = 0; i < GROUPS_IN_VECTOR; i++) {
            uint32_t lane = group % VECTOR_LANES + i;
            uint32_t first = lesser(start + i * BYTE_GROUP, depth);
            Vector digits = load_digits(values, depth, first, splat(exponents.of[lane]));
            fine[i] = times_q31(digits, splat(inverses.of[lane]));
            codes[i] = shift_right_rounding(fine[i], FINE_BITS);
        }
        store_groups(codes, group, layout, row);
        if (layout->size == layout->remainders)
            continue;

#pragma GCC unroll 4
        for (uint32_t i = 0; i < GROUPS_IN_VECTOR; i++) {
            Vector rest = shift_right_rounding(remainder_of(fine[i], codes[i]),
                                               FINE_BITS - BYTE_REMAINDER_BITS);
            codes[i] = maximum(minimum(rest, splat(BYTE_PEAK)), splat(-BYTE_PEAK));
        }
        store_groups(codes, group, layout, row + layout->remainders);
    }
    share_exponent(row + layout->scales, layout->sums - layout->scales, row + layout->exponent);
}
