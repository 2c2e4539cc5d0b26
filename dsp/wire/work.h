/* How a command divides REGION_WORK. The host sizes the region by the same rules. Sizes and offsets
 * are in vectors. */
#ifndef SINEW_WIRE_WORK_H
#define SINEW_WIRE_WORK_H

#include "wire/layout.h"

enum {
    TILE_HEIGHT = 8, /* the most rows that are multiplied at once */
    TASK_ROWS = 8 * TILE_HEIGHT,
    TASK_VECTORS = TASK_ROWS / VECTOR_LANES, /* that have a lane for each of those */
    ATTENTION_ROWS = VECTOR_LANES
};

/* The region holds a vector for each thread's largest input, each thread's own part, and then the
 * shared part. */
typedef struct {
    uint32_t own;
    uint64_t shared;
} WorkSize;

WorkSize command_work(const Command *command);

/* A row of a product's input once it is quantised. The codes come first. The scales of words follow
 * all of the rows instead: each block has one for every row, in whole vectors. A ternary
 * product's row has one scale and one sum. */
typedef struct {
    uint32_t scales, sums, exponent; /* of bytes. Each group has a sum, and later one for half. */
    uint32_t remainders;             /* a second such row, of what rounding took */
    uint32_t size;
} LeftLayout;

LeftLayout left_layout(const WeightForm *form, const WeightLayout *weight);

static inline bool is_projection(const Sweep *sweep)
{
    return sweep->size == 1 && sweep->stride == 1 && sweep->padding == 0;
}

/* Whether each output reads quantised pixels, instead of having a row of its own. */
static inline bool reads_pixels(const Sweep *sweep, const WeightLayout *weight)
{
    return weight->depth == sweep->channels && !is_projection(sweep);
}

/* Of one window that is unfolded, with room for a last vector that passes its end. */
static inline uint32_t window_vectors(const WeightLayout *weight)
{
    return units_for(weight->depth, VECTOR_LANES) + 1;
}

/* The rows that are quantised together, for a product that does not read pixels. */
uint32_t band_rows(const WeightLayout *weight);

/* A group norm shares a row of shifts and one of gains. A panel is read whole, past their end. */
static inline uint32_t group_norm_row(uint32_t channels)
{
    return units_for(channels, PANEL_COLUMNS) * PANEL_VECTORS;
}

/* A thread's part in attention. The scores of a tile's rows come first. */
typedef struct {
    uint32_t row;     /* the size of one row of scores, or of anything else for each key */
    uint32_t weights; /* for each of a tile's rows, as words */
    uint32_t view;    /* three rows */
    uint32_t scales;  /* a vector for each block of keys */
    uint32_t queries;
    uint32_t size;
} AttentionLayout;

AttentionLayout attention_layout(uint32_t head_size, uint32_t keys);

#endif
