#include "kernels/rows.h"

void copy_floats(float *to, const float *from, uint32_t count)
{
    uint32_t first = 0;
    for (; first + VECTOR_LANES <= count; first += VECTOR_LANES)
        store(to + first, load(from + first));
    if (first < count)
        store_first(to + first, count - first,
                    load_where(lanes_before(count, first), from + first));
}

void copy_lines(float *to, uint32_t to_stride, const float *from, uint32_t from_stride,
                uint32_t lines, uint32_t length)
{
    for (uint32_t first = 0; first < length; first += VECTOR_LANES)
        for (uint32_t line = 0; line < lines; line++)
            store(to + line * to_stride + first, load(from + line * from_stride + first));
}

void clear_floats(float *to, uint32_t count)
{
    for (uint32_t first = 0; first < count; first += VECTOR_LANES)
        store_before(to, count, first, zeros());
}

void largest_in_area(float *to, const Area *area)
{
    Area a = *area;
    Vector worst = *a.worst;
    for (uint32_t first = 0; first < a.channels; first += 2 * VECTOR_LANES) {
        Mask low = lanes_before(a.channels, first);
        Mask high = lanes_before(a.channels, first + VECTOR_LANES);
        Vector largest[2] = {splat(INT32_MIN), splat(INT32_MIN)};
        for (uint32_t line = 0; line < a.lines; line++) {
            const float *pixel = a.pixels + line * a.stride + first;
            for (uint32_t i = 0; i < a.across; i++, pixel += a.channels) {
                const Vector x[2] = {load_where(low, pixel),
                                     load_where(high, pixel + VECTOR_LANES)};
                largest[0] = maximum(largest[0], float_order(x[0]));
                largest[1] = maximum(largest[1], float_order(x[1]));
                worst = with_sizes(worst, x[0], x[1]);
            }
        }
        store_before(to, a.channels, first, float_order(largest[0]));
        store_before(to, a.channels, first + VECTOR_LANES, float_order(largest[1]));
    }
    *a.worst = worst;
}

/* The size of the largest float, in every lane, and at least the least normal one. It is also noted
 * in `worst`. */
INLINE Vector float_peak(const float *values, uint32_t count, Vector *worst)
{
    Vector peak = splat(LEAST_FLOAT);
    for (uint32_t first = 0; first < count; first += VECTOR_LANES)
        peak = maximum(peak, float_sizes(load_where(lanes_before(count, first), values + first)));

    *worst = maximum(*worst, peak);
    return all_maximum(peak);
}

/* Takes the mean from the digits, and returns how far they can then shift up and stay normal. */
static Vector centre_digits(const RowNorm *norm, Real share)
{
    uint32_t vectors = units_for(norm->width, VECTOR_LANES);
    Tally sum = tally_begin();
    for (uint32_t i = 0; i < vectors; i++)
        sum = tally_add(sum, norm->digits[i]);
    Vector mean = real_digits_at(real_normal(real_multiply(tally_total(sum), share)), zeros());

    Vector peak = zeros();
    for (uint32_t i = 0; i < vectors; i++) {
        Mask inside = lanes_before(norm->width, i * VECTOR_LANES);
        norm->digits[i] = choose(inside, subtract(norm->digits[i], mean), zeros());
        peak = maximum(peak, magnitude(norm->digits[i]));
    }
    return maximum(subtract(spare_bits(all_maximum(peak)), splat(1)), zeros());
}

static void normalise_row(const RowNorm *norm, Real share, float *to, const float *from)
{
    /* A spare bit leaves room to subtract the mean. */
    uint32_t width = norm->width;
    Vector *digits = norm->digits;
    Vector exponent =
        add(real_from_floats(float_peak(from, width, norm->worst)).exponent, splat(1));
    for (uint32_t first = 0; first < width; first += VECTOR_LANES)
        digits[first / VECTOR_LANES] = real_digits_at(load_real(from, width, first), exponent);

    Vector lift = norm->is_centred ? centre_digits(norm, share) : splat(1);
    exponent = subtract(exponent, lift);
    Tally squares = tally_begin();
    for (uint32_t i = 0; i < units_for(width, VECTOR_LANES); i++) {
        digits[i] = shift_left_each(digits[i], lift);
        squares = tally_add(squares, times_q31(digits[i], digits[i]));
    }

    Real variance = real_multiply(tally_total(squares), share);
    variance.exponent = add(variance.exponent, add(add(exponent, exponent), splat(31)));
    Real gain = real_inverse_root(real_normal(real_add(variance, real_from_float(norm->epsilon))));

    for (uint32_t first = 0; first < width; first += VECTOR_LANES) {
        Real x = real_multiply((Real){digits[first / VECTOR_LANES], exponent}, gain);
        x = real_multiply(x, load_real(norm->weight, width, first));
        if (norm->bias)
            x = real_add(x, load_real(norm->bias, width, first));
        store_before(to, width, first, floats_from_real(x));
    }
}

