/* The builder's constants, and its views of the stored ones. */
#include "graph/node.h"

Value constant(Graph *graph, Matrix values)
{
    return graph_add(graph,
                     (Node){.op = OP_CONSTANT, .channels = values.columns, .matrix = values});
}

Value constant_floats(Graph *graph, const float *values, size_t rows, size_t channels)
{
    return constant(graph, matrix_dense(ELEMENT_F32, values, rows, channels));
}

float *graph_floats(Graph *graph, size_t rows, size_t channels)
{
    if (failed(graph->error))
        return NULL;
    return region_allocate(&graph->region, size_product(rows, channels), sizeof(float),
                           graph->error);
}

Value constant_filled(Graph *graph, size_t rows, size_t channels, float value)
{
    float *stored = graph_floats(graph, 1, 1);
    if (stored)
        *stored = value;

    /* With steps of zero, the one value is every element. */
    return constant(graph, (Matrix){ELEMENT_F32, stored, rows, channels, .row_step = 0});
}

Matrix stored_matrix(Graph *graph, Value stored)
{
    const Node *node = &graph->nodes[stored.id];
    graph_require(graph, node->op == OP_CONSTANT, "only a stored constant has views");
    return node->matrix;
}

Value slice_rows(Graph *graph, Value stored, Span rows)
{
    Matrix view = stored_matrix(graph, stored);
    if (!graph_require(graph, rows.first + rows.count <= view.rows, "a slice passes the end"))
        return NO_VALUE;

    view.data = matrix_row(&view, rows.first);
    view.rows = rows.count;
    return constant(graph, view);
}

Value slice_channels(Graph *graph, Value stored, Span channels)
{
    return transposed(graph, slice_rows(graph, transposed(graph, stored), channels));
}

Value transposed(Graph *graph, Value stored)
{
    Matrix m = stored_matrix(graph, stored);
    graph_require(graph, !element_is_quantised(m.type) && m.type != ELEMENT_TERNARY,
                  "a quantised weight has only whole rows");
    return constant(graph, matrix_transposed(m));
}

Value every_nth_row(Graph *graph, Value stored, size_t first, size_t step)
{
    size_t rows = stored_matrix(graph, stored).rows;
    if (!graph_require(graph, first < rows, "a slice passes the end"))
        return NO_VALUE;

    Matrix view = stored_matrix(graph, slice_rows(graph, stored, (Span){first, rows - first}));
    view.rows = divide_up(view.rows, step);
    view.row_step *= step;
    return constant(graph, view);
}
