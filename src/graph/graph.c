/* The list of nodes, with its stages and slots. */
#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "graph/node.h"

Graph *graph_create(const TensorSet *tensors, Error *error)
{
    Graph *graph = allocate(1, sizeof *graph, error);
    if (!graph)
        return NULL;

    graph->error = error;
    graph->tensors = tensors;
    graph->tensor_is_claimed = region_allocate(&graph->region, tensors->count, sizeof(bool), error);
    graph->nodes = grow(NULL, &graph->node_capacity, 1, sizeof(Node), error);
    if (!graph->tensor_is_claimed || !graph->nodes) {
        graph_free(graph);
        return NULL;
    }

    graph->nodes[graph->node_count++] = (Node){.is_constant = true};
    return graph;
}

void graph_free(Graph *graph)
{
    if (!graph)
        return;

    region_free(&graph->region);
    free(graph->nodes);
    free(graph->known);
    free(graph);
}

size_t channels_of(const Graph *graph, Value value)
{
    return graph->nodes[value.id].channels;
}

bool graph_require(Graph *graph, bool holds, const char *rule)
{
    if (!holds)
        error_set(graph->error, SINEW_UNSUPPORTED, "cannot build this model: %s", rule);
    return !failed(graph->error);
}

/* Everything that decides a new node's result, free of padding. A new node has one step at most. */
typedef struct {
    uint64_t words[30];
} Identity;

/* A constant that is filled with one value is known by that value, and any other by its place. */
static uint64_t content_of(const Matrix *m)
{
    bool is_filled = m->data && m->row_step == 0 && m->column_step == 0;
    return is_filled ? bits_from_float(*(const float *)m->data) : (uintptr_t)m->data;
}

static Identity identity_of(const Node *node)
{
    const Value *in = node->inputs;
    const Matrix *m = &node->matrix;
    const Window *w = &node->window;
    return (Identity){{node->op,
                       node->stage.index,
                       node->channels,
                       in[0].id,
                       in[1].id,
                       in[2].id,
                       in[3].id,
                       in[OWN_INPUTS].id,
                       node->steps[0],
                       m->type,
                       content_of(m),
                       (uintptr_t)m->blocks,
                       m->rows,
                       m->row_step,
                       m->column_step,
                       w->size,
                       w->stride,
                       w->padding,
                       w->dilation,
                       node->is_line,
                       node->groups,
                       node->head_size,
                       bits_from_float(node->epsilon),
                       node->centred,
                       node->pairing,
                       node->first_channel,
                       node->is_delicate,
                       node->is_ternary,
                       bits_from_float(node->ternary_step),
                       node->step_count}};
}

/* The entry that holds an identical node, or else the empty one where it belongs. */
static uint32_t *find_entry(const Graph *graph, const Node *node)
{
    Identity identity = identity_of(node);
    uint64_t hash = 0;
    for (size_t i = 0; i < COUNT_OF(identity.words); i++)
        hash = (hash ^ identity.words[i]) * UINT64_C(0x9e3779b97f4a7c15);

    for (size_t place = (size_t)(hash >> 32);; place++) {
        uint32_t *entry = &graph->known[place % graph->known_capacity];
        Identity other = identity_of(&graph->nodes[*entry]);
        if (*entry == 0 || memcmp(identity.words, other.words, sizeof other.words) == 0)
            return entry;
    }
}

static bool is_pure(Op op)
{
    return op != OP_READ && op != OP_APPEND && op != OP_TAP && op != OP_CACHE &&
           op != OP_CAUSAL_CONV && op != OP_DELTA;
}

static bool make_room(Graph *graph)
{
    size_t needed = graph->node_count + 1;
    Node *nodes = grow(graph->nodes, &graph->node_capacity, needed, sizeof(Node), graph->error);
    if (!nodes)
        return false;
    graph->nodes = nodes;
    if (graph->known_capacity >= 2 * needed)
        return true;

    free(graph->known);
    graph->known_capacity = 4 * needed;
    graph->known = allocate(graph->known_capacity, sizeof *graph->known, graph->error);
    if (!graph->known)
        return false;

    for (uint32_t id = 1; id < graph->node_count; id++)
        if (is_pure(nodes[id].op))
            *find_entry(graph, &nodes[id]) = id;
    return true;
}

