/* Packs the weights of projections and convolutions, once, at load. */
#include "backend/cpu/weights.h"

#include "backend/cpu/ternary.h"

static Arithmetic projection_arithmetic(const Cpu *cpu, const Graph *graph, const Node *node)
{
    if (node->is_ternary)
        return IN_TERNARY;
    if (cpu->arithmetic == IN_I8 && keeps_words(graph, node))
        return IN_I16;
    if (cpu->arithmetic == IN_I16 && is_delicate(graph, node))
        return IN_F32;
    return keeps_bytes(graph, node, cpu->byte_stages) ? IN_I8 : cpu->arithmetic;
}

Arithmetic cpu_weight_arithmetic(const Cpu *cpu, const Graph *graph, const Node *node)
{
    if (node->op == OP_LINEAR)
        return projection_arithmetic(cpu, graph, node);
    return cpu->arithmetic == IN_F32 || is_early_convolution(graph, node) ? IN_F32 : IN_I16;
}

static bool has_integer_weight(const Cpu *cpu, const Graph *graph, const Node *node)
{
    return cpu_weight_arithmetic(cpu, graph, node) != IN_F32;
}

bool has_records(const Cpu *cpu, const Graph *graph, const Node *node)
{
    return node->op == OP_LINEAR && !node->is_ternary &&
           (projection_arithmetic(cpu, graph, node) == IN_I8 ||
            element_is_quantised(stored_weight(graph, node)->type));
}

Records weight_records(const Graph *graph, const Node *node, uint8_t *packed)
{
    return records_of(&graph->nodes[node->inputs[1].id], packed);
}

/* Convolutions could differ in their layout. A quantised weight has one for every arithmetic. */
bool cpu_packs_alike(const Cpu *cpu, const Graph *graph, const Node *a, const Node *b)
{
    return a->op == OP_LINEAR && b->op == OP_LINEAR &&
           (element_is_quantised(stored_weight(graph, a)->type) ||
            projection_arithmetic(cpu, graph, a) == projection_arithmetic(cpu, graph, b));
}

static size_t weight_points(const Graph *graph, const Node *node)
{
    return uses_winograd(graph, node) ? PATCH_POINTS : 1;
}

static size_t weight_depth(const Graph *graph, const Node *node)
{
    return channels_of(graph, node->inputs[uses_winograd(graph, node) ? 0 : 1]);
}

size_t cpu_packed_size(const Cpu *cpu, const Graph *graph, const Node *node)
{
    if (node->is_ternary)
        return ternary_packed_size(stored_weight(graph, node));
    if (has_records(cpu, graph, node)) {
        Records records = weight_records(graph, node, NULL);
        return size_product(records.count, records.stride);
    }

    Carver measure = {0};
    carve_panels(&measure, has_integer_weight(cpu, graph, node), node->channels,
                 weight_depth(graph, node));
    return measure.used * weight_points(graph, node);
}

Panels weight_panels(const Cpu *cpu, const Graph *graph, const Node *node, uint8_t *packed,
                     size_t point)
{
    size_t offset = point ? point * (cpu_packed_size(cpu, graph, node) / PATCH_POINTS) : 0;
    Carver carver = {packed + offset, 0};
    return carve_panels(&carver, has_integer_weight(cpu, graph, node), node->channels,
                        weight_depth(graph, node));
}

typedef struct {
    const Cpu *cpu;
    const Graph *graph;
    const Node *node;
    const Matrix *weight;
    size_t points, depth;
    uint8_t *packed;
    uint8_t *scratch;
    size_t scratch_size; /* for each worker */
} Packing;

typedef struct {
    float *stored;   /* one row as the checkpoint has it */
    float *arranged; /* [PANEL][point][depth] */
    int16_t *codes;
    RoundingSpace *rounding;
} PackingScratch;

