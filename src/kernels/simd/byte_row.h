/* The i8 product of one row, which reads the records as they stream from memory. */
#ifndef SINEW_KERNELS_SIMD_BYTE_ROW_H
#define SINEW_KERNELS_SIMD_BYTE_ROW_H

#include "kernels/simd/byte_dot.h"

INLINE Lanes add_group(Coding coding, Dot dot, const ByteBlock *left,
                       const Corrections *corrections, const uint8_t *record, const uint8_t *lines,
                       size_t group, Lanes total)
{
    const uint8_t *inputs = (const uint8_t *)left->codes + group * GROUP;
    const size_t run_words = coding.run / WORD;

    UNROLL
    for (size_t run = 0; run < GROUP / coding.run; run++) {
        Lanes correction = lanes_splat(coding.zero ? corrections->words[2 * group + run] : 0);
        DotSums sums = dot_begin(dot, correction);
        UNROLL
        for (size_t i = 0; i < run_words; i++) {
            size_t word = run * run_words + i;
            sums = dot_add(dot, sums, i, dot_weights(dot, group_word(coding, lines, word)),
                           splat_word(inputs + word * WORD));
        }

        Lanes scales = lanes_multiply(lanes_splat(left->scales[group]),
                                      group_factors(coding, record, group, run));
        total = lanes_fma(lanes_from_integers(sums.wide), scales, total);
    }
    return total;
}

INLINE Lanes add_record(Coding coding, Dot dot, const ByteBlock *left, const uint8_t *record,
                        size_t groups, Lanes total)
{
    const size_t share = record_bytes(coding, BLOCK_GROUPS) / BLOCK_GROUPS;
    const uint8_t *lines = record + group_lines_offset(coding, groups, 0);
    Corrections corrections;
    find_corrections(coding.zero, coding.run, left, &corrections);

    for (size_t group = 0; group < groups; group++, lines += coding.bits * LINE) {
        UNROLL
        for (size_t line = 0; line * LINE < share; line++)
            prefetch_stream(record + group * share + line * LINE);
        total = add_group(coding, dot, left, &corrections, record, lines, group, total);
    }

    for (size_t group = 0; coding.has_offsets && group < groups; group++)
        total = lanes_fma(lanes_splat(left->totals[group]), group_factors(coding, record, group, 1),
                          total);
    return total;
}

/* One panel after another, so that memory is read in order. */
INLINE void multiply_row(Coding coding, Dot dot, const ByteProduct *product)
{
    const ByteProduct p = *product;
    for (size_t panel = 0; panel < p.panels; panel++) {
        const uint8_t *record = p.right + panel * p.panel_stride;
        const ByteBlock *left = p.left;
        Lanes total = p.accumulate ? lanes_load(p.sums.values + panel * PANEL) : lanes_splat(0);
        for (size_t done = 0; done < p.groups; done += BLOCK_GROUPS) {
            total = add_record(coding, dot, left, record, smaller(BLOCK_GROUPS, p.groups - done),
                               total);
            record += record_bytes(coding, BLOCK_GROUPS);
            left += p.left_stride;
        }
        lanes_store(p.sums.values + panel * PANEL, total);
    }
}

INLINE void multiply_row_typed(ElementType type, const void *product)
{
    multiply_row(coding_of(type), dot_for(coding_of(type), false), product);
}

#endif
