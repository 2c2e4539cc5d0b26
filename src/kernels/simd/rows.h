/* Activations, norms and softmax. Each step mirrors one in portable/rows.c. */
#ifndef SINEW_KERNELS_SIMD_ROWS_H
#define SINEW_KERNELS_SIMD_ROWS_H

#include "base/sizes.h"
#include "kernels/constants.h"
#include "kernels/simd/reduce.h"

INLINE Lanes lanes_polynomial(const float *terms, size_t count, Lanes x)
{
    Lanes sum = lanes_splat(terms[0]);
    UNROLL
    for (size_t i = 1; i < count; i++)
        sum = lanes_fma(sum, x, lanes_splat(terms[i]));
    return sum;
}

INLINE Lanes lanes_two_to_the(Lanes x)
{
    x = lanes_maximum(lanes_splat(EXP2_LEAST), x);
    Lanes shifted = lanes_add(x, lanes_splat(EXP2_ROUNDER));
    Lanes fraction = lanes_subtract(x, lanes_subtract(shifted, lanes_splat(EXP2_ROUNDER)));
    return lanes_multiply(lanes_polynomial(EXP2_TERMS, COUNT_OF(EXP2_TERMS), fraction),
                          lanes_low_bits_as_exponent(shifted));
}

INLINE Lanes lanes_tanh(Lanes x)
{
    Lanes exponent = lanes_multiply(x, lanes_splat(2 * LOG2_E));
    exponent =
        lanes_maximum(lanes_splat(-TANH_MOST), lanes_minimum(lanes_splat(TANH_MOST), exponent));
    Lanes shifted = lanes_add(exponent, lanes_splat(EXP2_ROUNDER));
    Lanes fraction = lanes_subtract(exponent, lanes_subtract(shifted, lanes_splat(EXP2_ROUNDER)));
    Lanes whole_power = lanes_low_bits_as_exponent(shifted);
    Lanes excess =
        lanes_multiply(lanes_polynomial(EXP2_TERMS, COUNT_OF(EXP2_TERMS) - 1, fraction), fraction);
    Lanes m = lanes_fma(excess, whole_power, lanes_subtract(whole_power, lanes_splat(1)));
    return lanes_divide(m, lanes_add(m, lanes_splat(2)));
}

INLINE Lanes lanes_gated(Lanes x, Lanes exponent)
{
    Lanes growth = lanes_two_to_the(lanes_minimum(lanes_splat(EXP2_MOST), exponent));
    return lanes_divide(x, lanes_add(lanes_splat(1), growth));
}

INLINE Lanes lanes_gelu(Lanes x)
{
    Lanes one = lanes_splat(1);
    Lanes size = lanes_absolute(x);
    Lanes t = lanes_divide(one, lanes_fma(size, lanes_splat(TAIL_SLOPE), one));
    Lanes tail = lanes_multiply(lanes_polynomial(TAIL_TERMS, COUNT_OF(TAIL_TERMS), t), t);
    Lanes decay = lanes_two_to_the(lanes_multiply(lanes_multiply(x, x), lanes_splat(TAIL_DECAY)));
    return lanes_subtract(lanes_maximum(lanes_splat(0), x),
                          lanes_multiply(size, lanes_multiply(tail, decay)));
}

INLINE Lanes lanes_gelu_tanh(Lanes x)
{
    Lanes slope =
        lanes_fma(lanes_multiply(x, x), lanes_splat(GELU_CUBIC), lanes_splat(GELU_LINEAR));
    return lanes_gated(x, lanes_multiply(x, slope));
}

INLINE Lanes lanes_mish(Lanes x)
{
    Lanes two = lanes_splat(2);
    Lanes exponent = lanes_multiply(x, lanes_splat(LOG2_E));
    Lanes growth = lanes_two_to_the(lanes_minimum(lanes_splat(MISH_MOST), exponent));
    Lanes n = lanes_multiply(growth, lanes_add(growth, two));
    return lanes_multiply(x, lanes_divide(n, lanes_add(n, two)));
}

INLINE Lanes lanes_apply(MapOp op, Lanes x, Lanes operand)
{
    switch (op) {
    case MAP_COPY:
        break;
    case MAP_RELU:
        return lanes_if_finite(x, lanes_maximum(lanes_splat(0), x));
    case MAP_SILU:
        return lanes_gated(x, lanes_multiply(x, lanes_splat(-LOG2_E)));
    case MAP_GELU:
        return lanes_gelu(x);
    case MAP_GELU_TANH:
        return lanes_gelu_tanh(x);
    case MAP_MISH:
        return lanes_mish(x);
    case MAP_SIGMOID:
        return lanes_if_finite(
            x, lanes_gated(lanes_splat(1), lanes_multiply(x, lanes_splat(-LOG2_E))));
    case MAP_TANH:
        return lanes_if_finite(x, lanes_tanh(x));
    case MAP_ADD:
        return lanes_add(x, operand);
    case MAP_MULTIPLY:
        return lanes_multiply(x, operand);
    case MAP_MAXIMUM:
        return lanes_if_finite(operand, lanes_if_finite(x, lanes_maximum(operand, x)));
    }
    return x;
}

