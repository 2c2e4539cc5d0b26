/* Activations, norms, rotations and softmax. */
#include <math.h>

#include "base/bits.h"
#include "base/sizes.h"
#include "kernels/constants.h"
#include "kernels/portable/portable.h"

static float polynomial(const float *terms, size_t count, float x)
{
    float sum = terms[0];
    for (size_t i = 1; i < count; i++)
        sum = fmaf(sum, x, terms[i]);
    return sum;
}

/* For x up to EXP2_MOST. */
static float two_to_the(float x)
{
    x = maximum(EXP2_LEAST, x);
    float shifted = x + EXP2_ROUNDER;
    float fraction = x - (shifted - EXP2_ROUNDER);
    float whole_power = float_from_bits(bits_from_float(shifted) << 23);
    return polynomial(EXP2_TERMS, COUNT_OF(EXP2_TERMS), fraction) * whole_power;
}

/* Leaving out the polynomial's last term, which is 1, keeps small results accurate. */
static float hyperbolic_tangent(float x)
{
    float exponent = x * (2 * LOG2_E);
    exponent = maximum(-TANH_MOST, TANH_MOST < exponent ? TANH_MOST : exponent);
    float shifted = exponent + EXP2_ROUNDER;
    float fraction = exponent - (shifted - EXP2_ROUNDER);
    float whole_power = float_from_bits(bits_from_float(shifted) << 23);
    float excess = polynomial(EXP2_TERMS, COUNT_OF(EXP2_TERMS) - 1, fraction) * fraction;
    float m = fmaf(excess, whole_power, whole_power - 1);
    return m / (m + 2);
}

static float gated(float x, float exponent)
{
    return x / (1 + two_to_the(EXP2_MOST < exponent ? EXP2_MOST : exponent));
}

static float gelu(float x)
{
    float t = 1 / fmaf(fabsf(x), TAIL_SLOPE, 1);
    float tail = polynomial(TAIL_TERMS, COUNT_OF(TAIL_TERMS), t) * t;
    return maximum(0, x) - fabsf(x) * (tail * two_to_the(x * x * TAIL_DECAY));
}

static float mish(float x)
{
    float exponent = x * LOG2_E;
    float growth = two_to_the(MISH_MOST < exponent ? MISH_MOST : exponent);
    float n = growth * (growth + 2);
    return x * (n / (n + 2));
}

static float apply(MapOp op, float x, float operand)
{
    switch (op) {
    case MAP_COPY:
        break;
    case MAP_RELU:
        return if_finite(x, maximum(0, x));
    case MAP_SILU:
        return gated(x, x * -LOG2_E);
    case MAP_GELU:
        return gelu(x);
    case MAP_GELU_TANH:
        return gated(x, x * fmaf(x * x, GELU_CUBIC, GELU_LINEAR));
    case MAP_MISH:
        return mish(x);
    case MAP_SIGMOID:
        return if_finite(x, gated(1, x * -LOG2_E));
    case MAP_TANH:
        return if_finite(x, hyperbolic_tangent(x));
    case MAP_ADD:
        return x + operand;
    case MAP_MULTIPLY:
        return x * operand;
    case MAP_MAXIMUM:
        return if_finite(operand, if_finite(x, maximum(operand, x)));
    }
    return x;
}

void portable_map(const Map *map)
{
    for (size_t row = 0; row < map->rows; row++) {
        const float *source = map->source.values + row * map->source.stride;
        float *target = map->target.values + row * map->target.stride;

        for (size_t i = 0; i < map->columns; i++) {
            bool is_binary = map->op >= MAP_ADD;
            float operand = is_binary ? map->operand.values[row * map->operand.stride + i] : 0;
            target[i] = apply(map->op, source[i], operand);
        }
    }
}

void portable_decay(float rate, size_t count, float *values)
{
    for (size_t i = 0; i < count; i++) {
        float u = two_to_the(fabsf(values[i]) * -LOG2_E);
        float z = u / (u + 2);
        float series = polynomial(SOFTPLUS_TERMS, COUNT_OF(SOFTPLUS_TERMS), z * z);
        float exponent = fmaf(series, z, maximum(0, values[i])) * (rate * LOG2_E);
        float decay = two_to_the(EXP2_MOST < exponent ? EXP2_MOST : exponent);
        values[i] = if_finite(values[i], if_finite(exponent, decay));
    }
}

static float element(Source source, size_t row, size_t column)
{
    return source.values[row * source.stride + column];
}

