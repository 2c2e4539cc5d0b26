#include "kernels/softmax.h"

enum {
    BLOCK_VECTORS = WORD_BLOCK / VECTOR_LANES,
    RUN_VECTORS = 4, /* that go together, so that no instruction waits for the one before */
    RUN = RUN_VECTORS * VECTOR_LANES,
    BLOCK_HEADROOM = 3, /* for a sum of those */

    /* The codes of one lane of a block add up to less than 2^this. All 32 lanes, times VALUE_PEAK,
     * then stay within 31 bits, with room for rounding. */
    LANE_SUM_BITS = 14
};

INLINE uint32_t first_vector(const View *view)
{
    return view->first / RUN * RUN_VECTORS;
}

INLINE uint32_t end_vector(const View *view)
{
    return units_for(view->end, RUN) * RUN_VECTORS;
}

void view_keys(View *view, const HeadStore *store, uint32_t first, uint32_t end)
{
    view->first = first;
    view->end = end;
    Vector *ceilings = view->ceilings;
    Vector *shifts = view->key_shifts;
    Vector *factors = view->value_factors;
    Vector exponent_bits = splat(SCALE_EXPONENT);
    Vector key_most = zeros();
    Vector value_most = zeros();
    uint32_t last = end_vector(view);

    for (uint32_t i = first_vector(view); i < last; i += PANEL_VECTORS) {
        const Vector *keys = key_panel(store, i * VECTOR_LANES);
        const Vector *values = value_scales(store, i * VECTOR_LANES);
#pragma GCC unroll 2
        for (uint32_t j = 0; j < PANEL_VECTORS; j++) {
            uint32_t key = (i + j) * VECTOR_LANES;
            Vector seen = choose(lanes_before(end, key), splat(-1), zeros());
            seen = choose(lanes_before(first, key), zeros(), seen);
            Vector exponents = bits_and(bits_and(keys[j], exponent_bits), seen);
            Vector scales = bits_and(values[j], seen);

            key_most = maximum(key_most, exponents);
            value_most = maximum(value_most, bits_and(scales, exponent_bits));
            ceilings[i + j] = bits_xor(seen, splat(INT32_MIN));
            shifts[i + j] = exponents;
            factors[i + j] = scales;
        }
    }

    /* One more bit lets scores be subtracted. */
    key_most = add(all_maximum(key_most), splat(1));
    value_most = all_maximum(value_most);
    for (uint32_t i = first_vector(view); i < last; i++) {
        Vector factor = scale_below(factors[i], value_most);
        shifts[i] = subtract(key_most, shifts[i]);
        factors[i] = factor;
    }
    view->key_exponent.vector = subtract(key_most, splat(SCALE_BIAS));
    view->value_exponent = subtract(value_most, splat(SCALE_BIAS));
}

/* Brings the scores to one exponent, and then `drop` bits further down. Returns the highest. */
INLINE Vector align_scores(const Softmax *row, int32_t drop)
{
    const View *view = row->view;
    const Vector *shifts = view->key_shifts;
    const Vector *ceilings = view->ceilings;
    Vector *scores = row->scores;
    Vector highest = splat(INT32_MIN);
    for (uint32_t i = first_vector(view), end = end_vector(view); i < end; i += RUN_VECTORS) {
        Vector run[RUN_VECTORS];
#pragma GCC unroll 4
        for (uint32_t j = 0; j < RUN_VECTORS; j++)
            run[j] = minimum(shift_right_far(scores[i + j], add(shifts[i + j], splat(drop))),
                             ceilings[i + j]);
#pragma GCC unroll 4
        for (uint32_t j = 0; j < RUN_VECTORS; j++) {
            highest = maximum(highest, run[j]);
            scores[i + j] = run[j];
        }
    }
    return all_maximum(highest);
}

