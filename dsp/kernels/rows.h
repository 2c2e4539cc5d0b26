/* Kernels for one row at a time. */
#ifndef SINEW_KERNELS_DSP_ROWS_H
#define SINEW_KERNELS_DSP_ROWS_H

#include "kernels/real.h"

void copy_floats(float *to, const float *from, uint32_t count);
void clear_floats(float *to, uint32_t count);

/* Keeps in `to` the larger of each pair. */
void raise_floats(float *to, const float *from, uint32_t count);

void scale_floats(float *to, const float *from, uint32_t count, const float *factor);

typedef struct {
    uint32_t width;
    bool is_centred;
    const float *weight, *bias; /* the bias may be NULL */
    const float *epsilon;
    Vector *digits; /* room for a row */
    Vector *worst;
} RowNorm;

void normalise_rows(const RowNorm *norm, float *to, const float *from, uint32_t rows);

/* The table has half a head of cosines, then sines. */
typedef struct {
    uint32_t heads, head_size;
    bool pairs_neighbours;
    const float *table;
} RowRotation;

void rotate_row(const RowRotation *rotation, float *to, const float *from);

void read_table_row(TableKind kind, float *to, const uint8_t *row, uint32_t channels);

#endif
