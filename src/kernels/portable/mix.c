/* Hadamard's transform, which shares each value evenly among all of its group. */
#include "kernels/portable/portable.h"

/* The order in which vectors are left, as putting it right would cost shuffles and gain nothing. */
static size_t mixed_place(size_t index)
{
    return (index & 1) << 4 | (index & 10) | (index & 20) >> 2;
}

void portable_mix(const float *values, size_t count, float *mixed)
{
    for (size_t first = 0; first < count; first += GROUP) {
        float group[GROUP];
        for (size_t i = 0; i < GROUP; i++)
            group[i] = (first + i < count ? values[first + i] : 0) * (MIX_SIGNS[i] * MIX_GAIN);

        for (size_t half = GROUP / 2; half > 0; half /= 2) {
            for (size_t run = 0; run < GROUP; run += 2 * half) {
                for (size_t i = run; i < run + half; i++) {
                    float sum = group[i] + group[i + half];
                    group[i + half] = group[i] - group[i + half];
                    group[i] = sum;
                }
            }
        }

        for (size_t i = 0; i < GROUP; i++)
            mixed[first + mixed_place(i)] = group[i];
    }
}
