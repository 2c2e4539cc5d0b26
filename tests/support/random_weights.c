/* The constants of a random graph. */
#include "support/random_drawing.h"

#include "base/blocks.h"
#include "base/ternary.h"
#include "support/block_cases.h"
#include "support/dsp_cases.h"

static void *allocate_bytes(RandomGraph *g, size_t size)
{
    void *bytes = graph_floats(g->bench.graph, divide_up(size, sizeof(float)), 1);
    require(bytes, "%s", g->bench.error.message);
    return bytes;
}

static void note_numbers(RandomGraph *g, const Matrix *dense)
{
    if (g->numbers_count < MOST_NUMBERS)
        g->numbers[g->numbers_count++] =
            (Numbers){dense->type, dense->data, dense->rows * dense->columns};
}

static Matrix float_matrix(RandomGraph *g, ElementType type, Shape shape, float centre, float size)
{
    size_t count = shape_elements(shape);
    void *bytes = allocate_bytes(g, element_bytes(type, count));
    for (size_t i = 0; i < count; i++)
        store_float(type, bytes, i, centre + size * trial_uniform(&g->bench.trial));

    Matrix matrix = matrix_dense(type, bytes, shape.sides[0], shape.sides[1]);
    note_numbers(g, &matrix);
    return matrix;
}

float *random_floats(RandomGraph *g, size_t count, float centre, float size)
{
    return (float *)float_matrix(g, ELEMENT_F32, SHAPE(1, count), centre, size).data;
}

static ElementType draw_float_type(RandomGraph *g)
{
    return (ElementType)draw_from(g, ELEMENT_F32, ELEMENT_F64);
}

Value random_constant(RandomGraph *g, size_t rows, size_t channels, float centre, float size)
{
    ElementType type = draw_float_type(g);
    return constant(g->bench.graph, float_matrix(g, type, SHAPE(rows, channels), centre, size));
}

/* As an adapter leaves it. */
static Value updated_constant(RandomGraph *g, size_t rows, size_t columns, float size)
{
    Matrix matrix = float_matrix(g, ELEMENT_BF16, SHAPE(rows, columns), 0, size);
    size_t rank = draw_from(g, 1, 4);
    Update *update = allocate_bytes(g, sizeof *update);
    *update = (Update){.origin = matrix.data, .scale = size / 2};
    update->left = float_matrix(g, ELEMENT_F32, SHAPE(rows, rank), 0, 1);
    update->right = float_matrix(g, ELEMENT_F16, SHAPE(rank, columns), 0, 1);
    update->row_factors = one_in(g, 2) ? random_floats(g, rows, 1, 0.25f) : NULL;
    matrix.update = update;
    return constant(g->bench.graph, matrix);
}

static Value float_weight(RandomGraph *g, size_t rows, size_t columns, float size)
{
    Graph *graph = g->bench.graph;
    switch (draw_below(g, 8)) {
    case 0:
        return transposed(graph, random_constant(g, columns, rows, 0, size));
    case 1:
        return slice_channels(graph, random_constant(g, rows, columns + 5, 0, size),
                              (Span){3, columns});
    case 2:
        return every_nth_row(graph, random_constant(g, 2 * rows, columns, 0, size), 1, 2);
    case 3:
        return updated_constant(g, rows, columns, size);
    default:
        return random_constant(g, rows, columns, 0, size);
    }
}

