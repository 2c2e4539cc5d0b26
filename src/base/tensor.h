/* Stored numbers, whatever file they came from. */
#ifndef SINEW_BASE_TENSOR_H
#define SINEW_BASE_TENSOR_H

#include "base/element.h"
#include "base/error.h"
#include "base/sizes.h"

enum {
    MAX_RANK = 6
};

typedef struct {
    size_t rank;
    size_t sides[MAX_RANK];
} Shape;

#define SHAPE(...) ((Shape){sizeof((size_t[]){__VA_ARGS__}) / sizeof(size_t), {__VA_ARGS__}})

size_t shape_elements(Shape shape);
bool shapes_equal(Shape a, Shape b);
Listing shape_listing(Shape shape);

/* Little-endian and row-major. `data` need not be aligned. */
typedef struct {
    const char *name;
    ElementType type;
    const char *type_name; /* as its file spells it */
    Shape shape;
    const void *data;
    const struct Update *update; /* NULL, or what reading adds to the stored numbers */
    const struct Matrix *rows;   /* NULL, or where its rows are instead, if they are not dense */
    bool is_spare;               /* a model may leave it unused */
} Tensor;

/* Writes all of the tensor's elements as f32. */
void tensor_read(const Tensor *tensor, float *values);

/* The tensors of one source, sorted by name. */
typedef struct {
    const char *source; /* for messages */
    Tensor *tensors;
    size_t count;

    /* Modules that only hold others, such as "model.", which its names leave out at their start.
     * NULL ends the list, or stands for none. */
    const char *const *wrappers;
} TensorSet;

void tensor_set_sort(TensorSet *set);

/* Of a sorted set: the first name that two tensors have, or NULL. */
const char *tensor_set_repeated(const TensorSet *set);

const Tensor *tensor_set_find(const TensorSet *set, const char *name);

/* What follows any wrappers. */
const char *without_wrappers(const char *const *wrappers, const char *name);

/* Two axes over stored numbers. Steps count elements, so slices and transposes copy nothing.
 * A quantised matrix has only whole rows. */
typedef struct Matrix {
    ElementType type;
    const void *data;
    size_t rows, columns;
    size_t row_step, column_step;
    const struct Update *update; /* that of its tensor, which every view must keep */
    const struct Blocks *blocks; /* likewise, if `data` is only the codes of blocks.h */
} Matrix;

/* A low-rank change to a tensor that is not quantised. It is worked out as rows are read, so the
 * changed weight is never held whole:  row_factors (stored + scale left right). */
typedef struct Update {
    const void *origin; /* the tensor's data, from which a view's place follows */
    Matrix left, right;
    float scale;
    const float *row_factors; /* may be NULL */
} Update;

/* The first axis gives the rows and the rest the columns, but a vector is one row. */
Matrix tensor_matrix(const Tensor *tensor);

Matrix matrix_dense(ElementType type, const void *data, size_t rows, size_t columns);
Matrix matrix_transposed(Matrix matrix);

/* The stored bytes, without any update. */
const uint8_t *matrix_row(const Matrix *matrix, size_t row);

void matrix_read_row(const Matrix *matrix, size_t row, float *values);

/* Part of a row, of a matrix that is not quantised. */
void matrix_read_part(const Matrix *matrix, size_t row, Span columns, float *values);

/* Pixels hold their channels together, so a filter must too. PyTorch's holds its taps together. */
void arrange_by_tap(const float *filter, size_t channels, size_t taps, float *arranged);

#endif
