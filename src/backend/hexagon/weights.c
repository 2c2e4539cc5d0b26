/* Chooses the form of each weight and table, and packs it, once, at load. */
#include "backend/hexagon/weights.h"

#include "base/ternary.h"

bool npu_runs_in_i8(NpuPrecision precision, const Graph *graph, const Node *node)
{
    return (node->op == OP_LINEAR && precision.is_i8 && !node->is_ternary &&
            !keeps_words(graph, node)) ||
           keeps_bytes(graph, node, precision.byte_stages);
}

WeightForm weight_form(NpuPrecision precision, const Graph *graph, const Node *node)
{
    if (node->is_ternary)
        return (WeightForm){.kind = WEIGHT_TERNARY};

    const Matrix *stored = stored_weight(graph, node);
    bool is_i8 = npu_runs_in_i8(precision, graph, node);
    if (node->op == OP_LINEAR && (is_i8 || element_is_quantised(stored->type)) &&
        has_byte_form(stored)) {
        WeightForm form = byte_form(stored->type);

        /* An output head has few rows, and its second pass lowers a decoder's KL by a third. */
        form.is_precise = !is_i8 || node->is_sensitive || node->is_result;
        return form;
    }

    bool is_precise =
        node->op == OP_LINEAR ? keeps_words(graph, node) : is_early_convolution(graph, node);
    return (WeightForm){.kind = WEIGHT_WORDS, .is_precise = is_precise};
}

Sweep sweep_over(const Graph *graph, const Node *node, Grid grid)
{
    Window window = node->op == OP_LINEAR ? (Window){1, 1, 0, 1} : node->window;
    if (node->op == OP_LINEAR)
        grid = sequence(grid_rows(grid));
    if (node->is_line)
        grid = (Grid){1, grid_rows(grid)};
    return (Sweep){narrowed(grid.height),
                   narrowed(grid.width),
                   narrowed(input_node(graph, node, 0)->channels),
                   narrowed(window.size),
                   narrowed(window.stride),
                   narrowed(window.padding),
                   narrowed(window.dilation),
                   node->is_line};
}

static NpuWeight weight_of(NpuPrecision precision, const Graph *graph, const Node *node)
{
    NpuWeight weight = {.stored = stored_weight(graph, node),
                        .sweep = sweep_over(graph, node, sequence(0)),
                        .form = weight_form(precision, graph, node)};
    weight.layout = weight_layout(&weight.sweep, &weight.form);
    return weight;
}

size_t npu_packed_size(NpuPrecision precision, const Graph *graph, const Node *node)
{
    if (has_weight(node)) {
        NpuWeight weight = weight_of(precision, graph, node);
        return weight_bytes(&weight.layout, narrowed(node->channels));
    }
    if (!reads_table(graph, node))
        return 0;

    const Matrix *table = &input_node(graph, node, 0)->matrix;
    size_t row_bytes = table_row_bytes(table_kind(table), narrowed(table->columns));
    return round_up(size_product(table->rows, row_bytes), VECTOR_BYTES);
}

bool npu_packs_alike(NpuPrecision precision, const Graph *graph, const Node *a, const Node *b)
{
    if (a->op != b->op || !has_weight(a))
        return a->op == b->op;

    NpuWeight first = weight_of(precision, graph, a);
    NpuWeight second = weight_of(precision, graph, b);
    return first.form.kind == second.form.kind &&
           sweep_taps(&first.sweep) == sweep_taps(&second.sweep) &&
           first.layout.panel_vectors == second.layout.panel_vectors;
}

typedef struct {
    bool is_table;
    NpuWeight weight; /* of a table, only `stored` */
    uint8_t *packed;
    float *space;
    size_t space_size; /* for each worker */
    bool *has_failed;  /* for each worker */
} Packing;

static void pack_task(const void *context, size_t panel, size_t worker)
{
    const Packing *p = context;
    const Matrix *stored = p->weight.stored;
    float *space = p->space + worker * p->space_size;
    size_t row_bytes = table_row_bytes(table_kind(stored), narrowed(stored->columns));
    uint8_t *panel_start = p->packed + panel * p->weight.layout.panel_vectors * VECTOR_BYTES;

    for (size_t row = panel * PANEL_COLUMNS;
         row < smaller((panel + 1) * PANEL_COLUMNS, stored->rows); row++) {
        if (p->is_table)
            p->has_failed[worker] |=
                !pack_table_row(stored, row, p->packed + row * row_bytes, space);
        else if (p->weight.form.kind == WEIGHT_WORDS)
            p->has_failed[worker] |= !pack_word_column(&p->weight, row, panel_start, space);
        else if (p->weight.form.kind == WEIGHT_TERNARY)
            p->has_failed[worker] |= !pack_ternary_column(&p->weight, row, panel_start);
        else
            p->has_failed[worker] |= !pack_byte_column(&p->weight, row, panel_start, space);
    }
}

bool npu_pack(NpuPrecision precision, Pool *pool, const Graph *graph, const Node *node,
              uint8_t *packed)
{
    Packing packing = {.is_table = !has_weight(node), .packed = packed};
    if (packing.is_table)
        packing.weight.stored = &input_node(graph, node, 0)->matrix;
    else
        packing.weight = weight_of(precision, graph, node);

    Region region = {0};
    const Matrix *stored = packing.weight.stored;
    if (node->is_ternary)
        packing.weight.step = ternary_step(stored, node->ternary_step, pool, graph->error);

    size_t threads = pool_threads(pool);
    packing.space_size = round_up(2 * stored->columns, CACHE_LINE);
    packing.space =
        region_allocate(&region, threads * packing.space_size, sizeof(float), graph->error);
    packing.has_failed = region_allocate(&region, threads, sizeof(bool), graph->error);
    bool has_room = packing.space && packing.has_failed;
    if (has_room)
        pool_run(pool, divide_up(stored->rows, PANEL_COLUMNS), pack_task, &packing);

    for (size_t worker = 0; has_room && worker < threads; worker++)
        if (packing.has_failed[worker])
            error_set(
                graph->error, SINEW_NOT_FINITE,
                "a weight of %zu x %zu in the stage \"%s\" is not finite: it holds NaN or infinity",
                stored->rows, stored->columns, graph->stages[node->stage.index]);
    region_free(&region);
    return !failed(graph->error);
}
