#include "kernels/steps.h"

#include "kernels/gates.h"

enum {
    /* Two rows go together, so that no instruction waits for the one before. An odd last row is
     * taken as both. */
    AT_ONCE = 2 * PANEL_VECTORS
};

INLINE void store_two_rows(Patch *patch, uint32_t row, const Vector x[AT_ONCE])
{
#pragma GCC unroll 4
    for (uint32_t i = 0; i < AT_ONCE; i++)
        patch->of[row * PANEL_VECTORS + i] = x[i];
}

void patch_load(Patch *patch, const float *values, uint32_t stride)
{
    Mask first = lanes_before(patch->columns, 0);
    Mask second = lanes_before(patch->columns, VECTOR_LANES);
    Vector *end = patch->of + patch->rows * PANEL_VECTORS;
    for (Vector *x = patch->of; x < end; x += PANEL_VECTORS, values += stride) {
        x[0] = load_where(first, values);
        x[1] = load_where(second, values + VECTOR_LANES);
    }
}

void patch_store(const Patch *patch, float *values, uint32_t stride)
{
    const Vector *x = patch->of;
    const Vector *end = x + patch->rows * PANEL_VECTORS;
    if (patch->columns == PANEL_COLUMNS) {
        for (; x < end; x += PANEL_VECTORS, values += stride) {
            store(values, x[0]);
            store(values + VECTOR_LANES, x[1]);
        }
    }
    for (; x < end; x += PANEL_VECTORS, values += stride) {
        store_before(values, patch->columns, 0, x[0]);
        store_before(values, patch->columns, VECTOR_LANES, x[1]);
    }
}

void patch_from_totals(Patch *patch, const int32_t *rows, const Vector *columns)
{
    const Vector own[PANEL_VECTORS] = {columns[0], columns[1]};
    for (uint32_t row = 0, last = patch->rows - 1; row <= last; row += 2) {
        const uint32_t pair[2] = {row, lesser(row + 1, last)};
        Vector x[AT_ONCE];
#pragma GCC unroll 4
        for (uint32_t i = 0; i < AT_ONCE; i++)
            x[i] = floats_from_real((Real){patch->of[pair[i / 2] * PANEL_VECTORS + i % 2],
                                           add(splat(rows[pair[i / 2]]), own[i % 2])});
        store_two_rows(patch, row, x);
    }
}

/* Every smooth activation is x times a share, in Q30, that depends on x's side of zero. */
INLINE Vector gated(Vector floats, Vector where_negative, Vector where_positive)
{
    Real x = real_from_floats(floats);
    Vector share = choose(greater(zeros(), floats), where_negative, where_positive);
    return floats_from_real((Real){times_q31(x.digits, share), add(x.exponent, splat(1))});
}

/* With the logistic function of a number whose size is `power` in base two. */
INLINE Vector gated_logistic(Vector floats, Vector power)
{
    Vector tail = halvings(minimum(power, splat(MOST_POWER)));
    Vector share = reciprocal(add(tail, splat(ONE)));
    return gated(floats, times_q31(shift_left(tail, 1), share), share);
}

INLINE Vector silu(Vector floats)
{
    const int32_t twenty_four = 0x41c00000;
    Vector size = clamped_size(floats, twenty_four, 25);
    return gated_logistic(floats, times_q31(size, splat(FIXED(LOG2_E, 22))));
}

INLINE Vector gelu_tanh(Vector floats)
{
    const int32_t six = 0x40c00000;
    Vector size = clamped_size(floats, six, 27);
    Vector cubic = times_q31(times_q31(size, size), splat(FIXED(0.0713548163 * LOG2_E, 31)));
    Vector slope = add(cubic, splat(FIXED(1.5957691216 * LOG2_E, 23)));
    return gated_logistic(floats, shift_right(times_q31(size, slope), 3));
}

/* The normal distribution's tail is 2^-p(|x| / 8), where p is a minimax fit. */
INLINE Vector gelu(Vector floats)
{
    static const int32_t terms[] = {FIXED(22.8175270, 25), FIXED(-31.7268925, 25),
                                    FIXED(27.0073114, 25), FIXED(29.3972813, 25),
                                    FIXED(9.2082948, 25),  FIXED(1.0, 25)};
    const int32_t seven = 0x40e00000;
    Vector size = shift_left(clamped_size(floats, seven, 27), 1);
    Vector power = splat(FIXED(-7.2464480, 25));
#pragma GCC unroll 6
    for (int i = 0; i < 6; i++)
        power = add(times_q31(power, size), splat(terms[i]));

    Vector tail = halvings(minimum(shift_right(power, 25 - POWER_BITS), splat(MOST_POWER)));
    return gated(floats, tail, subtract(splat(ONE), tail));
}

/* With t = e^-|x|, the share is (1 + 2t) / (1 + 2t + 2t^2) above zero, and below it is
 * (2t + t^2) / (2 + 2t + t^2). Each fraction is worked in Q28. */
INLINE Vector mish(Vector floats)
{
    const int32_t twenty_four = 0x41c00000;
    const int32_t one = 1 << 28;
    Vector power = times_q31(clamped_size(floats, twenty_four, 25), splat(FIXED(LOG2_E, 22)));
    Vector tail = halvings(minimum(power, splat(MOST_POWER)));
    Vector twice = shift_right(tail, 1);
    Vector twice_square = times_q31(tail, tail);

    Mask is_negative = greater(zeros(), floats);
    Vector top = add(twice, choose(is_negative, shift_right(twice_square, 1), splat(one)));
    Vector bottom = add(top, choose(is_negative, splat(2 * one), twice_square));

    Vector spare = spare_bits(bottom);
    Vector share =
        times_q31(shift_left_each(top, spare), reciprocal(shift_left_each(bottom, spare)));
    share = shift_left(share, 1);
    return gated(floats, share, share);
}