static PackingScratch carve_scratch(Carver *carver, const Packing *packing)
{
    PackingScratch scratch;
    scratch.stored = carve(carver, packing->weight->columns, sizeof(float));
    scratch.arranged = carve(carver, PANEL * packing->points * packing->depth, sizeof(float));
    scratch.codes = carve_packing_space(carver, packing->depth);
    scratch.rounding = carve(carver, 1, sizeof(RoundingSpace));
    return scratch;
}

static void spread_taps(const double *taps, double *points, size_t step)
{
    points[0] = taps[0];
    points[step] = (taps[0] + taps[step] + taps[2 * step]) / 2;
    points[2 * step] = (taps[0] - taps[step] + taps[2 * step]) / 2;
    points[3 * step] = taps[2 * step];
}

/* Winograd's transform of each 3 x 3 filter, in double so that it rounds once. */
static void arrange_by_point(const float *filter, size_t channels, float *arranged)
{
    for (size_t channel = 0; channel < channels; channel++) {
        double taps[9];
        double tall[12];
        double points[PATCH_POINTS];
        for (size_t i = 0; i < COUNT_OF(taps); i++)
            taps[i] = filter[channel * COUNT_OF(taps) + i];

        for (size_t x = 0; x < 3; x++)
            spread_taps(taps + x, tall + x, 3);
        for (size_t y = 0; y < 4; y++)
            spread_taps(tall + 3 * y, points + 4 * y, 1);

        for (size_t point = 0; point < PATCH_POINTS; point++)
            arranged[point * channels + channel] = (float)points[point];
    }
}

static void read_filter(const Packing *packing, size_t row, float *stored, float *arranged)
{
    const Node *node = packing->node;
    matrix_read_row(packing->weight, row, node->op == OP_LINEAR ? arranged : stored);

    size_t channels = channels_of(packing->graph, node->inputs[0]);
    if (packing->points == PATCH_POINTS)
        arrange_by_point(stored, channels, arranged);
    else if (node->op == OP_CONV)
        arrange_by_tap(stored, channels, window_lines(node) * node->window.size, arranged);
}

static void pack_task(const void *context, size_t panel, size_t worker)
{
    const Packing *p = context;
    Carver carver = {p->scratch + worker * p->scratch_size, 0};
    PackingScratch scratch = carve_scratch(&carver, p);

    if (has_records(p->cpu, p->graph, p->node)) {
        Records records = weight_records(p->graph, p->node, p->packed);
        pack_records(&p->cpu->kernels, &records, p->weight, panel, scratch.rounding);
        return;
    }

    size_t stride = p->points * p->depth;
    size_t count = smaller(PANEL, p->weight->rows - panel * PANEL);
    for (size_t i = 0; i < count; i++)
        read_filter(p, panel * PANEL + i, scratch.stored, scratch.arranged + i * stride);

    for (size_t point = 0; point < p->points; point++) {
        Panels panels = weight_panels(p->cpu, p->graph, p->node, p->packed, point);
        Source rows = {scratch.arranged + point * p->depth, stride};
        pack_panel(&p->cpu->kernels, &panels, panel, rows, count, scratch.codes);
    }
}

bool cpu_pack(const Cpu *cpu, Pool *pool, const Graph *graph, const Node *node, uint8_t *packed)
{
    if (node->is_ternary)
        return pack_ternary(pool, graph, node, packed);

    Packing packing = {.cpu = cpu,
                       .graph = graph,
                       .node = node,
                       .weight = stored_weight(graph, node),
                       .points = weight_points(graph, node),
                       .depth = weight_depth(graph, node),
                       .packed = packed};
    Carver measure = {0};
    carve_scratch(&measure, &packing);
    packing.scratch_size = measure.used;

    Region region = {0};
    packing.scratch = region_allocate(&region, pool_threads(pool), measure.used, graph->error);
    if (!packing.scratch)
        return false;

    pool_run(pool, divide_up(node->channels, PANEL), pack_task, &packing);
    region_free(&region);
    return true;
}
