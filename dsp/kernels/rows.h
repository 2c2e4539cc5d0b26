/* Kernels for one row at a time. */
#ifndef SINEW_KERNELS_DSP_ROWS_H
#define SINEW_KERNELS_DSP_ROWS_H

#include "kernels/real.h"

void copy_floats(float *to, const float *from, uint32_t count);

/* Joins lines end to end. It may read and write up to a vector past the last. */
INLINE void copy_lines(float *to, uint32_t length, const float *from, uint32_t stride,
                       uint32_t lines)
{
    /* Each line overwrites what passed the end of the one before, so its start goes last. */
    for (uint32_t first = padded_to(length, VECTOR_LANES); first > 0;) {
        first -= VECTOR_LANES;
        for (uint32_t line = 0; line < lines; line++)
            store(to + line * length + first, load(from + line * stride + first));
    }
}

void clear_floats(float *to, uint32_t count);

/* The largest in each channel, of lines of neighbouring pixels. The stride is from line to line. */
typedef struct {
    const float *pixels;
    uint32_t lines, across, stride, channels;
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

/* The table has half a head of cosines, then sines. */
typedef struct {
    uint32_t heads, head_size;
    bool pairs_neighbours;
    const float *table;
} RowRotation;

void rotate_row(const RowRotation *rotation, float *to, const float *from);

void read_table_row(TableKind kind, float *to, const uint8_t *row, uint32_t channels);

#endif
