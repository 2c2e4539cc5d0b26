/* Looks at how a constant's values are distributed. */
#include "base/coding.h"
#include "graph/passes.h"

/* A group's largest square is about 2.8 times its mean one if the values are uniform, and 5.7
 * times if they are normal. */
#define FLAT_CREST 4.0

static bool is_flat(const Matrix *matrix)
{
    const size_t sampled_rows = 8;
    double peaks = 0;
    double squares = 0;

    for (size_t row = 0; row < smaller(sampled_rows, matrix->rows); row++) {
        for (size_t first = 0; first < matrix->columns; first += GROUP) {
            float values[GROUP];
            size_t count = smaller(GROUP, matrix->columns - first);
            matrix_read_part(matrix, row, (Span){first, count}, values);

            /* A NaN in a row that no result depends on should not change the others. */
            double peak = largest_magnitude(values, count);
            if (!isfinite(peak))
                continue;

            peaks += peak * peak * (double)count;
            for (size_t i = 0; i < count; i++)
                squares += (double)values[i] * values[i];
        }
    }
    return peaks < FLAT_CREST * squares;
}

void mark_flat_constants(Graph *graph)
{
    for (Node *node = graph->nodes + 1; node < graph->nodes + graph->node_count; node++)
        node->is_flat = node->is_live && node->op == OP_CONSTANT &&
                        !element_is_quantised(node->matrix.type) && is_flat(&node->matrix);
}
