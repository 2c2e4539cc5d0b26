/* How weights, tables, caches and states are packed for the DSP, and the limits of its commands. */
#ifndef SINEW_WIRE_LAYOUT_H
#define SINEW_WIRE_LAYOUT_H

#include "wire/command.h"

enum {
    VECTOR_LANES = 32,

    /* A product's outputs come in panels, with a column in each lane of two vectors. */
    PANEL_VECTORS = 2,
    PANEL_COLUMNS = PANEL_VECTORS * VECTOR_LANES,

    WORD_BLOCK = 256, /* of the depth, with one scale */
    DEPTH_UNIT = 8,   /* a block is padded to it */
    BYTE_GROUP = 32,
    BYTE_ZERO = 128,
    TERNARY_GROUP = 16,

    MOST_ROWS = 1 << 26,
    MOST_CHANNELS = 1 << 21,
    MOST_DEPTH = 1 << 16, /* of a product, and the width of a norm or of its group */
    MOST_HEAD_SIZE = 1024,
    MOST_KEYS = 1 << 19,
    MOST_WINDOW = 256,
    MOST_TAPS = 16 /* of a causal convolution */
};

static inline uint32_t lesser(uint32_t a, uint32_t b)
{
    return a < b ? a : b;
}

static inline uint32_t units_for(uint32_t count, uint32_t unit)
{
    return (count + unit - 1) / unit;
}

static inline uint32_t padded_to(uint32_t count, uint32_t unit)
{
    return units_for(count, unit) * unit;
}

/* The outputs along one side of the input. 0 if the window does not fit. */
uint32_t sweep_side(const Sweep *sweep, uint32_t input);

static inline uint32_t sweep_lines(const Sweep *sweep)
{
    return sweep->is_line ? 1 : sweep->size;
}

static inline uint32_t sweep_taps(const Sweep *sweep)
{
    return sweep_lines(sweep) * sweep->size;
}

/* ---- Weights ----
 *
 * A weight is a run of panels. Each opens with its columns' exponents, and a scale is then a signed
 * Q15 fraction of 2^exponent.
 *
 * Words follow as blocks: the scales in the high halves of two vectors, then for each pair along
 * the depth two vectors of codes. A precise weight repeats them all with what rounding took.
 *
 * Bytes follow as groups: a vector of scales (the first 32 columns' in the high halves), any for
 * the second half of the group, and any of offsets over -BYTE_ZERO. Then each four along the depth
 * have two vectors of levels plus BYTE_ZERO; or one that holds the high nibbles of both.
 *
 * A ternary panel opens with its step instead, as a float in every lane. Each group then has two
 * vectors of levels plus 1, in 2 bits: level 4 i + j is at bit 2 i of byte j. */

/* A convolution of enough channels has a segment of its depth for each tap, and reads each pixel
 * where it was quantised. Any other product has one segment, of all its taps in a row. */
typedef struct {
    uint32_t segments, depth; /* of each */
    uint32_t blocks;          /* in each segment; or groups */
    uint32_t block_vectors;   /* of a whole one */
    uint32_t segment_vectors, panel_vectors;
} WeightLayout;

WeightLayout weight_layout(const Sweep *sweep, const WeightForm *form);

static inline uint64_t weight_bytes(const WeightLayout *layout, uint32_t outputs)
{
    return (uint64_t)units_for(outputs, PANEL_COLUMNS) * layout->panel_vectors * VECTOR_BYTES;
}

static inline uint32_t word_block_vectors(uint32_t depth)
{
    return PANEL_VECTORS + padded_to(depth, DEPTH_UNIT) / 2 * PANEL_VECTORS;
}

/* ---- Tables ---- */

/* A scaled table's row is a run of these, which end before `offset` if it has none. */
typedef struct {
    int8_t levels[BYTE_GROUP];
    float scales[2]; /* for each half */
    float offset;
} ScaledGroup;

uint32_t table_row_bytes(uint32_t kind, uint32_t channels);

/* ---- Keys and values ----
 *
 * For each WORD_BLOCK of keys, and each head: the keys as blocks of words, a panel at a time, with
 * exponents in the low halves of their scales; a scale for each key's values; and the values' codes
 * for each panel of the head. Offsets are in vectors. */
typedef struct {
    uint32_t key_panel, value_scales, values, head;
} StoreLayout;

StoreLayout store_layout(uint32_t head_size);
uint64_t store_bytes(uint32_t head_size, uint32_t heads, uint32_t keys);

/* ---- States ----
 *
 * A causal convolution keeps, for each panel of its channels, the rows before the next one: each
 * vector of them as digits and then exponents.
 *
 * A value head of the delta recurrence keeps a vector for its phase. Each panel of its columns then
 * has their exponents, and a row of digits for each channel of the keys. Sizes are in vectors. */
enum {
    HISTORY_ROW = 2 * PANEL_VECTORS
};

typedef struct {
    uint32_t rows, panel, head;
} DeltaLayout;

DeltaLayout delta_layout(const DeltaShape *shape);

/* Of a causal convolution or of the delta recurrence. */
uint64_t state_bytes(const Command *command);

#endif
