#include "kernels/softmax.h"

#include <stddef.h>

enum {
    BLOCK_VECTORS = WORD_BLOCK / VECTOR_LANES,
    BLOCK_HEADROOM = 3, /* for a sum of those */

    /* The codes of one lane of a block add up to less than 2^this. All 32 lanes, times VALUE_PEAK,
     * then stay within 31 bits, with room for rounding. */
    LANE_SUM_BITS = 14
};

static void store_key(const HeadStore *store, uint32_t key, const float *row, uint32_t head_size,
                      Vector *worst)
{
    Lanes codes[MOST_HEAD_SIZE / (2 * VECTOR_LANES)];
    Vector scale = quantise_words(row, head_size, &codes->vector, NULL, worst);

    Vector *panel = key_panel(store, key);
    Vector *scales = panel + key % PANEL_COLUMNS / VECTOR_LANES;
    *scales = with_lane(*scales, key % VECTOR_LANES, scale);

    int32_t *column = (int32_t *)(panel + PANEL_VECTORS) + key % PANEL_COLUMNS;
    const int32_t *pairs = (const int32_t *)codes;
    for (uint32_t pair = 0; pair < padded_to(head_size, DEPTH_UNIT) / 2; pair++)
        column[pair * PANEL_COLUMNS] = pairs[pair];
}

static void store_value(const HeadStore *store, uint32_t key, const float *row, uint32_t head_size,
                        Vector *worst)
{
    Vector codes[MOST_HEAD_SIZE / VECTOR_LANES];
    Vector *scales = value_scales(store, key);
    *scales = with_lane(*scales, key % VECTOR_LANES, quantise_lanes(row, head_size, codes, worst));

    int shift = key % 2 ? 16 : 0;
    Vector own = shift_left(splat(0xffff), shift);
    for (uint32_t i = 0; i < units_for(head_size, VECTOR_LANES); i++) {
        Vector *pair = value_codes(store, key, i / PANEL_VECTORS) + i % PANEL_VECTORS;
        *pair = bits_xor(*pair, bits_and(bits_xor(*pair, shift_left(codes[i], shift)), own));
    }
}

void store_key_and_value(const HeadStore *store, uint32_t key, const float *key_row,
                         const float *value_row, uint32_t head_size, Vector *worst)
{
    store_key(store, key, key_row, head_size, worst);
    store_value(store, key, value_row, head_size, worst);
}

INLINE uint32_t first_vector(const View *view)
{
    return view->first / PANEL_COLUMNS * PANEL_VECTORS;
}

INLINE uint32_t end_vector(const View *view)
{
    return units_for(view->end, PANEL_COLUMNS) * PANEL_VECTORS;
}

void view_keys(View *view, const HeadStore *store, uint32_t first, uint32_t end)
{
    view->first = first;
    view->end = end;
    Vector exponent_bits = splat(SCALE_EXPONENT);
    Vector key_most = zeros();
    Vector value_most = zeros();

    for (uint32_t i = first_vector(view); i < end_vector(view); i++) {
        uint32_t key = i * VECTOR_LANES;
        Vector seen = choose(lanes_before(end, key), splat(-1), zeros());
        seen = choose(lanes_before(first, key), zeros(), seen);
        Vector exponents = bits_and(key_panel(store, key)[i % PANEL_VECTORS], exponent_bits);
        Vector scales = bits_and(*value_scales(store, key), seen);

        key_most = maximum(key_most, bits_and(exponents, seen));
        value_most = maximum(value_most, bits_and(scales, exponent_bits));
        view->ceilings[i] = bits_xor(seen, splat(INT32_MIN));
        view->key_shifts[i] = bits_and(exponents, seen);
        view->value_factors[i] = scales;
    }

    /* One more bit lets scores be subtracted. */
    key_most = add(all_maximum(key_most), splat(1));
    value_most = all_maximum(value_most);
    for (uint32_t i = first_vector(view); i < end_vector(view); i++) {
        Vector exponents = bits_and(view->value_factors[i], exponent_bits);
        Vector shifts = minimum(subtract(value_most, exponents), splat(31));
        view->value_factors[i] = add(subtract(view->value_factors[i], exponents), shifts);
        view->key_shifts[i] = minimum(subtract(key_most, view->key_shifts[i]), splat(31));
    }
    view->key_exponent = subtract(key_most, splat(SCALE_BIAS));
    view->value_exponent = subtract(value_most, splat(SCALE_BIAS));
}

