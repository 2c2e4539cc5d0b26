/* Matrix products, as register tiles of TILE_ROWS rows by TILE_PANELS panels. */
#ifndef SINEW_KERNELS_SIMD_PRODUCT_H
#define SINEW_KERNELS_SIMD_PRODUCT_H

#include "base/sizes.h"
#include "kernels/kernels.h"

/* Adds the products of one word from each operand. It is always a constant, and is inlined. */
typedef Lanes Accumulate(Lanes sums, Lanes left, Lanes right);

enum {
    /* This many tiles share the prefetching of the next weights, so that memory is never rushed. */
    PREFETCH_TILES = 8,
    PREFETCH_STEP = LINE * TILE_PANELS / PREFETCH_TILES,

    SHARED_DISTANCE = 768 /* in bytes ahead, for each of several streams that are read together */
};

typedef struct {
    size_t row, panel;
    const uint8_t *upcoming;
} TilePlace;

/* For weights that one row reads once, in order. */
INLINE void prefetch_stream(const uint8_t *now)
{
    __builtin_prefetch(now + STREAM_DISTANCE, 0, 2);
}

INLINE Lanes splat_word(const uint8_t *bytes)
{
    float word;
    memcpy(&word, bytes, sizeof word);
    return lanes_splat(word);
}

INLINE void store_scaled(float *target, Lanes integers, Lanes scale, bool accumulate)
{
    Lanes sum = lanes_from_integers(integers);
    lanes_store(target, accumulate ? lanes_fma(sum, scale, lanes_load(target))
                                   : lanes_multiply(sum, scale));
}

INLINE void store_tile(const Product *product, TilePlace place, size_t rows, size_t panels,
                       Lanes sums[TILE_ROWS][TILE_PANELS], bool is_integer, bool accumulate)
{
    const float *left_scales = product->left_scales;
    const float *right_scales = product->right_scales;
    size_t stride = product->sums.stride;
    float *target = product->sums.values + place.row * stride + place.panel * PANEL;

    UNROLL
    for (size_t row = 0; row < rows; row++, target += stride) {
        UNROLL
        for (size_t panel = 0; panel < panels; panel++) {
            if (is_integer) {
                Lanes scale =
                    lanes_multiply(lanes_splat(left_scales[place.row + row]),
                                   lanes_load(right_scales + (place.panel + panel) * PANEL));
                store_scaled(target + panel * PANEL, sums[row][panel], scale, accumulate);
            } else {
                lanes_store(target + panel * PANEL, sums[row][panel]);
            }
        }
    }
}

INLINE void multiply_tile(const Product *product, TilePlace place, size_t rows, size_t panels,
                          Accumulate *accumulate, bool is_integer)
{
    Lanes sums[TILE_ROWS][TILE_PANELS];
    const float *target = product->sums.values + place.row * product->sums.stride;
    bool resumes = !is_integer && product->accumulate;
    UNROLL
    for (size_t row = 0; row < rows; row++, target += product->sums.stride) {
        UNROLL
        for (size_t panel = 0; panel < panels; panel++) {
            const float *line = target + (place.panel + panel) * PANEL;
            __builtin_prefetch(line, 1);
            sums[row][panel] = resumes ? lanes_load(line) : lanes_splat(0);
        }
    }

    size_t left_stride = product->left_stride;
    size_t panel_stride = product->panel_stride;
    const uint8_t *left = product->left + place.row * left_stride;
    const uint8_t *right = product->right + place.panel * panel_stride;
    const uint8_t *end = right + product->words * LINE;
    const uint8_t *upcoming = place.upcoming;
    const size_t prefetches = rows < TILE_ROWS ? panels : 1;
    do {
        Lanes weights[TILE_PANELS];
        UNROLL
        for (size_t panel = 0; panel < panels; panel++)
            weights[panel] = lanes_load(right + panel * panel_stride);

        UNROLL
        for (size_t row = 0; row < rows; row++) {
            Lanes input = splat_word(left + row * left_stride);
            UNROLL
            for (size_t panel = 0; panel < panels; panel++)
                sums[row][panel] = accumulate(sums[row][panel], input, weights[panel]);
        }

        UNROLL
        for (size_t panel = 0; panel < prefetches; panel++)
            __builtin_prefetch(upcoming + panel * panel_stride, 0, 2);
        upcoming += rows < TILE_ROWS ? LINE : PREFETCH_STEP;
        left += WORD;
        right += LINE;
    } while (right != end);

    if (is_integer && product->accumulate)
        store_tile(product, place, rows, panels, sums, true, true);
    else
        store_tile(product, place, rows, panels, sums, is_integer, false);
}

/* Once the next weights are covered, a tile prefetches its own, which costs nothing. */
INLINE const uint8_t *prefetch_start(const Product *product, size_t panel, size_t tile)
{
    if (tile >= PREFETCH_TILES || !product->upcoming)
        return product->right + panel * product->panel_stride;

    size_t share = tile * TILE_PANELS;
    return product->upcoming + (panel + share / PREFETCH_TILES) * product->panel_stride +
           share % PREFETCH_TILES * product->words * (LINE / PREFETCH_TILES);
}