void portable_affine(const Affine *affine)
{
    for (size_t row = 0; row < affine->rows; row++) {
        for (size_t i = 0; i < affine->columns; i++) {
            float x = element(affine->source, row, i);
            if (affine->factor.values)
                x *= element(affine->factor, row, i);
            x += element(affine->bias, row, i);
            if (affine->addend.values)
                x += element(affine->addend, row, i);
            affine->target.values[row * affine->target.stride + i] =
                if_finite(x, maximum(affine->floor, x));
        }
    }
}

static void norm_row(const Norm *norm, const float *source, float *target)
{
    float sums[LANES] = {0};
    for (size_t i = 0; norm->centred && i < norm->columns; i++)
        sums[i % LANES] += source[i];
    float mean = sum_lanes(sums) / (float)norm->columns;

    float squares[LANES] = {0};
    for (size_t i = 0; i < norm->columns; i++)
        squares[i % LANES] = fmaf(source[i] - mean, source[i] - mean, squares[i % LANES]);
    float variance = sum_lanes(squares) / (float)norm->columns;
    float inverse = if_finite(variance, 1 / sqrtf(variance + norm->epsilon));

    for (size_t i = 0; i < norm->columns; i++) {
        float unit = (source[i] - mean) * inverse;
        target[i] = fmaf(unit, norm->weight[i], norm->bias ? norm->bias[i] : 0);
    }
}

void portable_norm(const Norm *norm)
{
    for (size_t row = 0; row < norm->rows; row++)
        norm_row(norm, norm->source.values + row * norm->source.stride,
                 norm->target.values + row * norm->target.stride);
}

/* The mean of the values' distances from the centre, or of their squares. */
static float moment(size_t rows, size_t columns, Source source, float centre, bool is_square)
{
    float totals[LANES] = {0};
    float excess[LANES] = {0};
    for (size_t first = 0; first < rows; first += MOMENT_ROWS) {
        float sums[LANES] = {0};
        for (size_t row = first; row < smaller(first + MOMENT_ROWS, rows); row++) {
            for (size_t i = 0; i < columns; i++) {
                float x = element(source, row, i) - centre;
                sums[i % LANES] = is_square ? fmaf(x, x, sums[i % LANES]) : sums[i % LANES] + x;
            }
        }
        for (size_t lane = 0; lane < LANES; lane++) {
            float term = sums[lane] - excess[lane];
            float total = totals[lane] + term;
            excess[lane] = (total - totals[lane]) - term;
            totals[lane] = total;
        }
    }
    return sum_lanes(totals) / (float)(rows * columns);
}

Moments portable_moments(size_t rows, size_t columns, Source source)
{
    float mean = moment(rows, columns, source, 0, false);
    float variance = moment(rows, columns, source, mean, true);
    return (Moments){mean, if_finite(variance, variance)};
}

static void rotate_head(size_t half, const float *restrict source, const float *restrict table,
                        float *restrict target)
{
    for (size_t i = 0; i < half; i++) {
        target[i] = source[i] * table[i] - source[half + i] * table[half + i];
        target[half + i] = source[half + i] * table[i] + source[i] * table[half + i];
    }
}

static void rotate_neighbours(size_t half, const float *restrict source,
                              const float *restrict table, float *restrict target)
{
    for (size_t i = 0; i < half; i++) {
        target[2 * i] = source[2 * i] * table[i] - source[2 * i + 1] * table[half + i];
        target[2 * i + 1] = source[2 * i + 1] * table[i] + source[2 * i] * table[half + i];
    }
}

void portable_rotate(const Rotation *rotation)
{
    const Rotation *r = rotation;
    for (size_t row = 0; row < r->rows; row++)
        for (size_t first = 0; first < r->heads * r->head_size; first += r->head_size)
            (r->pairs_neighbours ? rotate_neighbours : rotate_head)(
                r->head_size / 2, r->source.values + row * r->source.stride + first,
                r->table.values + row * r->table.stride,
                r->target.values + row * r->target.stride + first);
}

void portable_softmax(const Softmax *softmax)
{
    for (size_t row = 0; row < softmax->rows; row++) {
        float *scores = softmax->scores.values + row * softmax->scores.stride;
        float *outputs = softmax->outputs.values + row * softmax->outputs.stride;

        float peak = softmax->peaks[row];
        for (size_t key = 0; key < softmax->keys; key++)
            peak = maximum(peak, scores[key]);

        float sums[LANES] = {0};
        for (size_t key = 0; key < softmax->keys; key++) {
            scores[key] = two_to_the(scores[key] - peak);
            sums[key % LANES] += scores[key];
        }

        float fade = two_to_the(softmax->peaks[row] - peak);
        softmax->peaks[row] = peak;
        softmax->totals[row] = fmaf(softmax->totals[row], fade, sum_lanes(sums));
        for (size_t i = 0; i < softmax->output_columns; i++)
            outputs[i] *= fade;
    }
}