void normalise_rows(const RowNorm *norm, float *to, const float *from, uint32_t rows)
{
    Real share = real_inverse(real_normal((Real){splat((int32_t)norm->width), zeros()}));

    /* An adaptive norm computes these, and a small factor would hide an overflow in the first. */
    float_peak(norm->weight, norm->width, norm->worst);
    if (norm->bias)
        float_peak(norm->bias, norm->width, norm->worst);

    for (uint32_t row = 0; row < rows; row++)
        normalise_row(norm, share, to + row * norm->width, from + row * norm->width);
}

/* The least and the greatest float of a group, in every lane. */
typedef struct {
    Vector least, greatest;
} Extremes;

static Extremes group_extremes(const GroupNorm *norm)
{
    Vector any = float_order(floats_from_real(real_from_float(norm->values)));
    Vector least = any;
    Vector greatest = any;
    for (uint32_t first = 0; first < norm->width; first += VECTOR_LANES) {
        Mask inside = lanes_before(norm->width, first);
        for (uint32_t row = 0; row < norm->rows; row++) {
            Vector x = load_where(inside, norm->values + row * norm->stride + first);
            x = choose(inside, float_order(x), any);
            least = minimum(least, x);
            greatest = maximum(greatest, x);
        }
    }

    /* Complementing reverses the order. */
    least = bits_xor(all_maximum(bits_xor(least, splat(-1))), splat(-1));
    return (Extremes){float_order(least), float_order(all_maximum(greatest))};
}

/* Digits at this exponent, less the centre, and shifted up by the lift. */
typedef struct {
    Vector exponent, centre, lift;
} Frame;

/* The mean of a group's digits, or of their squares over 2^31. */
static Real group_moment(const GroupNorm *norm, const Frame *frame, bool is_square)
{
    const uint32_t tally_rows = MOST_DEPTH / norm->width;
    Real total = {zeros(), splat(EXPONENT_OF_ZERO)};
    for (uint32_t start = 0; start < norm->rows; start += tally_rows) {
        Tally tally = tally_begin();
        for (uint32_t first = 0; first < norm->width; first += VECTOR_LANES) {
            Mask inside = lanes_before(norm->width, first);
            for (uint32_t row = start; row < lesser(start + tally_rows, norm->rows); row++) {
                Real x = load_real(norm->values + row * norm->stride, norm->width, first);
                Vector digits = subtract(real_digits_at(x, frame->exponent), frame->centre);
                digits = shift_left_each(choose(inside, digits, zeros()), frame->lift);
                tally = tally_add(tally, is_square ? times_q31(digits, digits) : digits);
            }
        }
        total = real_normal(real_add(total, tally_total(tally)));
    }

    Real count = real_normal((Real){splat((int32_t)(norm->rows * norm->width)), zeros()});
    return real_normal(real_multiply(total, real_inverse(count)));
}

void measure_group(const GroupNorm *norm, float *shifts, float *gains)
{
    Extremes ends = group_extremes(norm);
    Vector peak = maximum(float_sizes(ends.least), float_sizes(ends.greatest));
    *norm->worst = maximum(*norm->worst, peak);
    float_peak(norm->weight, norm->width, norm->worst);

    /* A spare bit leaves room to subtract the mean. */
    Vector exponent = add(real_from_floats(maximum(peak, splat(LEAST_FLOAT))).exponent, splat(1));
    Frame frame = {exponent, zeros(), zeros()};
    frame.centre = real_digits_at(group_moment(norm, &frame, false), zeros());

    Vector below = subtract(real_digits_at(real_from_floats(ends.least), exponent), frame.centre);
    Vector above =
        subtract(real_digits_at(real_from_floats(ends.greatest), exponent), frame.centre);
    Vector reach = maximum(magnitude(below), magnitude(above));
    frame.lift = maximum(subtract(spare_bits(reach), splat(1)), zeros());

    Real variance = group_moment(norm, &frame, true);
    Vector unit = subtract(exponent, frame.lift);
    variance.exponent = add(variance.exponent, add(add(unit, unit), splat(31)));
    Real gain = real_inverse_root(real_normal(real_add(variance, real_from_float(norm->epsilon))));

    Vector shift = floats_from_real(real_negate((Real){frame.centre, exponent}));
    for (uint32_t first = 0; first < norm->width; first += VECTOR_LANES) {
        Real weight = load_real(norm->weight, norm->width, first);
        store_before(shifts, norm->width, first, shift);
        store_before(gains, norm->width, first, floats_from_real(real_multiply(gain, weight)));
    }
}