static bool gives_one_row(const Graph *graph, const Node *node)
{
    if (node->op == OP_LINEAR || node->op == OP_MAP || node->op == OP_GATHER)
        return graph->nodes[node->inputs[node->op == OP_GATHER ? 1 : 0].id].is_one_row;
    return node->is_one_row;
}

Value graph_add(Graph *graph, Node node)
{
    if (failed(graph->error) || !make_room(graph))
        return NO_VALUE;

    node.is_one_row = gives_one_row(graph, &node);
    node.is_constant = is_pure(node.op);
    for (size_t i = 0; i < MAX_INPUTS; i++) {
        const Node *input = &graph->nodes[node.inputs[i].id];
        node.is_constant &= input->is_constant;
        graph_require(graph,
                      input->op != OP_CACHE || (node.op == OP_ATTENTION && (i == 1 || i == 2)),
                      "only attention reads a cache");
        graph_require(graph, input->is_constant || input->stage.index + 1 == graph->stage_count,
                      "values pass between stages only through slots");
    }
    if (!graph_require(graph, node.is_constant || graph->stage_count > 0, "no stage has begun"))
        return NO_VALUE;
    node.stage.index = node.is_constant ? 0 : (uint32_t)graph->stage_count - 1;

    Value value = {(uint32_t)graph->node_count};
    if (is_pure(node.op)) {
        uint32_t *entry = find_entry(graph, &node);
        if (*entry)
            return (Value){*entry};
        *entry = value.id;
    }

    graph->nodes[graph->node_count++] = node;
    return value;
}

Stage stage_begin(Graph *graph, const char *name)
{
    if (!graph_require(graph, graph->stage_count < MAX_STAGES, "it has too many stages"))
        return (Stage){0};

    graph->stages[graph->stage_count] = name;
    return (Stage){(uint32_t)graph->stage_count++};
}

void mark_delicate(Graph *graph, Stage stage)
{
    graph->is_delicate[stage.index] = true;
}

void mark_seldom(Graph *graph, Stage stage)
{
    graph->is_seldom[stage.index] = true;
}

Slot slot_declare(Graph *graph, const char *name, size_t channels)
{
    if (!graph_require(graph, graph->slot_count < MAX_SLOTS, "it has too many slots"))
        return (Slot){0};

    graph->slots[graph->slot_count] = (SlotInfo){name, channels};
    return (Slot){(uint32_t)graph->slot_count++};
}

Value slot_read(Graph *graph, Slot slot)
{
    size_t channels = graph->slots[slot.index].channels;
    return graph_add(graph, (Node){.op = OP_READ, .channels = channels, .slot = slot});
}

Value slot_read_row(Graph *graph, Slot slot)
{
    size_t channels = graph->slots[slot.index].channels;
    return graph_add(graph,
                     (Node){.op = OP_READ, .channels = channels, .slot = slot, .is_one_row = true});
}

static void slot_write(Graph *graph, Slot slot, Value rows, bool replaces)
{
    size_t channels = graph->slots[slot.index].channels;
    graph_require(graph, channels_of(graph, rows) == channels, "rows must be as wide as the slot");
    graph->nodes[rows.id].is_result = true;
    graph_add(graph, (Node){.op = OP_APPEND,
                            .channels = channels,
                            .inputs = {rows},
                            .slot = slot,
                            .replaces = replaces});
}

void slot_append(Graph *graph, Slot slot, Value rows)
{
    slot_write(graph, slot, rows, false);
}

void slot_replace(Graph *graph, Slot slot, Value rows)
{
    slot_write(graph, slot, rows, true);
}

Value tap(Graph *graph, const char *name, Value value)
{
    graph_add(graph, (Node){.op = OP_TAP, .inputs = {value}, .name = name});
    return value;
}

Value tap_unrounded(Graph *graph, const char *name, Value value)
{
    const Node *node = &graph->nodes[value.id];
    graph_require(graph, !node->is_constant && node->op != OP_READ,
                  "only what a stage computes may be overwritten");
    graph_add(graph, (Node){.op = OP_TAP, .inputs = {value}, .name = name, .is_unrounded = true});
    return value;
}
