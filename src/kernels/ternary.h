/* What every instruction set's ternary products share. */
#ifndef SINEW_KERNELS_TERNARY_H
#define SINEW_KERNELS_TERNARY_H

#include "base/ternary.h"
#include "kernels/constants.h"
#include "kernels/kernels.h"

enum {
    BLOCK_RUNS = BLOCK / TERNARY_RUN,
    UNPACKED_WORDS = TERNARY_RUN / WORD /* of four bytes, once a run is unpacked */
};

/* What takes a row's values to its codes. PyTorch divides a number by a tensor in these two steps,
 * and a last bit can decide a code. */
static inline float rounding_gain(float peak)
{
    return 1 / (peak < TERNARY_FLOOR ? TERNARY_FLOOR : peak) * BYTE_PEAK;
}

static inline size_t code_place(size_t index, size_t stride)
{
    return index / BLOCK * stride + index % BLOCK;
}

#endif
