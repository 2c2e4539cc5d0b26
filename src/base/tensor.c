#include "base/tensor.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/blocks.h"
#include "base/sizes.h"
#include "base/strings.h"
#include "base/ternary.h"

enum {
    UPDATE_RUN = 512 /* columns that are updated together */
};

size_t shape_elements(Shape shape)
{
    size_t count = 1;
    for (size_t axis = 0; axis < shape.rank; axis++)
        count = size_product(count, shape.sides[axis]);
    return count;
}

bool shapes_equal(Shape a, Shape b)
{
    return a.rank == b.rank && memcmp(a.sides, b.sides, a.rank * sizeof a.sides[0]) == 0;
}

Listing shape_listing(Shape shape)
{
    Listing listing = {0};
    for (size_t axis = 0; axis < shape.rank; axis++)
        listing_add(&listing, "%zu", shape.sides[axis]);
    return listing;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const Tensor *)a)->name, ((const Tensor *)b)->name);
}

void tensor_set_sort(TensorSet *set)
{
    if (set->count)
        qsort(set->tensors, set->count, sizeof(Tensor), compare_names);
}

const char *tensor_set_repeated(const TensorSet *set)
{
    for (size_t i = 1; i < set->count; i++)
        if (strcmp(set->tensors[i - 1].name, set->tensors[i].name) == 0)
            return set->tensors[i].name;
    return NULL;
}

const Tensor *tensor_set_find(const TensorSet *set, const char *name)
{
    Tensor key = {.name = name};
    return set->count ? bsearch(&key, set->tensors, set->count, sizeof key, compare_names) : NULL;
}

const char *without_wrappers(const char *const *wrappers, const char *name)
{
    for (const char *const *wrapper = wrappers; wrapper && *wrapper;) {
        bool is_there = starts_with(name, *wrapper);
        name += is_there ? strlen(*wrapper) : 0;
        wrapper = is_there ? wrappers : wrapper + 1;
    }
    return name;
}

static inline float read_element(ElementType type, const uint8_t *bytes, size_t size)
{
    union {
        uint16_t u16;
        int32_t i32;
        int64_t i64;
        float f32;
        double f64;
    } stored = {.i64 = 0};
    memcpy(&stored, bytes, size);

    switch (type) {
    case ELEMENT_F32:
        return stored.f32;
    case ELEMENT_F16:
        return float_from_half(stored.u16);
    case ELEMENT_BF16:
        return float_from_bits((uint32_t)stored.u16 << 16);
    case ELEMENT_F64:
        return (float)stored.f64;
    case ELEMENT_I64:
        return (float)stored.i64;
    default:
        return (float)stored.i32;
    }
}

static void read_dense_bf16(const uint8_t *bytes, size_t count, float *restrict values)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t high;
        memcpy(&high, bytes + i * sizeof high, sizeof high);
        values[i] = float_from_bits((uint32_t)high << 16);
    }
}

static void read_dense_f16(const uint8_t *bytes, size_t count, float *restrict values)
{
    for (size_t i = 0; i < count; i++) {
        uint16_t half;
        memcpy(&half, bytes + i * sizeof half, sizeof half);
        values[i] = float_from_half(half);
    }
}

static void read_quantised(const Matrix *matrix, size_t row, float *values)
{
    for (size_t first = 0; first < matrix->columns; first += GROUP) {
        CodedGroup group;
        float whole[GROUP];
        matrix_read_group(matrix, row, first / GROUP, &group);
        coded_group_values(matrix->type, &group, whole);
        memcpy(values + first, whole, smaller(GROUP, matrix->columns - first) * sizeof(float));
    }
}

Matrix matrix_dense(ElementType type, const void *data, size_t rows, size_t columns)
{
    return (Matrix){type, data, rows, columns, .row_step = columns, .column_step = 1};
}

Matrix tensor_matrix(const Tensor *tensor)
{
    if (tensor->rows)
        return *tensor->rows;

    size_t rows = tensor->shape.rank > 1 ? tensor->shape.sides[0] : 1;
    Matrix matrix = matrix_dense(tensor->type, tensor->data, rows,
                                 rows > 0 ? shape_elements(tensor->shape) / rows : 0);
    matrix.update = tensor->update;
    return matrix;
}

