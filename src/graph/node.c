/* What each operation needs and gives at run time. */
#include "graph/node.h"

const char *op_name(Op op)
{
    static const char *const names[] = {[OP_CONSTANT] = "constant",
                                        [OP_READ] = "read",
                                        [OP_APPEND] = "append",
                                        [OP_TAP] = "tap",
                                        [OP_LINEAR] = "linear",
                                        [OP_CONV] = "conv",
                                        [OP_POOL] = "pool",
                                        [OP_NORM] = "norm",
                                        [OP_GROUP_NORM] = "group norm",
                                        [OP_ROPE] = "rope",
                                        [OP_CACHE] = "cache",
                                        [OP_ATTENTION] = "attention",
                                        [OP_CAUSAL_CONV] = "causal conv",
                                        [OP_DELTA] = "delta",
                                        [OP_GATHER] = "gather",
                                        [OP_CONCATENATE] = "concatenate",
                                        [OP_RESHAPE] = "reshape",
                                        [OP_SLICE] = "slice",
                                        [OP_MAP] = "map"};
    return names[op];
}

bool keeps_bytes(const Graph *graph, const Node *node, uint32_t byte_stages)
{
    return node->op == OP_LINEAR && !node->is_ternary && (byte_stages >> node->stage.index & 1) &&
           element_is_quantised(stored_weight(graph, node)->type);
}

bool is_marked_delicate(const Graph *graph, const Node *node)
{
    return node->is_delicate || graph->is_delicate[node->stage.index];
}

bool is_delicate(const Graph *graph, const Node *node)
{
    return is_marked_delicate(graph, node) &&
           !element_is_quantised(stored_weight(graph, node)->type);
}

bool keeps_words(const Graph *graph, const Node *node)
{
    const size_t most_side = 64;
    const size_t least_ratio = 8;
    const Matrix *weight = stored_weight(graph, node);
    size_t side = smaller(weight->rows, weight->columns);
    return is_delicate(graph, node) ||
           (!element_is_quantised(weight->type) && side <= most_side &&
            larger(weight->rows, weight->columns) >= least_ratio * side);
}

bool is_early_convolution(const Graph *graph, const Node *node)
{
    const size_t least_depth = 256;
    const size_t least_channels = 16;
    return node->op == OP_CONV && (stored_weight(graph, node)->columns < least_depth ||
                                   channels_of(graph, node->inputs[0]) < least_channels);
}

bool reads_in_place(const Graph *graph, const Node *node, size_t input)
{
    if (node->op == OP_GATHER)
        return input == 0 && graph->nodes[node->inputs[0].id].is_constant;
    return input == 1 && has_weight(node);
}

static size_t window_side(Window window, size_t input)
{
    size_t reach = window.dilation * (window.size - 1) + 1;
    size_t padded = input + 2 * window.padding;
    return padded < reach ? 0 : (padded - reach) / window.stride + 1;
}

Grid window_grid(Window window, Grid input)
{
    return (Grid){window_side(window, input.height), window_side(window, input.width)};
}

Grid node_grid(const Graph *graph, const Node *node, const Buffer *buffers)
{
    Grid first = buffers[node->inputs[0].id].grid;
    Grid second = buffers[node->inputs[1].id].grid;

    switch (node->op) {
    case OP_CONSTANT:
        return sequence(node->matrix.rows);
    case OP_CONV:
    case OP_POOL:
        return node->is_line ? sequence(window_side(node->window, grid_rows(first)))
                             : window_grid(node->window, first);
    case OP_RESHAPE:
        return sequence(size_product(grid_rows(first), channels_of(graph, node->inputs[0])) /
                        node->channels);
    case OP_GATHER:
        return second;
    case OP_CONCATENATE:
        return sequence(size_sum(grid_rows(first), grid_rows(second)));
    default:
        return first;
    }
}

static size_t input_rows(const Node *node, size_t input, const Buffer *buffers)
{
    return grid_rows(buffers[node->inputs[input].id].grid);
}

static bool rows_agree(const Graph *graph, const Node *node, size_t rows, const Buffer *buffers)
{
    for (size_t i = OWN_INPUTS; i < MAX_INPUTS; i++) {
        Value operand = node->inputs[i];
        size_t expected = is_broadcast(&graph->nodes[operand.id]) ? 1 : rows;
        if (operand.id && input_rows(node, i, buffers) != expected)
            return false;
    }

    if (node->op == OP_RESHAPE)
        return input_rows(node, 0, buffers) * channels_of(graph, node->inputs[0]) ==
               rows * node->channels;
    if (node->op == OP_CACHE)
        return input_rows(node, 0, buffers) == input_rows(node, 1, buffers);
    if (node->op == OP_ROPE)
        return input_rows(node, 1, buffers) == rows;
    if (node->op == OP_DELTA)
        return input_rows(node, 1, buffers) == rows && input_rows(node, 2, buffers) == rows;
    if (node->op == OP_ATTENTION)
        return input_rows(node, 1, buffers) > 0 &&
               input_rows(node, 1, buffers) == input_rows(node, 2, buffers) &&
               (node->inputs[3].id == 0 || input_rows(node, 3, buffers) == rows);
    return true;
}

bool node_check_indices(const Graph *graph, const Node *node, const Buffer *buffers, Error *error)
{
    if (node->op != OP_GATHER)
        return true;

    const float *indices = buffers[node->inputs[1].id].values;
    size_t count = input_rows(node, 1, buffers) * channels_of(graph, node->inputs[1]);
    size_t table_rows = input_rows(node, 0, buffers);

    for (size_t i = 0; i < count; i++)
        if (!(indices[i] >= 0 && (double)indices[i] < (double)table_rows))
            return fail(error, SINEW_BAD_INPUT, "id %.0f is outside the model's table of %zu rows",
                        (double)indices[i], table_rows);
    return true;
}

bool node_check_rows(const Graph *graph, Value value, const Buffer *buffers, Error *error)
{
    const Node *node = &graph->nodes[value.id];
    if (!rows_agree(graph, node, grid_rows(buffers[value.id].grid), buffers))
        return fail(error, SINEW_BAD_INPUT, "the inputs of a %s operation differ in their rows",
                    op_name(node->op));
    return true;
}