INLINE void map_rows(Map map, MapOp op)
{
    Source operands = op >= MAP_ADD ? map.operand : map.source;
    size_t rest = map.columns % LANES;
    size_t whole = map.columns - rest;

    for (size_t row = 0; row < map.rows; row++) {
        const float *source = map.source.values + row * map.source.stride;
        const float *operand = operands.values + row * operands.stride;
        float *target = map.target.values + row * map.target.stride;

        UNROLL_PARTLY
        for (size_t i = 0; i < whole; i += LANES)
            lanes_store(target + i,
                        lanes_apply(op, lanes_load(source + i), lanes_load(operand + i)));
        if (op == MAP_COPY && rest && whole) {
            /* Copying some values twice is quicker than a part of a vector. */
            lanes_store(target + map.columns - LANES, lanes_load(source + map.columns - LANES));
        } else if (rest) {
            Lanes x = lanes_load_first(source + whole, rest, lanes_splat(0));
            Lanes y = lanes_load_first(operand + whole, rest, lanes_splat(0));
            lanes_store_first(target + whole, rest, lanes_apply(op, x, y));
        }
    }
}

/* Each case gets its own loop, with no branch inside. */
static void simd_map(const Map *map)
{
    switch (map->op) {
    case MAP_COPY:
        map_rows(*map, MAP_COPY);
        break;
    case MAP_RELU:
        map_rows(*map, MAP_RELU);
        break;
    case MAP_SILU:
        map_rows(*map, MAP_SILU);
        break;
    case MAP_GELU:
        map_rows(*map, MAP_GELU);
        break;
    case MAP_GELU_TANH:
        map_rows(*map, MAP_GELU_TANH);
        break;
    case MAP_MISH:
        map_rows(*map, MAP_MISH);
        break;
    case MAP_SIGMOID:
        map_rows(*map, MAP_SIGMOID);
        break;
    case MAP_TANH:
        map_rows(*map, MAP_TANH);
        break;
    case MAP_ADD:
        map_rows(*map, MAP_ADD);
        break;
    case MAP_MULTIPLY:
        map_rows(*map, MAP_MULTIPLY);
        break;
    case MAP_MAXIMUM:
        map_rows(*map, MAP_MAXIMUM);
        break;
    }
}

INLINE Lanes normalised_lanes(Norm n, const float *source, size_t i, size_t count, Lanes mean,
                              Lanes inverse)
{
    Lanes zero = lanes_splat(0);
    Lanes x = lanes_subtract(load_up_to(source + i, count, mean), mean);
    return lanes_fma(lanes_multiply(x, inverse), load_up_to(n.weight + i, count, zero),
                     n.bias ? load_up_to(n.bias + i, count, zero) : zero);
}

INLINE void norm_row(Norm n, const float *source, float *target)
{
    size_t rest = n.columns % LANES;
    size_t whole = n.columns - rest;
    Lanes columns = lanes_splat((float)n.columns);

    Lanes mean = lanes_splat(0);
    if (n.centred) {
        UNROLL_PARTLY
        for (size_t i = 0; i < whole; i += LANES)
            mean = lanes_add(mean, lanes_load(source + i));
        if (rest)
            mean = lanes_add(mean, lanes_load_first(source + whole, rest, lanes_splat(0)));
        mean = lanes_divide(reduce_one(mean, lanes_add), columns);
    }

    Lanes squares = lanes_splat(0);
    UNROLL_PARTLY
    for (size_t i = 0; i < whole; i += LANES) {
        Lanes x = lanes_subtract(lanes_load(source + i), mean);
        squares = lanes_fma(x, x, squares);
    }
    if (rest) {
        Lanes x = lanes_subtract(lanes_load_first(source + whole, rest, mean), mean);
        squares = lanes_fma(x, x, squares);
    }

    Lanes variance = lanes_divide(reduce_one(squares, lanes_add), columns);
    Lanes deviation = lanes_root(lanes_add(variance, lanes_splat(n.epsilon)));
    Lanes inverse = lanes_if_finite(variance, lanes_divide(lanes_splat(1), deviation));
    for (size_t i = 0; i < whole; i += LANES)
        lanes_store(target + i, normalised_lanes(n, source, i, LANES, mean, inverse));
    if (rest)
        lanes_store_first(target + whole, rest,
                          normalised_lanes(n, source, whole, rest, mean, inverse));
}