Matrix matrix_transposed(Matrix matrix)
{
    Matrix turned = matrix;
    turned.rows = matrix.columns;
    turned.columns = matrix.rows;
    turned.row_step = matrix.column_step;
    turned.column_step = matrix.row_step;
    return turned;
}

const uint8_t *matrix_row(const Matrix *matrix, size_t row)
{
    size_t skipped = row * matrix->row_step;
    return (const uint8_t *)matrix->data + (matrix->blocks ? skipped * matrix->blocks->bits / 8
                                                           : element_bytes(matrix->type, skipped));
}

static void read_stored(const Matrix *matrix, size_t row, Span columns, float *values)
{
    ElementType type = matrix->type;
    size_t size = element_bytes(type, 1);
    const uint8_t *bytes = matrix_row(matrix, row) + columns.first * matrix->column_step * size;

    /* Nearly every weight takes one of the dense paths, and they decide the load time. */
    if (matrix->column_step == 1 && type == ELEMENT_F32)
        memcpy(values, bytes, columns.count * size);
    else if (matrix->column_step == 1 && type == ELEMENT_BF16)
        read_dense_bf16(bytes, columns.count, values);
    else if (matrix->column_step == 1 && type == ELEMENT_F16)
        read_dense_f16(bytes, columns.count, values);
    else
        for (size_t i = 0; i < columns.count; i++)
            values[i] = read_element(type, bytes + i * matrix->column_step * size, size);
}

/* The row and the columns are the tensor's own. */
static void update_run(const Update *update, size_t row, Span columns, float *restrict values)
{
    float sums[UPDATE_RUN];
    float terms[UPDATE_RUN];
    memset(sums, 0, columns.count * sizeof(float));
    for (size_t inner = 0; inner < update->right.rows; inner++) {
        float share;
        read_stored(&update->left, row, (Span){inner, 1}, &share);
        read_stored(&update->right, inner, columns, terms);
        for (size_t i = 0; i < columns.count; i++)
            sums[i] += share * terms[i];
    }

    float factor = update->row_factors ? update->row_factors[row] : 1;
    for (size_t i = 0; i < columns.count; i++)
        values[i] = factor * (values[i] + update->scale * sums[i]);
}

static void update_part(const Matrix *matrix, size_t row, Span columns, float *values)
{
    const Update *update = matrix->update;
    size_t width = update->right.columns;
    size_t start = (size_t)(matrix_row(matrix, row) - (const uint8_t *)update->origin) /
                   element_bytes(matrix->type, 1);
    size_t longest = matrix->column_step == 1 ? UPDATE_RUN : 1;

    for (size_t done = 0, count; done < columns.count; done += count) {
        size_t place = start + (columns.first + done) * matrix->column_step;
        count = smaller(smaller(longest, columns.count - done), width - place % width);
        update_run(update, place / width, (Span){place % width, count}, values + done);
    }
}

void matrix_read_part(const Matrix *matrix, size_t row, Span columns, float *values)
{
    if (matrix->type == ELEMENT_TERNARY)
        read_ternary_tiles(matrix, row, columns, values);
    else
        read_stored(matrix, row, columns, values);
    if (matrix->update)
        update_part(matrix, row, columns, values);
}

void matrix_read_row(const Matrix *matrix, size_t row, float *values)
{
    if (element_is_quantised(matrix->type))
        read_quantised(matrix, row, values);
    else
        matrix_read_part(matrix, row, (Span){0, matrix->columns}, values);
}

void tensor_read(const Tensor *tensor, float *values)
{
    Matrix flat = matrix_dense(tensor->type, tensor->data, 1, shape_elements(tensor->shape));
    flat.update = tensor->update;
    const Matrix *matrix = tensor->rows ? tensor->rows : &flat;
    for (size_t row = 0; row < matrix->rows; row++)
        matrix_read_row(matrix, row, values + row * matrix->columns);
}

void arrange_by_tap(const float *filter, size_t channels, size_t taps, float *arranged)
{
    for (size_t tap = 0; tap < taps; tap++)
        for (size_t channel = 0; channel < channels; channel++)
            arranged[tap * channels + channel] = filter[channel * taps + tap];
}
