/* NumPy's arrays, as clients send them. Each call does nothing once the request has an error. */
#ifndef SINEW_SERVER_WIRE_NUMPY_H
#define SINEW_SERVER_WIRE_NUMPY_H

#include "server/wire/packed.h"

enum {
    MAX_NUMPY_RANK = 8
};

/* It borrows its name and its data, which is in C's order and need not be aligned. */
typedef struct {
    const char *name; /* for errors, and a frame's key */
    size_t rank, shape[MAX_NUMPY_RANK];
    PackedBytes data;

    /* numpy_check fills these in. */
    char kind; /* b, i, u or f */
    bool is_big_endian;
    size_t item_size, count;
} NumpyArray;

/* Takes a dtype such as "<f4" or "|u1", and compares the shape with the data's size. */
bool numpy_check(Request *request, NumpyArray *array, const char *dtype);

/* From a map with "data", "shape", and the dtype under `dtype_key`. */
NumpyArray numpy_of_map(Request *request, const char *name, const Packed *map,
                        const char *dtype_key);

/* Of an array that has passed numpy_check. */
double numpy_value(const NumpyArray *array, size_t index);

/* Its `count` values, in the request's memory. NULL after an error. */
float *numpy_floats(Request *request, const NumpyArray *array);

/* One of the `count` texts in an array of a dtype such as "<U20", which needs no numpy_check. */
const char *numpy_text(Request *request, const NumpyArray *array, const char *dtype, size_t index,
                       size_t count);

/* From bytes of [height, width, 3] or [3, height, width], after any leading axes of 1. */
sinew_frame numpy_frame(Request *request, const NumpyArray *array);

/* Floats from 0 to 1 become bytes as in openpi: times 255, rounded down. Others are kept. */
NumpyArray numpy_levels(Request *request, const NumpyArray *array);

/* Such as "1, 224, 224, 3". */
Listing numpy_shape(const NumpyArray *array);

/* The map that openpi reads with keys of bytes, and vla-eval with keys of text. */
void pack_float_array(msgpack_packer *packer, void (*pack_key)(msgpack_packer *, const char *),
                      const float *values, const size_t *shape, size_t rank);

#endif
