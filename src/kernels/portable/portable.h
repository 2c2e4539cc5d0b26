/* The specification of every kernel, in plain C. kernels.h describes them. */
#ifndef SINEW_KERNELS_PORTABLE_PORTABLE_H
#define SINEW_KERNELS_PORTABLE_PORTABLE_H

#include <math.h>

#include "kernels/constants.h"
#include "kernels/kernels.h"

void portable_product_f32(const Product *product);
void portable_product_i16(const Product *product);
void portable_quantise(const Quantisation *quantisation);
void portable_transpose(size_t rows, size_t columns, const uint8_t *source, size_t source_stride,
                        uint8_t *target, size_t target_stride);

void portable_product_i8(const ByteProduct *product);
void portable_quantise_bytes(const float *values, size_t count, ByteBlock *block);
void portable_mix(const float *values, size_t count, float *mixed);
void portable_fit_lines(const float *lines, size_t groups, uint8_t *record);
void portable_expand(ElementType type, const uint8_t *record, size_t groups, float *lines);
void portable_quantise_lines(const float *lines, size_t count, int16_t *codes, float *scales);

RoundedRow portable_round_row(const float *values, size_t count, int8_t *codes, size_t stride);
void portable_product_ternary(const TernaryProduct *product);

void portable_map(const Map *map);
void portable_affine(const Affine *affine);
void portable_norm(const Norm *norm);
Moments portable_moments(size_t rows, size_t columns, Source source);
void portable_rotate(const Rotation *rotation);
void portable_softmax(const Softmax *softmax);
void portable_decay(float rate, size_t count, float *values);

void portable_depthwise(const Depthwise *depthwise);
void portable_recur(const Recurrence *recurrence);

void portable_winograd_input(size_t channels, const float *const *pixels, Target points);
void portable_winograd_output(size_t channels, Source points, float *const *pixels);

/* Gives `b` if either is NaN, so callers put the value that may be NaN second. */
static inline float maximum(float a, float b)
{
    return a > b ? a : b;
}

/* The result, or NaN if x is not finite. A function with a bound would otherwise turn an overflow
 * into a plausible number. */
static inline float if_finite(float x, float result)
{
    return fmaf(x, 0, result);
}

/* The scale of a block of i16 codes. */
static inline float code_scale(float peak, float squares)
{
    float by_peak = maximum(LEAST_SCALE, peak * (1 / CODE_PEAK));
    return maximum(by_peak, sqrtf(squares) * (1 / CODE_NORM));
}

/* The one tree by which lanes are summed. It overwrites them. */
static inline float sum_lanes(float *lanes)
{
    for (size_t half = LANES / 2; half > 0; half /= 2)
        for (size_t lane = 0; lane < half; lane++)
            lanes[lane] += lanes[lane + half];
    return lanes[0];
}

#endif