/* A product of few rows waits for memory, so its first tile prefetches as much as it reads. With
 * nothing upcoming, the weights are taken to go on in order. */
INLINE const uint8_t *stream_start(const Product *product, size_t panel, size_t panels, size_t tile)
{
    const uint8_t *own = product->right + panel * product->panel_stride;
    if (tile > 0)
        return own;
    if (product->upcoming && product->panels > 1)
        return product->upcoming + panel * product->panel_stride;
    return own + (panels == 1 ? STREAM_DISTANCE : panels * product->panel_stride);
}

INLINE void multiply_panels(const Product *product, size_t panel, size_t panels,
                            Accumulate *accumulate, bool is_integer)
{
    for (size_t row = 0, tile = 0; row < product->rows; tile++) {
        size_t rest = product->rows - row;

        /* Eight rows are faster as two fours than as a six and a two. */
        if (rest >= TILE_ROWS && rest != 8) {
            TilePlace place = {row, panel, prefetch_start(product, panel, tile)};
            multiply_tile(product, place, TILE_ROWS, panels, accumulate, is_integer);
            row += TILE_ROWS;
            continue;
        }

        TilePlace place = {row, panel, stream_start(product, panel, panels, tile)};
        if (rest == 1)
            multiply_tile(product, place, 1, panels, accumulate, is_integer);
        else if (rest == 2)
            multiply_tile(product, place, 2, panels, accumulate, is_integer);
        else if (rest == 3)
            multiply_tile(product, place, 3, panels, accumulate, is_integer);
        else
            multiply_tile(product, place, 4, panels, accumulate, is_integer);
        row += smaller(rest, 4);
    }
}

/* Where each of MAX_PANELS streams is from the first. Those past the last panel repeat it. */
typedef struct {
    size_t at[MAX_PANELS];
} Streams;

INLINE Streams streams_of(size_t panels, size_t stride)
{
    Streams streams;
    UNROLL
    for (size_t i = 0; i < MAX_PANELS; i++)
        streams.at[i] = smaller(i, panels - 1) * stride;
    return streams;
}

/* One row reads its panels together, each as a stream that goes on into what is upcoming. */
INLINE void multiply_streams(const Product *product, Accumulate *accumulate, bool is_integer)
{
    const Product p = *product;
    const Streams streams = streams_of(p.panels, p.panel_stride);
    const size_t length = p.words * LINE;
    Lanes sums[MAX_PANELS];
    UNROLL
    for (size_t i = 0; i < MAX_PANELS; i++) {
        bool resumes = !is_integer && p.accumulate && i < p.panels;
        sums[i] = resumes ? lanes_load(p.sums.values + i * PANEL) : lanes_splat(0);
    }

    const uint8_t *next = p.upcoming ? p.upcoming : p.right + length;
    for (size_t at = 0; at < length; at += LINE) {
        size_t ahead = at + SHARED_DISTANCE;
        const uint8_t *upcoming = ahead < length ? p.right + ahead : next + (ahead - length);
        Lanes input = splat_word(p.left + at / PANEL);
        UNROLL
        for (size_t i = 0; i < MAX_PANELS; i++) {
            __builtin_prefetch(upcoming + streams.at[i]);
            sums[i] = accumulate(sums[i], input, lanes_load(p.right + streams.at[i] + at));
        }
    }

    UNROLL
    for (size_t i = 0; i < MAX_PANELS; i++)
        if (i < p.panels)
            store_tile(product, (TilePlace){0, i, NULL}, 1, 1,
                       (Lanes[TILE_ROWS][TILE_PANELS]){{sums[i]}}, is_integer, p.accumulate);
}

INLINE void multiply(const Product *product, Accumulate *accumulate, bool is_integer)
{
    if (product->rows == 1) {
        multiply_streams(product, accumulate, is_integer);
    } else if (TILE_PANELS >= 4 && product->panels == 4) {
        multiply_panels(product, 0, 4, accumulate, is_integer);
    } else if (TILE_PANELS >= 3 && product->panels == 3) {
        multiply_panels(product, 0, 3, accumulate, is_integer);
    } else if (TILE_PANELS >= 2 && product->panels == 2) {
        multiply_panels(product, 0, 2, accumulate, is_integer);
    } else {
        for (size_t panel = 0; panel < product->panels; panel++)
            multiply_panels(product, panel, 1, accumulate, is_integer);
    }
}

INLINE Lanes add_float_products(Lanes sums, Lanes left, Lanes right)
{
    return lanes_fma(left, right, sums);
}

static void simd_product_f32(const Product *product)
{
    multiply(product, add_float_products, false);
}

static void simd_product_i16(const Product *product)
{
    multiply(product, lanes_add_pair_products, true);
}

#endif