/* With t = e^-2|x| its size is (1 - t) / (1 + t). That cancels near zero, so below a half it is
 * Taylor's series instead. */
INLINE Vector hyperbolic_tangent(Vector floats)
{
    static const int32_t terms[] = {FIXED(-17.0 / 315, 30), FIXED(2.0 / 15, 30),
                                    FIXED(-1.0 / 3, 30), ONE};
    const int32_t half = 0x3f000000;
    const int32_t ten = 0x41200000;
    Vector size = clamped_size(floats, ten, 26);
    Vector tail = halvings(times_q31(size, splat(FIXED(LOG2_E, 22))));
    Vector far = times_q31(subtract(splat(ONE), tail), reciprocal(add(tail, splat(ONE))));

    Vector small = shift_left(size, 5);
    Vector square = times_q31(small, small);
    Vector series = splat(FIXED(62.0 / 2835, 30));
#pragma GCC unroll 4
    for (int i = 0; i < 4; i++)
        series = add(times_q31(series, square), splat(terms[i]));

    Real x = real_from_floats(float_sizes(floats));
    Real near = {times_q31(x.digits, series), add(x.exponent, splat(1))};
    Real y = real_choose(greater(splat(half), float_sizes(floats)), near, (Real){far, splat(-29)});
    return bits_or(floats_from_real(y), bits_and(floats, splat(INT32_MIN)));
}

INLINE Vector step_result(StepKind kind, Vector x, Vector operand)
{
    switch (kind) {
    case STEP_RELU:
        return maximum(x, zeros());
    case STEP_SILU:
        return silu(x);
    case STEP_GELU:
        return gelu(x);
    case STEP_GELU_TANH:
        return gelu_tanh(x);
    case STEP_MISH:
        return mish(x);
    case STEP_SIGMOID:
        return floats_from_real(sigmoid(x));
    case STEP_TANH:
        return hyperbolic_tangent(x);
    case STEP_MAXIMUM:
        return float_order(maximum(float_order(x), float_order(operand)));
    case STEP_ADD:
        return floats_from_real(real_add(real_from_floats(x), real_from_floats(operand)));
    default:
        return floats_from_real(real_multiply(real_from_floats(x), real_from_floats(operand)));
    }
}

/* The kind is a constant, so that each has a loop of its own. So is whether the operand changes
 * from row to row; if not, the compiler takes it apart only once.
 *
 * A step can turn what has overflowed into a plausible number, so it notes what it reads. A sum
 * can only if both terms have, and the operand of a maximum is a constant bound. */
INLINE void step_rows(Patch *patch, StepKind kind, const float *operand, uint32_t stride)
{
    Mask first = lanes_before(patch->columns, 0);
    Mask second = lanes_before(patch->columns, VECTOR_LANES);
    Vector operands[PANEL_VECTORS] = {zeros(), zeros()};
    if (kind >= STEP_ADD && stride == 0) {
        operands[0] = load_where(first, operand);
        operands[1] = load_where(second, operand + VECTOR_LANES);
    }

    Vector worst = *patch->worst;
    bool notes_operand = kind == STEP_ADD || kind == STEP_MULTIPLY;
    if (notes_operand && stride == 0)
        worst = with_sizes(worst, operands[0], operands[1]);

    for (uint32_t row = 0, last = patch->rows - 1; row <= last; row += 2) {
        const uint32_t pair[2] = {row, lesser(row + 1, last)};
        Vector x[AT_ONCE];
#pragma GCC unroll 2
        for (uint32_t i = 0; i < 2; i++) {
            if (stride != 0) {
                operands[0] = load_where(first, operand + pair[i] * stride);
                operands[1] = load_where(second, operand + pair[i] * stride + VECTOR_LANES);
            }
            if (notes_operand && stride != 0)
                worst = with_sizes(worst, operands[0], operands[1]);

            const Vector *own = patch->of + pair[i] * PANEL_VECTORS;
            if (kind != STEP_ADD)
                worst = with_sizes(worst, own[0], own[1]);
            x[2 * i] = step_result(kind, own[0], operands[0]);
            x[2 * i + 1] = step_result(kind, own[1], operands[1]);
        }
        store_two_rows(patch, row, x);
    }
    *patch->worst = worst;
}

void patch_step(Patch *patch, StepKind kind, const float *operand, uint32_t stride)
{
    if (kind == STEP_RELU)
        step_rows(patch, STEP_RELU, operand, 0);
    else if (kind == STEP_ADD && stride == 0)
        step_rows(patch, STEP_ADD, operand, 0);
    else if (kind == STEP_ADD)
        step_rows(patch, STEP_ADD, operand, stride);
    else if (kind == STEP_MULTIPLY && stride == 0)
        step_rows(patch, STEP_MULTIPLY, operand, 0);
    else if (kind == STEP_MULTIPLY)
        step_rows(patch, STEP_MULTIPLY, operand, stride);
    else if (kind == STEP_SILU)
        step_rows(patch, STEP_SILU, operand, 0);
    else if (kind == STEP_GELU)
        step_rows(patch, STEP_GELU, operand, 0);
    else if (kind == STEP_GELU_TANH)
        step_rows(patch, STEP_GELU_TANH, operand, 0);
    else if (kind == STEP_MISH)
        step_rows(patch, STEP_MISH, operand, 0);
    else if (kind == STEP_SIGMOID)
        step_rows(patch, STEP_SIGMOID, operand, 0);
    else if (kind == STEP_TANH)
        step_rows(patch, STEP_TANH, operand, 0);
    else if (kind == STEP_MAXIMUM)
        step_rows(patch, STEP_MAXIMUM, operand, stride);
}
