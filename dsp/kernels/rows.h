/* Kernels for one row at a time. */
#ifndef SINEW_KERNELS_DSP_ROWS_H
#define SINEW_KERNELS_DSP_ROWS_H

#include "kernels/real.h"

void copy_floats(float *to, const float *from, uint32_t count);

/* In whole vectors, so it reads and writes past the end of each line. */
void copy_lines(float *to, uint32_t to_stride, const float *from, uint32_t from_stride,
                uint32_t lines, uint32_t length);

void clear_floats(float *to, uint32_t count);

/* The largest in each channel, of lines of neighbouring pixels. The stride is from line to line. */
typedef struct {
    const float *pixels;
    uint32_t lines, across, stride, channels;
    Vector *worst;
} Area;

void largest_in_area(float *to, const Area *area);

typedef struct {
    uint32_t width;
    bool is_centred;
    const float *weight, *bias; /* the bias may be NULL */
    const float *epsilon;
    Vector *digits; /* room for a row */
    Vector *worst;
} RowNorm;

void normalise_rows(const RowNorm *norm, float *to, const float *from, uint32_t rows);

/* One group's channels, in every row. */
typedef struct {
    const float *values;
    uint32_t rows, width, stride;
    const float *weight, *epsilon;
    Vector *worst;
} GroupNorm;

/* Writes what to add to each channel, and what then to multiply it by. */
void measure_group(const GroupNorm *norm, float *shifts, float *gains);

/* The table has a cosine for each pair that turns, then the sines. */
typedef struct {
    uint32_t heads, head_size, turned;
    bool pairs_neighbours;
    const float *table;
    Vector *worst;
} RowRotation;

void rotate_row(const RowRotation *rotation, float *to, const float *from);

void read_table_row(TableKind kind, float *to, const uint8_t *row, uint32_t channels);

#endif
