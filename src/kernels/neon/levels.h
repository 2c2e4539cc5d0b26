/* Reads the levels of quantised weights, and unpacks them for products of several rows. */
#ifndef SINEW_KERNELS_NEON_LEVELS_H
#define SINEW_KERNELS_NEON_LEVELS_H

#include "kernels/neon/integers.h"
#include "kernels/neon/tile.h"

/* For `specialise` and `group_factors`. Its kernels belong to kernels.c. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include "kernels/simd/records.h"
#pragma GCC diagnostic pop

/* Whether the levels fill a byte. If so quad_levels takes the zero away, and otherwise not. */
INLINE bool fills_bytes(Coding coding)
{
    return coding.zero == 128;
}

/* One word of four columns. `lines` starts at those columns. */
INLINE int8x16_t quad_levels(Coding coding, const uint8_t *lines, size_t word)
{
    if (coding.bits == 8)
        return (int8x16_t)(vld1q_u8(lines + word * LINE) ^ 128);

    uint8x16_t nibbles = vld1q_u8(lines + word % 4 * LINE);
    if (coding.bits == 4) {
        nibbles = word < 4 ? nibbles & 15 : nibbles >> 4;
        return (int8x16_t)(coding.has_table ? vqtbl1q_u8(vld1q_u8(TABLE_LEVELS) ^ 128, nibbles)
                                            : nibbles);
    }

    size_t upper = coding.bits - 4;
    uint8_t place = (uint8_t)(word * upper % 8);
    uint8x16_t tops = vld1q_u8(lines + (4 + word * upper / 8) * LINE);
    tops = place < 4 ? tops << (uint8_t)(4 - place) : tops >> (uint8_t)(place - 4);
    tops &= (uint8_t)(((1U << upper) - 1) << 4);
    return (int8x16_t)(word < 4 ? vbslq_u8(vdupq_n_u8(15), nibbles, tops)
                                : vsriq_n_u8(tops, nibbles, 4));
}

/* One record, as signed levels. When paired, as in split.h, a register has two columns, and each
 * run has two lines of scales that repeat them. */
typedef struct {
    _Alignas(LINE) Quads words[BLOCK / WORD];
    Quads scales[2 * BLOCK / HALF_GROUP];
} Unpacked;

/* One block of depth of a product, for some of its rows. */
typedef struct {
    const Unpacked *unpacked; /* one for each panel */
    const ByteBlock *left;
    size_t rows, panels, groups;
    Coding coding;
    Target sums;
    bool accumulate;
} ByteTiles;

/* Gives `tiles` up to TALL rows at a time. */
void neon_multiply_unpacked(const ByteProduct *product, bool paired,
                            void (*tiles)(const ByteTiles *tiles));

#endif
