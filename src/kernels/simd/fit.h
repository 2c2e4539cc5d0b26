/* Rounds weights to Q8_0. Each lane is a column, so nothing is reduced across lanes. */
#ifndef SINEW_KERNELS_SIMD_FIT_H
#define SINEW_KERNELS_SIMD_FIT_H

#include "kernels/constants.h"
#include "kernels/records.h"

INLINE Lanes inverses_of(const uint16_t *scales)
{
    Lanes sizes = lanes_from_halves((const uint8_t *)scales);
    return lanes_divide(lanes_splat(1), lanes_maximum(lanes_splat(LEAST_SCALE), sizes));
}

INLINE Lanes squared_errors(const float *lines, const uint16_t *scales)
{
    Lanes rounder = lanes_splat(FIT_ROUNDER);
    Lanes inverses = inverses_of(scales);
    Lanes totals = lanes_splat(0);
    UNROLL_PARTLY
    for (size_t i = 0; i < GROUP; i++) {
        Lanes steps = lanes_multiply(lanes_load(lines + i * PANEL), inverses);
        Lanes lost = lanes_subtract(steps, lanes_subtract(lanes_add(steps, rounder), rounder));
        totals = lanes_add(totals, lanes_multiply(lost, lost));
    }

    Lanes sizes = lanes_from_halves((const uint8_t *)scales);
    return lanes_multiply(totals, lanes_multiply(sizes, sizes));
}

INLINE void choose_scales(const float *lines, uint16_t *chosen)
{
    Lanes largest = lanes_splat(0);
    for (size_t i = 0; i < GROUP; i++)
        largest = lanes_integer_maximum(largest, lanes_absolute(lanes_load(lines + i * PANEL)));

    float peaks[PANEL];
    float least[PANEL];
    uint16_t scales[PANEL];
    lanes_store(peaks, largest);
    lanes_store(least, lanes_splat(INFINITY));
    for (size_t column = 0; column < PANEL; column++)
        chosen[column] = scales[column] = half_at_least(peaks[column] * (1 / FIT_PEAK));

    for (size_t tried = 0; tried < FIT_SCALES; tried++) {
        float errors[PANEL];
        lanes_store(errors, squared_errors(lines, scales));
        for (size_t column = 0; column < PANEL; column++) {
            /* A branch here would be a coin toss. */
            uint16_t wins = (uint16_t) - (errors[column] < least[column]);
            chosen[column] ^= (chosen[column] ^ scales[column]) & wins;
            scales[column] += FIT_SPACING;
        }
        lanes_store(least, lanes_minimum(lanes_load(errors), lanes_load(least)));
    }
}

/* One line of a record, from four of floats. */
INLINE Lanes coded_words(const float *lines, Lanes inverses)
{
    Lanes words = lanes_splat(0);
    UNROLL
    for (size_t byte = 0; byte < WORD; byte++) {
        Lanes steps = lanes_multiply(lanes_load(lines + byte * PANEL), inverses);
        Lanes codes = lanes_and(lanes_add(steps, lanes_splat(FIT_ROUNDER)), lanes_splat_bits(255));
        words = lanes_or(words, lanes_shift(codes, (int)(8 * byte)));
    }
    return words;
}

static void simd_fit_lines(const float *lines, size_t groups, uint8_t *record)
{
    Coding coding = coding_of(ELEMENT_Q8_0);
    for (size_t group = 0; group < groups; group++, lines += GROUP * PANEL) {
        uint16_t scales[PANEL];
        choose_scales(lines, scales);
        memcpy(record + group_header_offset(coding, group), scales, sizeof scales);

        Lanes inverses = inverses_of(scales);
        float *words = (float *)(record + group_lines_offset(coding, groups, group));
        for (size_t word = 0; word < GROUP_WORDS; word++)
            lanes_store(words + word * PANEL, coded_words(lines + word * WORD * PANEL, inverses));
    }
}

#endif
