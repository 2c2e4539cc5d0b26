/* The causal convolution and the gated delta recurrence. A panel of the state stays in the
 * first-level cache from row to row. One pass over it updates each line, and reads that with both
 * the row's query and the next row's key. */
#ifndef SINEW_KERNELS_SIMD_RECURRENCE_H
#define SINEW_KERNELS_SIMD_RECURRENCE_H

#include "kernels/simd/rows.h"

INLINE void depthwise_lanes(Depthwise f, size_t taps, size_t column, size_t count)
{
    const Lanes zero = lanes_splat(0);
    Lanes sum = zero;
    for (size_t tap = 0; tap < taps; tap++)
        sum = lanes_fma(load_up_to(f.sources[tap] + column, count, zero),
                        load_up_to(f.weights.values + tap * f.weights.stride + column, count, zero),
                        sum);
    store_up_to(f.target + column, count, sum);
}

static void simd_depthwise(const Depthwise *depthwise)
{
    const size_t usual_taps = 4;
    Depthwise f = *depthwise;
    size_t column = 0;
    for (; f.taps == usual_taps && column + LANES <= f.columns; column += LANES)
        depthwise_lanes(f, usual_taps, column, LANES);
    for (; column < f.columns; column += LANES)
        depthwise_lanes(f, f.taps, column, f.columns - column);
}

static void simd_decay(float rate, size_t count, float *values)
{
    const Lanes zero = lanes_splat(0);
    for (size_t i = 0; i < count; i += LANES) {
        Lanes x = load_up_to(values + i, count - i, zero);
        Lanes u = lanes_two_to_the(lanes_multiply(lanes_absolute(x), lanes_splat(-LOG2_E)));
        Lanes z = lanes_divide(u, lanes_add(u, lanes_splat(2)));
        Lanes series =
            lanes_polynomial(SOFTPLUS_TERMS, COUNT_OF(SOFTPLUS_TERMS), lanes_multiply(z, z));
        Lanes exponent = lanes_multiply(lanes_fma(series, z, lanes_maximum(zero, x)),
                                        lanes_splat(rate * LOG2_E));
        Lanes decay = lanes_two_to_the(lanes_minimum(lanes_splat(EXP2_MOST), exponent));
        store_up_to(values + i, count - i, lanes_if_finite(x, lanes_if_finite(exponent, decay)));
    }
}

INLINE Lanes read_panel(const float *panel, const float *key, size_t size)
{
    Lanes even = lanes_splat(0);
    Lanes odd = lanes_splat(0);
    size_t i = 0;
    for (; i + 2 <= size; i += 2) {
        even = lanes_fma(lanes_splat(key[i]), lanes_load(panel + i * PANEL), even);
        odd = lanes_fma(lanes_splat(key[i + 1]), lanes_load(panel + (i + 1) * PANEL), odd);
    }
    if (i < size)
        even = lanes_fma(lanes_splat(key[i]), lanes_load(panel + i * PANEL), even);
    return lanes_add(even, odd);
}

/* One row's pass over a panel. */
typedef struct {
    float *panel;
    size_t size;
    const float *query, *key, *next_key;
    Lanes decay, change;
} PanelPass;

typedef struct {
    Lanes by_query, by_next_key;
} Readings;

/* The last row has no next key, and fetches the next panel instead. */
INLINE void update_line(const PanelPass *pass, size_t i, bool is_last, Readings *sums)
{
    float *line = pass->panel + i * PANEL;
    Lanes x = lanes_fma(lanes_splat(pass->key[i]), pass->change,
                        lanes_multiply(lanes_load(line), pass->decay));
    lanes_store(line, x);
    sums->by_query = lanes_fma(lanes_splat(pass->query[i]), x, sums->by_query);
    if (is_last)
        __builtin_prefetch(line + pass->size * PANEL);
    else
        sums->by_next_key = lanes_fma(lanes_splat(pass->next_key[i]), x, sums->by_next_key);
}

INLINE Readings update_panel(PanelPass pass, bool is_last)
{
    Readings even = {lanes_splat(0), lanes_splat(0)};
    Readings odd = even;
    size_t i = 0;
    for (; i + 2 <= pass.size; i += 2) {
        update_line(&pass, i, is_last, &even);
        update_line(&pass, i + 1, is_last, &odd);
    }
    if (i < pass.size)
        update_line(&pass, i, is_last, &even);
    return (Readings){lanes_add(even.by_query, odd.by_query),
                      lanes_add(even.by_next_key, odd.by_next_key)};
}

/* Returns what the state then holds for the next row's key. */
INLINE Lanes recur_row(const Recurrence *r, size_t row, size_t column, Lanes held, bool is_last)
{
    const float *value = r->values.values + row * r->values.stride + column;
    const float *key = r->keys.values + row * r->keys.stride;
    float *target = r->target.values + row * r->target.stride + column;
    size_t count = r->columns - column;

    /* Rows lie too far apart for the processor to foresee. */
    __builtin_prefetch(target, 1);
    if (!is_last)
        __builtin_prefetch(value + r->values.stride);

    Lanes miss =
        lanes_fma(lanes_splat(-r->decays[row]), held, load_up_to(value, count, lanes_splat(0)));
    PanelPass pass = {r->state + column * r->key_size,
                      r->key_size,
                      r->queries.values + row * r->queries.stride,
                      key,
                      is_last ? NULL : key + r->keys.stride,
                      lanes_splat(r->decays[row]),
                      lanes_multiply(miss, lanes_splat(r->strengths[row]))};
    Readings sums = update_panel(pass, is_last);
    store_up_to(target, count, sums.by_query);
    return sums.by_next_key;
}

static void simd_recur(const Recurrence *recurrence)
{
    const Recurrence *r = recurrence;
    for (size_t column = 0; column < r->columns; column += PANEL) {
        Lanes held = read_panel(r->state + column * r->key_size, r->keys.values, r->key_size);
        for (size_t row = 0; row + 1 < r->rows; row++)
            held = recur_row(r, row, column, held, false);
        recur_row(r, r->rows - 1, column, held, true);
    }
}

#endif
