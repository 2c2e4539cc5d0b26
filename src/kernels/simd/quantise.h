/* Quantisation. Rows go in batches, so that one reduction, root and division serve them all. */
#ifndef SINEW_KERNELS_SIMD_QUANTISE_H
#define SINEW_KERNELS_SIMD_QUANTISE_H

#include "base/sizes.h"
#include "kernels/constants.h"
#include "kernels/simd/reduce.h"

typedef struct {
    Lanes squares[LANES], peaks[LANES];
} Measures;

enum {
    /* A row's sum is one chain of additions, so it takes several rows to keep a core busy. */
    MEASURED_ROWS = TILE_PANELS > 1 ? 4 : 2
};

/* Past the last of `rows`, it measures that one again. */
INLINE void measure_rows(Source source, size_t first, size_t rows, size_t count, Measures *measures)
{
    const float *values[MEASURED_ROWS];
    Lanes squares[MEASURED_ROWS];
    Lanes peaks[MEASURED_ROWS];
    UNROLL
    for (size_t row = 0; row < MEASURED_ROWS; row++) {
        values[row] = source.values + smaller(first + row, rows - 1) * source.stride;
        squares[row] = peaks[row] = lanes_splat(0);
    }

    UNROLL_PARTLY
    for (size_t i = 0; i < count; i += LANES) {
        UNROLL
        for (size_t row = 0; row < MEASURED_ROWS; row++) {
            Lanes x = load_up_to(values[row] + i, count - i, lanes_splat(0));
            squares[row] = lanes_fma(x, x, squares[row]);
            peaks[row] = lanes_maximum(peaks[row], lanes_absolute(x));
        }
    }

    UNROLL
    for (size_t row = 0; row < MEASURED_ROWS; row++) {
        measures->squares[first + row] = squares[row];
        measures->peaks[first + row] = peaks[row];
    }
}

INLINE Lanes code_scales(Lanes peaks, Lanes squares)
{
    Lanes by_peak = lanes_multiply(peaks, lanes_splat(1 / CODE_PEAK));
    return lanes_maximum(lanes_maximum(lanes_splat(LEAST_SCALE), by_peak),
                         lanes_multiply(lanes_root(squares), lanes_splat(1 / CODE_NORM)));
}

/* Long rows come from far off, so it prefetches their next block. */
INLINE void encode_block(const float *values, size_t count, Lanes inverse, int16_t *codes)
{
    size_t whole = count - count % LANES;
    UNROLL_PARTLY
    for (size_t i = 0; i < whole; i += LANES) {
        if (count == BLOCK)
            __builtin_prefetch(values + i + BLOCK, 0, 2);
        lanes_store_codes(codes + i, lanes_multiply(lanes_load(values + i), inverse));
    }

    if (whole < count) {
        Lanes x = lanes_load_first(values + whole, count - whole, lanes_splat(0));
        lanes_store_codes(codes + whole, lanes_multiply(x, inverse));
    }
}

/* One block of up to LANES rows. */
INLINE void quantise_batch(Quantisation q, Span rows, size_t block, size_t count)
{
    const float *values = q.source.values + rows.first * q.source.stride + block * BLOCK;
    Measures measures;
    size_t measured = 0;
    for (; measured < rows.count; measured += MEASURED_ROWS)
        measure_rows((Source){values, q.source.stride}, measured, rows.count, count, &measures);
    for (; measured < LANES; measured++)
        measures.squares[measured] = measures.peaks[measured] = lanes_splat(0);

    float scales[LANES];
    float inverses[LANES];
    Lanes chosen = code_scales(reduce_each(measures.peaks, lanes_maximum),
                               reduce_each(measures.squares, lanes_add));
    lanes_store(scales, chosen);
    lanes_store(inverses, lanes_divide(lanes_splat(1), chosen));

    int16_t *codes = q.codes + rows.first * q.code_stride + block * BLOCK;
    float *scale = q.scales + rows.first * q.scale_row_stride + block * q.scale_block_stride;
    for (size_t row = 0; row < rows.count; row++) {
        scale[row * q.scale_row_stride] = scales[row];
        encode_block(values + row * q.source.stride, count, lanes_splat(inverses[row]),
                     codes + row * q.code_stride);
    }
}

static void simd_quantise(const Quantisation *quantisation)
{
    /* A head, or a ResNet's first layer. So short a loop is mostly overhead unless it is unrolled.
     */
    const size_t short_block = 64;

    const Quantisation q = *quantisation;
    for (size_t row = 0; row < q.rows; row += LANES) {
        Span rows = {row, smaller(LANES, q.rows - row)};
        for (size_t block = 0; block * BLOCK < q.depth; block++) {
            size_t count = smaller(BLOCK, q.depth - block * BLOCK);
            if (count == short_block)
                quantise_batch(q, rows, block, short_block);
            else if (count == BLOCK)
                quantise_batch(q, rows, block, BLOCK);
            else
                quantise_batch(q, rows, block, count);
        }
    }
}

/* A block is sixteen halves of groups, and each gets a lane of the reductions. */
static void simd_quantise_bytes(const float *values, size_t count, ByteBlock *block)
{
    float padded[BLOCK];
    if (count < BLOCK) {
        memset(padded + count, 0, (BLOCK - count) * sizeof(float));
        values = memcpy(padded, values, count * sizeof(float));
    }

    Lanes halves[LANES];
    UNROLL
    for (size_t half = 0; half < LANES; half += 2)
        halves[half] = halves[half + 1] =
            lanes_integer_maximum(lanes_absolute(lanes_load(values + half * LANES)),
                                  lanes_absolute(lanes_load(values + (half + 1) * LANES)));

    float scales[LANES];
    float inverses[LANES];
    Lanes peaks = reduce_each(halves, lanes_integer_maximum);
    Lanes chosen =
        lanes_maximum(lanes_splat(LEAST_SCALE), lanes_multiply(peaks, lanes_splat(1 / BYTE_PEAK)));
    lanes_store(scales, chosen);
    lanes_store(inverses, lanes_divide(lanes_splat(1), chosen));

    UNROLL
    for (size_t half = 0; half < LANES; half++) {
        Lanes x = lanes_load(values + half * LANES);
        halves[half] = lanes_to_integers(lanes_multiply(x, lanes_splat(inverses[half])));
        lanes_store_bytes(block->codes + half * LANES, halves[half]);
    }
    lanes_store((float *)(void *)block->sums, reduce_each(halves, lanes_integer_add));

    for (size_t group = 0; group < BLOCK_GROUPS; group++) {
        int64_t sum = (int64_t)block->sums[2 * group] + block->sums[2 * group + 1];
        block->scales[group] = scales[2 * group];
        block->totals[group] = scales[2 * group] * (float)sum;
    }
}

#endif