/* Takes a score's distance below the highest to a power of two in Q16. */
typedef struct {
    Vector highest, down, limit, up;
} Distance;

INLINE Distance align_scores(const Softmax *row)
{
    const View *view = row->view;
    const Vector *shifts = view->key_shifts;
    const Vector *ceilings = view->ceilings;
    Vector *scores = row->scores;
    Vector highest = splat(INT32_MIN);
    for (uint32_t i = first_vector(view), end = end_vector(view); i < end; i += PANEL_VECTORS) {
        Vector first = minimum(shift_right_each(scores[i], shifts[i]), ceilings[i]);
        Vector second = minimum(shift_right_each(scores[i + 1], shifts[i + 1]), ceilings[i + 1]);
        highest = maximum(highest, maximum(first, second));
        scores[i] = first;
        scores[i + 1] = second;
    }

    Vector exponent = add(add(view->key_exponent, row->query_exponent), splat(POWER_BITS));
    Vector up = minimum(maximum(exponent, zeros()), splat(POWER_BITS + 4));
    Vector down = minimum(maximum(subtract(zeros(), exponent), zeros()), splat(31));
    Vector limit = add(shift_right_each(splat(MOST_POWER), up), splat(1));
    return (Distance){all_maximum(highest), down, limit, up};
}

INLINE Vector weight_of(const Distance *distance, Vector score, Vector ceiling)
{
    Vector below = shift_right_each(subtract_saturating(distance->highest, score), distance->down);
    below = shift_left_each(minimum(below, distance->limit), distance->up);
    return bits_and(halvings(minimum(below, splat(MOST_POWER))), ceiling);
}

/* Returns the lanes' sums of the weights, less BLOCK_HEADROOM bits. */
INLINE Vector weigh_block(const Softmax *row, const Distance *distance, uint32_t first,
                          uint32_t end)
{
    const Vector *ceilings = row->view->ceilings;
    const Vector *factors = row->view->value_factors;
    Vector *scores = row->scores;
    Vector total = zeros();
    Vector scaled_total = zeros();
    for (uint32_t i = first; i < end; i += PANEL_VECTORS) {
        Vector weights[PANEL_VECTORS];
        Vector scaled[PANEL_VECTORS];
#pragma GCC unroll 2
        for (uint32_t j = 0; j < PANEL_VECTORS; j++) {
            weights[j] = weight_of(distance, scores[i + j], ceilings[i + j]);
            scaled[j] = shift_right_each(times_q15(weights[j], factors[i + j]), factors[i + j]);
        }
        total = add(total, shift_right(add(weights[0], weights[1]), BLOCK_HEADROOM));
        scaled_total = add(scaled_total, shift_right(add(scaled[0], scaled[1]), BLOCK_HEADROOM));
        scores[i] = scaled[0];
        scores[i + 1] = scaled[1];
    }

    Vector spare = spare_bits(all_maximum(scaled_total));
    Vector shift = maximum(subtract(splat(31 + BLOCK_HEADROOM - LANE_SUM_BITS), spare), splat(1));
    Vector half = shift_left_each(splat(1), subtract(shift, splat(1)));
    Vector *codes = row->codes;
    for (uint32_t i = first; i < end; i += PANEL_VECTORS)
        codes[i / PANEL_VECTORS] =
            narrow_to_words(shift_right_each(add(scores[i], half), shift),
                            shift_right_each(add(scores[i + 1], half), shift));

    /* A fraction of one half. */
    row->scales[first / BLOCK_VECTORS] = add(shift, splat((1 << 30) + 1 + SCALE_BIAS));
    return total;
}

Real softmax(const Softmax *row)
{
    Distance distance = align_scores(row);
    Tally tally = tally_begin();
    for (uint32_t first = first_vector(row->view), end = end_vector(row->view); first < end;) {
        uint32_t next = lesser(padded_to(first + 1, BLOCK_VECTORS), end);
        tally = tally_add(tally, weigh_block(row, &distance, first, next));
        first = next;
    }

    Real gain = real_inverse(tally_total(tally));
    gain.exponent = add(gain.exponent, subtract(row->view->value_exponent, splat(BLOCK_HEADROOM)));
    return gain;
}
