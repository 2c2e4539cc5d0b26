/* BitNet's weights: -1, 0 or 1, times one step for the whole matrix. */
#ifndef SINEW_BASE_TERNARY_H
#define SINEW_BASE_TERNARY_H

#include "base/pool.h"
#include "base/tensor.h"

/* Neither a weight's step nor the peak of an input's row counts as less. */
#define TERNARY_FLOOR 1e-5f

enum {
    /* A word holds this many codes of 2 bits. Code 4 i + j is at bit 2 i of byte j, so a shift and
     * a mask give four neighbours as bytes. */
    TERNARY_RUN = 16,

    /* ELEMENT_TERNARY is vla.cpp's layout: such words of levels plus 2, in tiles of this size. A
     * matrix starts at a tile, and its row_step covers whole ones. */
    TERNARY_TILE_ROWS = 16,
    TERNARY_TILE_COLUMNS = 128
};

void read_ternary_tiles(const Matrix *matrix, size_t row, Span columns, float *values);

/* A weight's step: `given`, unless that is 0 and the step is the mean size of its values. That is
 * not finite if one of them is not. Returns 0 if memory runs out. */
float ternary_step(const Matrix *weight, float given, Pool *pool, Error *error);

/* Rounds one run of a row to a word of levels plus 1. Past the row's end the levels are 0. A run
 * with NaN or infinity gives a word that no levels do. */
#define TERNARY_NOT_FINITE UINT32_MAX
uint32_t ternary_word(const Matrix *weight, float step, size_t row, size_t run);

#endif