INLINE void turn(Vector *x, Vector *y, Real cosine, Real sine)
{
    Real first = real_from_floats(*x);
    Real second = real_from_floats(*y);
    *x = floats_from_real(
        real_add(real_multiply(first, cosine), real_negate(real_multiply(second, sine))));
    *y = floats_from_real(real_add(real_multiply(second, cosine), real_multiply(first, sine)));
}

void rotate_row(const RowRotation *rotation, float *to, const float *from)
{
    uint32_t stride = rotation->head_size;
    uint32_t end = rotation->heads * stride;
    uint32_t size = rotation->turned;
    uint32_t half = size / 2;
    bool neighbours = rotation->pairs_neighbours;

    for (uint32_t rest = size; size < stride && rest < end; rest += stride)
        copy_floats(to + rest, from + rest, stride - size);

    float_peak(rotation->table, size, rotation->worst);
    Vector worst = *rotation->worst;
    for (uint32_t pair = 0; pair < half; pair += VECTOR_LANES) {
        Real cosine = load_real(rotation->table, half, pair);
        Real sine = load_real(rotation->table + half, half, pair);

        /* Two vectors of a head hold these pairs. */
        uint32_t first = neighbours ? 2 * pair : pair;
        uint32_t second = neighbours ? first + VECTOR_LANES : half + pair;
        uint32_t first_end = neighbours ? size : half;
        for (uint32_t head = 0; head < end; head += stride) {
            Vector x = load_where(lanes_before(first_end, first), from + head + first);
            Vector y = load_where(lanes_before(size, second), from + head + second);
            worst = with_sizes(worst, x, y);
            if (neighbours)
                deal(&x, &y);
            turn(&x, &y, cosine, sine);
            if (neighbours)
                interleave(&x, &y);
            store_before(to + head, first_end, first, x);
            store_before(to + head, size, second, y);
        }
    }
    *rotation->worst = worst;
}

INLINE Vector floats_from_halves(Vector halves)
{
    const int fraction_bits = 10;
    Vector field = bits_and(halves, splat(0x7c00));
    Vector size = bits_or(bits_and(halves, splat(0x3ff)), minimum(field, splat(0x400)));
    Vector power = maximum(shift_right(field, fraction_bits), splat(1));
    Vector floats = floats_from_real((Real){size, subtract(power, splat(15 + fraction_bits))});
    return bits_or(floats, shift_left(bits_and(halves, splat(0x8000)), 16));
}

INLINE Vector floats_from_group(const uint8_t *group, bool has_offset)
{
    const float *numbers = (const float *)(group + BYTE_GROUP);
    Real first = real_from_float(numbers);
    Real second = real_from_float(numbers + 1);
    Mask is_first = lanes_before(BYTE_GROUP / 2, 0);
    Real scale = real_choose(is_first, first, second);

    Real x = real_multiply(real_normal((Real){load_signed_bytes(group), zeros()}), scale);
    return floats_from_real(has_offset ? real_add(x, real_from_float(numbers + 2)) : x);
}

void read_table_row(TableKind kind, float *to, const uint8_t *row, uint32_t channels)
{
    if (kind == TABLE_F32) {
        copy_floats(to, (const float *)row, channels);
        return;
    }

    uint32_t stride = table_row_bytes(kind, VECTOR_LANES);
    for (uint32_t first = 0; first < channels; first += VECTOR_LANES, row += stride) {
        Vector floats = kind == TABLE_BF16  ? shift_left(load_halves(row), 16)
                        : kind == TABLE_F16 ? floats_from_halves(load_halves(row))
                                            : floats_from_group(row, kind != TABLE_SCALED);
        store_before(to, channels, first, floats);
    }
}