/* Or NO_VALUE, if the width does not suit the type that is drawn. */
static Value quantised_weight(RandomGraph *g, size_t rows, size_t columns)
{
    static const ElementType narrow[] = {ELEMENT_Q4_0, ELEMENT_Q4_1, ELEMENT_Q5_0,
                                         ELEMENT_Q5_1, ELEMENT_Q8_0, ELEMENT_IQ4_NL};
    Graph *graph = g->bench.graph;
    size_t skipped = draw_below(g, 2);
    Value whole = NO_VALUE;
    if (columns % GROUP == 0) {
        ElementType type = columns % BLOCK == 0
                               ? (ElementType)draw_from(g, ELEMENT_Q4_K, ELEMENT_Q6_K)
                               : narrow[draw_below(g, COUNT_OF(narrow))];
        whole = stored_constant(&g->bench, type, skipped + rows, columns);
        note_numbers(g, &graph->nodes[whole.id].matrix);
    } else if (columns >= HALF_GROUP && columns <= BLOCK_DEPTH) {
        Matrix matrix = seeded_blocks(&g->bench, draw_below(g, BLOCK_CASES), skipped + rows);
        matrix.columns = columns;
        note_numbers(g, &matrix.blocks->scales);
        whole = constant(graph, matrix);
    }
    return whole.id ? slice_rows(graph, whole, (Span){skipped, rows}) : NO_VALUE;
}

/* Random codes have any size, and may share an offset that an input's mean would meet. */
static Value gains_of(RandomGraph *g, Value weight)
{
    Matrix matrix = g->bench.graph->nodes[weight.id].matrix;
    float *gains = allocate_bytes(g, matrix.rows * sizeof(float));
    float *values = allocate_bytes(g, matrix.columns * sizeof(float));
    for (size_t row = 0; row < matrix.rows; row++) {
        float sum = 0;
        float squares = 0;
        matrix_read_row(&matrix, row, values);
        for (size_t i = 0; i < matrix.columns; i++) {
            sum += values[i];
            squares += values[i] * values[i];
        }
        gains[row] = 1 / (sqrtf(squares) + fabsf(sum) / 2);
    }
    return constant_floats(g->bench.graph, gains, 1, matrix.rows);
}

Weight random_weight(RandomGraph *g, size_t rows, size_t columns)
{
    Value quantised = draw_below(g, 5) < 3 ? quantised_weight(g, rows, columns) : NO_VALUE;
    if (quantised.id)
        return (Weight){quantised, gains_of(g, quantised), rows};

    /* Products of two have peaks, so i8 mixes those, and leaves the flat ones alone. */
    float size = sqrtf(3 / (float)columns);
    Value weight = float_weight(g, rows, columns, size);
    if (one_in(g, 4))
        weight = multiply(g->bench.graph, weight, random_constant(g, rows, columns, 0, 1.7f));
    return (Weight){weight, NO_VALUE, rows};
}

Value random_table(RandomGraph *g, size_t rows, size_t columns)
{
    Value quantised = one_in(g, 2) ? quantised_weight(g, rows, columns) : NO_VALUE;
    return quantised.id ? quantised : float_weight(g, rows, columns, 1);
}

static Value ternary_tiles(RandomGraph *g, size_t rows, size_t columns)
{
    size_t step = round_up(columns, TERNARY_TILE_COLUMNS);
    size_t count = divide_up(rows, TERNARY_TILE_ROWS) * step;
    uint32_t *words = allocate_bytes(g, count * sizeof *words);
    for (size_t i = 0; i < count * TERNARY_RUN; i++)
        words[i / TERNARY_RUN] |= (uint32_t)draw_from(g, 1, 3) << i % TERNARY_RUN * 2;

    Matrix matrix = matrix_dense(ELEMENT_TERNARY, words, rows, columns);
    matrix.row_step = step;
    return constant(g->bench.graph, matrix);
}

Weight random_ternary_weight(RandomGraph *g, size_t rows, size_t columns, float *step)
{
    *step = 1 / sqrtf((float)columns);
    Value weight = one_in(g, 3) ? ternary_tiles(g, rows, columns) : NO_VALUE;
    if (!weight.id && one_in(g, 3))
        weight = quantised_weight(g, rows, columns);
    if (!weight.id) {
        weight = float_weight(g, rows, columns, 2 * *step);
        *step = one_in(g, 2) ? 0 : *step;
    }
    return (Weight){weight, NO_VALUE, rows};
}