/* Scores too large for Q16 become their distances from the highest, as far as those matter. */
static void shrink_scores(const Softmax *row, Vector highest, int32_t excess)
{
    int lift = (int)lesser((uint32_t)excess, POWER_BITS + 5);
    Vector limit = splat((MOST_POWER >> lift) + 1);
    for (uint32_t i = first_vector(row->view); i < end_vector(row->view); i++) {
        Vector below = minimum(subtract_saturating(highest, row->scores[i]), limit);
        row->scores[i] = subtract(zeros(), shift_left(below, lift));
    }
}

/* From a run's sum, with room for a block's. */
INLINE Vector share_of_block(const Vector run[RUN_VECTORS])
{
    return add(shift_right(add(run[0], run[1]), BLOCK_HEADROOM),
               shift_right(add(run[2], run[3]), BLOCK_HEADROOM));
}

/* Returns the lanes' sums of the weights, less BLOCK_HEADROOM bits. */
INLINE Vector weigh_block(const Softmax *row, Vector highest, uint32_t first, uint32_t end)
{
    const Vector *ceilings = row->view->ceilings;
    const Vector *factors = row->view->value_factors;
    Vector *scores = row->scores;
    Vector total = zeros();
    Vector scaled_total = zeros();
    for (uint32_t i = first; i < end; i += RUN_VECTORS) {
        Vector weights[RUN_VECTORS];
        Vector scaled[RUN_VECTORS];
#pragma GCC unroll 4
        for (uint32_t j = 0; j < RUN_VECTORS; j++) {
            Vector below = minimum(subtract_saturating(highest, scores[i + j]), splat(MOST_POWER));
            weights[j] = bits_and(halvings(below), ceilings[i + j]);
            scaled[j] = shift_right_each(times_q15(weights[j], factors[i + j]), factors[i + j]);
        }
        total = add(total, share_of_block(weights));
        scaled_total = add(scaled_total, share_of_block(scaled));
#pragma GCC unroll 4
        for (uint32_t j = 0; j < RUN_VECTORS; j++)
            scores[i + j] = scaled[j];
    }

    Vector spare = spare_bits(all_maximum(scaled_total));
    Vector shift = maximum(subtract(splat(31 + BLOCK_HEADROOM - LANE_SUM_BITS), spare), splat(1));
    Vector half = shift_left_each(splat(1), subtract(shift, splat(1)));
    Vector *codes = row->codes;
    for (uint32_t i = first; i < end; i += RUN_VECTORS) {
        Vector run[RUN_VECTORS];
#pragma GCC unroll 4
        for (uint32_t j = 0; j < RUN_VECTORS; j++)
            run[j] = shift_right_each(add(scores[i + j], half), shift);
        codes[i / 2] = narrow_to_words(run[0], run[1]);
        codes[i / 2 + 1] = narrow_to_words(run[2], run[3]);
    }

    /* A fraction of one half. */
    Vector *scales = &row->scales[first / BLOCK_VECTORS];
    *scales = with_lane(*scales, row->lane, add(shift, splat((1 << 30) + 1 + SCALE_BIAS)));
    return total;
}

Tally softmax(const Softmax *row)
{
    int32_t excess = row->view->key_exponent.of[0] + row->query_exponent + POWER_BITS;
    Vector highest = align_scores(row, excess < 0 ? -excess : 0);
    if (excess > 0) {
        shrink_scores(row, highest, excess);
        highest = zeros();
    }

    Tally tally = tally_begin();
    for (uint32_t first = first_vector(row->view), end = end_vector(row->view); first < end;) {
        uint32_t next = lesser(padded_to(first + 1, BLOCK_VECTORS), end);
        tally = tally_add(tally, weigh_block(row, highest, first, next));
        first = next;
    }
    return tally;
}

Real softmax_gains(Vector *highs, Vector *lows, uint32_t rows)
{
    Tally sums = {reduce_each(highs, rows, true), reduce_each(lows, rows, true)};
    Real gains = real_inverse(tally_value(sums));
    return (Real){gains.digits, subtract(gains.exponent, splat(BLOCK_HEADROOM))};
}
