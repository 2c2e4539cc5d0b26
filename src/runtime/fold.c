#include "runtime/fold.h"

/* Gives the node's constant inputs their buffers. Copies are aligned, dense and out of the file. */
static bool load_inputs(Program *program, const Node *node)
{
    Graph *graph = program->graph;
    for (size_t i = 0; i < MAX_INPUTS; i++) {
        const Node *input = &graph->nodes[node->inputs[i].id];
        Buffer *buffer = &program->constants[node->inputs[i].id];
        if (node->inputs[i].id == 0 || !input->is_constant)
            continue;

        buffer->grid = sequence(input->matrix.rows);
        if (buffer->values || reads_in_place(graph, node, i))
            continue;

        buffer->values = graph_floats(graph, input->matrix.rows, input->channels);
        if (!buffer->values)
            return false;
        for (size_t row = 0; row < input->matrix.rows; row++)
            matrix_read_row(&input->matrix, row, buffer->values + row * input->channels);
    }
    return true;
}

static bool evaluate(Program *program, Pool *pool, Value value, Region *temporary)
{
    Graph *graph = program->graph;
    const Node *node = &graph->nodes[value.id];
    Cpu exact = {program->cpu.kernels, .arithmetic = IN_F32};

    if (has_weight(node)) {
        size_t size = cpu_packed_size(&exact, graph, node);
        program->packed[value.id] = region_allocate(temporary, size, 1, graph->error);
        if (!program->packed[value.id] ||
            !cpu_pack(&exact, pool, graph, node, program->packed[value.id]))
            return false;
    }

    Call call = {&exact, graph, &value, 1, program->constants, program->packed};
    Workspace workspace = {.pool = pool, .size = cpu_scratch_size(&call)};
    workspace.scratch =
        region_allocate(temporary, scratch_bytes(workspace.size, pool), 1, graph->error);
    if (!workspace.scratch)
        return false;

    cpu_run(&call, &workspace);
    return true;
}

static bool fold_node(Program *program, Pool *pool, Value value)
{
    Graph *graph = program->graph;
    Node *node = &graph->nodes[value.id];
    Buffer *buffer = &program->constants[value.id];

    buffer->grid = node_grid(graph, node, program->constants);
    size_t rows = grid_rows(buffer->grid);
    buffer->values = graph_floats(graph, rows, node->channels);
    if (!buffer->values || !node_check_rows(graph, value, program->constants, graph->error) ||
        !node_check_indices(graph, node, program->constants, graph->error))
        return false;

    Region temporary = {0};
    bool evaluated = evaluate(program, pool, value, &temporary);
    region_free(&temporary);
    program->packed[value.id] = NULL;

    *node = (Node){.op = OP_CONSTANT,
                   .channels = node->channels,
                   .matrix = matrix_dense(ELEMENT_F32, buffer->values, rows, node->channels),
                   .is_constant = true};
    return evaluated;
}

bool fold_constants(Program *program, Pool *pool)
{
    Graph *graph = program->graph;
    for (uint32_t id = 1; id < graph->node_count; id++) {
        const Node *node = &graph->nodes[id];
        if (!node->is_live || node->op == OP_CONSTANT)
            continue;
        if (!load_inputs(program, node))
            return false;
        if (node->is_constant && !fold_node(program, pool, (Value){id}))
            return false;
    }

    mark_live_nodes(graph);
    return true;
}
