/* NumPy's .npy files. */
#ifndef SINEW_FORMAT_NPY_H
#define SINEW_FORMAT_NPY_H

#include "base/tensor.h"

typedef struct {
    char dtype[16]; /* such as "<f4" */
    Shape shape;
    size_t data_offset;
    bool is_fortran;
} NpyLayout;

/* Reads only the header, and refuses Fortran's order. `name` is for errors. */
bool npy_parse(NpyLayout *layout, const uint8_t *bytes, size_t size, const char *name,
               Error *error);

/* Returns little-endian floats of any width and order as row-major f32, to release with free(),
 * or NULL. */
float *npy_read(const char *path, Shape *shape, Error *error);

typedef struct {
    char bytes[128];
} NpyHeader;

/* What goes before f32 values of one to three axes. */
NpyHeader npy_header(Shape shape);

#endif