static void simd_norm(const Norm *norm)
{
    for (size_t row = 0; row < norm->rows; row++)
        norm_row(*norm, norm->source.values + row * norm->source.stride,
                 norm->target.values + row * norm->target.stride);
}

INLINE Lanes lanes_moment(size_t rows, size_t columns, Source source, Lanes centre, bool is_square)
{
    Lanes totals = lanes_splat(0);
    Lanes excess = lanes_splat(0);
    for (size_t first = 0; first < rows; first += MOMENT_ROWS) {
        Lanes sums = lanes_splat(0);
        for (size_t row = first; row < smaller(first + MOMENT_ROWS, rows); row++) {
            const float *values = source.values + row * source.stride;
            for (size_t i = 0; i < columns; i += LANES) {
                Lanes x = lanes_subtract(load_up_to(values + i, columns - i, centre), centre);
                sums = is_square ? lanes_fma(x, x, sums) : lanes_add(sums, x);
            }
        }
        Lanes term = lanes_subtract(sums, excess);
        Lanes total = lanes_add(totals, term);
        excess = lanes_subtract(lanes_subtract(total, totals), term);
        totals = total;
    }
    return lanes_divide(reduce_one(totals, lanes_add), lanes_splat((float)(rows * columns)));
}

static Moments simd_moments(size_t rows, size_t columns, Source source)
{
    Moments moments;
    Lanes mean = lanes_moment(rows, columns, source, lanes_splat(0), false);
    Lanes variance = lanes_moment(rows, columns, source, mean, true);
    lanes_store_first(&moments.mean, 1, mean);
    lanes_store_first(&moments.variance, 1, lanes_if_finite(variance, variance));
    return moments;
}

INLINE Lanes peak_lanes(const float *scores, size_t keys)
{
    Lanes peaks = lanes_load(scores);
    UNROLL_PARTLY
    for (size_t key = LANES; key < keys; key += LANES)
        peaks = lanes_maximum(peaks, lanes_load(scores + key));
    return peaks;
}

/* Returns the lanes' sums. */
INLINE Lanes weigh_scores(float *scores, size_t keys, Lanes peak)
{
    Lanes sums = lanes_splat(0);
    UNROLL_PARTLY
    for (size_t key = 0; key < keys; key += LANES) {
        Lanes weights = lanes_two_to_the(lanes_subtract(lanes_load(scores + key), peak));
        lanes_store(scores + key, weights);
        sums = lanes_add(sums, weights);
    }
    return sums;
}

/* Up to LANES rows, whose peaks, fades and totals each fit one vector. */
INLINE void softmax_batch(Softmax s, size_t first, size_t rows)
{
    const Lanes zero = lanes_splat(0);
    float *scores = s.scores.values + first * s.scores.stride;
    Lanes partial[LANES];
    for (size_t row = 0; row < LANES; row++)
        partial[row] = row < rows ? peak_lanes(scores + row * s.scores.stride, s.keys) : zero;

    float fades[LANES];
    Lanes before = load_up_to(s.peaks + first, rows, zero);
    Lanes peaks = lanes_maximum(before, reduce_each(partial, lanes_maximum));
    lanes_store(fades, lanes_two_to_the(lanes_subtract(before, peaks)));
    store_up_to(s.peaks + first, rows, peaks);

    for (size_t row = 0; row < rows; row++) {
        Lanes peak = lanes_splat(s.peaks[first + row]);
        partial[row] = weigh_scores(scores + row * s.scores.stride, s.keys, peak);

        float *outputs = s.outputs.values + (first + row) * s.outputs.stride;
        Lanes fade = lanes_splat(fades[row]);
        for (size_t i = 0; i < s.output_columns; i += LANES)
            lanes_store(outputs + i, lanes_multiply(lanes_load(outputs + i), fade));
    }

    Lanes totals = load_up_to(s.totals + first, rows, zero);
    totals = lanes_fma(totals, lanes_load(fades), reduce_each(partial, lanes_add));
    store_up_to(s.totals + first, rows, totals);
}

static void simd_softmax(const Softmax *softmax)
{
    for (size_t first = 0; first < softmax->rows; first += LANES)
        softmax_batch(*softmax, first, smaller(LANES, softmax->rows - first));
}

#endif
