#include "kernels/scaling.h"

enum {
    BYTE_PEAK = 127,
    GROUPS_IN_VECTOR = VECTOR_BYTES / BYTE_GROUP,
    SPAN = VECTOR_LANES * BYTE_GROUP /* whose groups fill one vector of scales */
};

/* Stores a span's codes, which are one group in each vector, with their sums times -BYTE_ZERO, from
 * which a product starts. The codes are overwritten. */
static void store_span(Vector *codes, uint32_t groups, uint32_t span, const LeftLayout *layout,
                       Vector *row)
{
    Vector *bytes = row + span * (SPAN / VECTOR_BYTES);
    for (Vector *four = codes; four < codes + groups; four += GROUPS_IN_VECTOR)
        *bytes++ =
            narrow_to_bytes(narrow_to_words(four[0], four[1]), narrow_to_words(four[2], four[3]));

    /* One sum serves both: the first half's is in the high bits. */
    Mask first_half = lanes_before(BYTE_GROUP / 2, 0);
    for (uint32_t i = 0; i < groups; i++)
        codes[i] = add(codes[i], choose(first_half, shift_left(codes[i], 16), zeros()));
    Vector both = reduce_each(codes, groups, true);

    Vector *sums = row + layout->sums + span;
    sums[0] = subtract(zeros(), shift_left(shift_right(shift_left(both, 16), 16), 7));
    sums[layout->sums - layout->scales] =
        subtract(zeros(), shift_left(shift_right_rounding(both, 16), 7));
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
    for (uint32_t i = 0; i < lists; i++)
        scales[i] = scale_below(scales[i], shared);
    *exponent = subtract(shared, splat(SCALE_BIAS));
}

static void quantise_span(const float *values, uint32_t count, uint32_t span,
                          const LeftLayout *layout, Vector *row, Vector *worst)
{
    Vector floats[VECTOR_LANES];
    Vector codes[VECTOR_LANES];
    uint32_t groups = padded_to(count, VECTOR_BYTES) / BYTE_GROUP;
    for (uint32_t i = 0; i < groups; i++) {
        uint32_t first = lesser(i * BYTE_GROUP, count);
        floats[i] = load_where(lanes_before(count, first), values + first);
        codes[i] = float_sizes(floats[i]);
    }

    Scaling scaling;
    scale_by_peak(&scaling, take_peaks(&scaling, codes, groups, worst), BYTE_PEAK);
    row[layout->scales + span] = scaling.scales;

    Vector *remainders = floats;
    for (uint32_t i = 0; i < groups; i++) {
        Vector fine = fine_codes(&scaling, i, floats[i]);
        codes[i] = shift_right_rounding(fine, FINE_BITS);
        remainders[i] = remainder_of(fine, codes[i]);
    }
    store_span(codes, groups, span, layout, row);
    if (layout->size == layout->remainders)
        return;

    for (uint32_t i = 0; i < groups; i++) {
        Vector rest = shift_right_rounding(remainders[i], FINE_BITS - BYTE_REMAINDER_BITS);
        codes[i] = maximum(minimum(rest, splat(BYTE_PEAK)), splat(-BYTE_PEAK));
    }
    store_span(codes, groups, span, layout, row + layout->remainders);
}

void quantise_byte_row(const float *values, uint32_t depth, const LeftLayout *layout, Vector *row,
                       Vector *worst)
{
    for (uint32_t first = 0; first < depth; first += SPAN)
        quantise_span(values + first, lesser(SPAN, depth - first), first / SPAN, layout, row,
                      worst);
    share_exponent(row + layout->scales, layout->sums - layout->scales, row + layout->exponent);
}
