#include "format/onnx_graph.h"

#include <stdlib.h>
#include <string.h>

#include "format/limits.h"

/* The numbers of the fields of onnx.proto. */
enum {
    MODEL_GRAPH = 7,
    GRAPH_NODE = 1,
    GRAPH_INITIALISER = 5,
    GRAPH_SPARSE_INITIALISER = 15,
    NODE_INPUT = 1,
    NODE_OUTPUT = 2,
    NODE_NAME = 3,
    NODE_OP = 4,
    NODE_ATTRIBUTE = 5,
    NODE_DOMAIN = 7,
    ATTRIBUTE_NAME = 1,
    ATTRIBUTE_FLOAT = 2,
    ATTRIBUTE_INTEGER = 3,
    ATTRIBUTE_TENSOR = 5,
    ATTRIBUTE_GRAPH = 6,
    ATTRIBUTE_INTEGERS = 8,
    TENSOR_SIDES = 1,
    TENSOR_TYPE = 2,
    TENSOR_FLOATS = 4,
    TENSOR_NUMBERS = 5,
    TENSOR_NAME = 8,
    TENSOR_RAW = 9,
    TENSOR_DOUBLES = 10,
    TENSOR_EXTERNAL = 13,
    ENTRY_KEY = 1,
    ENTRY_VALUE = 2
};

static bool refuse_damage(const OnnxGraph *graph)
{
    return fail(graph->error, SINEW_BAD_FILE, "%s is damaged or truncated, or is not an ONNX file",
                graph->path);
}

static bool is_sound(const OnnxGraph *graph, const ProtobufCursor *cursor)
{
    return cursor->is_damaged ? refuse_damage(graph) : !failed(graph->error);
}

static bool spells(ProtobufBytes text, const char *word)
{
    return text.size == strlen(word) &&
           (text.size == 0 || memcmp(text.bytes, word, text.size) == 0);
}

static const char *keep_text(OnnxGraph *graph, ProtobufBytes text)
{
    check_limit(graph->path, text.size, MAX_ONNX_NAME_BYTES, "bytes in a name", graph->error);
    const char *kept = text.size == 0 || failed(graph->error)
                           ? NULL
                           : region_format(&graph->region, graph->error, "%.*s", (int)text.size,
                                           (const char *)text.bytes);
    return kept ? kept : "";
}

/* The last one with that number. All zeros if there is none. */
static ProtobufCursor find_field(ProtobufBytes message, uint64_t number)
{
    ProtobufCursor found = {0};
    for (ProtobufCursor cursor = {.rest = message}; protobuf_next(&cursor);)
        if (cursor.number == number)
            found = cursor;
    return found;
}

static ProtobufBytes find_attribute(const OnnxNode *node, const char *name)
{
    for (ProtobufCursor cursor = {.rest = node->message}; protobuf_next(&cursor);)
        if (cursor.number == NODE_ATTRIBUTE &&
            spells(find_field(cursor.content, ATTRIBUTE_NAME).content, name))
            return cursor.content;
    return (ProtobufBytes){0};
}

int64_t onnx_attribute(const OnnxNode *node, const char *name, int64_t fallback)
{
    ProtobufBytes attribute = find_attribute(node, name);
    return attribute.bytes ? (int64_t)(find_field(attribute, ATTRIBUTE_INTEGER).value |
                                       find_field(attribute, ATTRIBUTE_FLOAT).value)
                           : fallback;
}

/* A list of numbers comes one to a field, or packed. Returns whether they fit the shape. */
static bool add_sides(Shape *shape, const ProtobufCursor *field)
{
    ProtobufBytes packed = field->content;
    uint64_t side = field->value;
    do {
        if (shape->rank == MAX_RANK || (packed.size > 0 && !protobuf_take_number(&packed, &side)))
            return false;
        shape->sides[shape->rank++] = (size_t)side;
    } while (packed.size > 0);
    return true;
}

static size_t read_count(OnnxGraph *graph, ProtobufBytes digits)
{
    const size_t most_digits = 18;
    const char *text = keep_text(graph, digits);
    if (digits.size == 0 || digits.size > most_digits || strspn(text, "0123456789") != digits.size)
        refuse_damage(graph);
    return (size_t)strtoull(text, NULL, 10);
}

static void read_external(OnnxGraph *graph, ProtobufBytes entry, OnnxConstant *constant)
{
    ProtobufBytes key = find_field(entry, ENTRY_KEY).content;
    ProtobufBytes value = find_field(entry, ENTRY_VALUE).content;
    if (spells(key, "location"))
        constant->location = keep_text(graph, value);
    else if (spells(key, "offset"))
        constant->offset = read_count(graph, value);
    else if (spells(key, "length"))
        constant->length = read_count(graph, value);
}

static void *make_room(OnnxGraph *graph, void *items, size_t *capacity, size_t count, size_t size)
{
    check_limit(graph->path, count + 1, MAX_ONNX_ITEMS, "nodes, constants or subgraphs",
                graph->error);
    return failed(graph->error) ? NULL : grow(items, capacity, count + 1, size, graph->error);
}

/* A Constant node's has the name of its output. */
static void read_constant(OnnxGraph *graph, size_t subgraph, ProtobufBytes message,
                          const char *name)
{
    OnnxConstant constant = {.subgraph = subgraph, .length = SIZE_MAX};
    constant.name = name ? name : keep_text(graph, find_field(message, TENSOR_NAME).content);

    ProtobufCursor c = {.rest = message};
    while (protobuf_next(&c)) {
        if (c.number == TENSOR_SIDES && !add_sides(&constant.shape, &c))
            error_set(graph->error, SINEW_UNSUPPORTED, "%s: tensor %.200s has over %d axes",
                      graph->path, constant.name, MAX_RANK);
        else if (c.number == TENSOR_TYPE)
            constant.type = c.value;
        else if (c.number == TENSOR_RAW || c.number == TENSOR_FLOATS || c.number == TENSOR_DOUBLES)
            constant.raw = c.content;
        else if (c.number == TENSOR_NUMBERS)
            constant.numbers = c.content;
        else if (c.number == TENSOR_EXTERNAL)
            read_external(graph, c.content, &constant);
    }

    OnnxConstant *all = is_sound(graph, &c)
                            ? make_room(graph, graph->constants, &graph->constant_capacity,
                                        graph->constant_count, sizeof constant)
                            : NULL;
    if (all) {
        graph->constants = all;
        all[graph->constant_count++] = constant;
    }
}

static void add_subgraph(OnnxGraph *graph, OnnxSubgraph subgraph)
{
    check_limit(graph->path, subgraph.depth, MAX_ONNX_NESTING, "levels of subgraphs", graph->error);
    OnnxSubgraph *all = make_room(graph, graph->subgraphs, &graph->subgraph_capacity,
                                  graph->subgraph_count, sizeof subgraph);
    if (all) {
        graph->subgraphs = all;
        all[graph->subgraph_count++] = subgraph;
    }
}

static void read_attribute(OnnxGraph *graph, const OnnxNode *node, ProtobufBytes attribute)
{
    bool is_constant = strcmp(node->op, "Constant") == 0;
    size_t depth = graph->subgraphs[node->subgraph].depth + 1;
    ProtobufCursor c = {.rest = attribute};
    while (protobuf_next(&c)) {
        if (c.number == ATTRIBUTE_GRAPH)
            add_subgraph(graph, (OnnxSubgraph){c.content, node->subgraph, depth});
        else if (c.number == ATTRIBUTE_TENSOR && is_constant)
            read_constant(graph, node->subgraph, c.content, node->output);
    }
    is_sound(graph, &c);
}

/* With no order given, Transpose reverses the axes. */
static bool keeps_first_axis(const OnnxNode *transpose)
{
    Shape order = {0};
    for (ProtobufCursor c = {.rest = find_attribute(transpose, "perm")}; protobuf_next(&c);)
        if (c.number == ATTRIBUTE_INTEGERS)
            add_sides(&order, &c);
    return order.rank > 0 && order.sides[0] == 0;
}

static void read_node(OnnxGraph *graph, size_t subgraph, ProtobufBytes message)
{
    OnnxNode node = {"", "", "", "", .subgraph = subgraph, .message = message};
    size_t inputs = 0;
    ProtobufCursor c = {.rest = message};
    while (protobuf_next(&c)) {
        inputs += c.number == NODE_INPUT;
        const char **text = c.number == NODE_NAME     ? &node.name
                            : c.number == NODE_OP     ? &node.op
                            : c.number == NODE_DOMAIN ? &node.domain
                            : c.number == NODE_OUTPUT ? &node.output
                                                      : NULL;
        if (text && !**text)
            *text = keep_text(graph, c.content);
    }
    node.swaps_axes = strcmp(node.op, "Transpose") == 0 && !keeps_first_axis(&node);
    graph->input_count += inputs;
    if (is_sound(graph, &c) &&
        check_limit(graph->path, graph->input_count, MAX_ONNX_INPUTS, "inputs", graph->error))
        node.inputs = region_allocate(&graph->region, inputs, sizeof *node.inputs, graph->error);
    if (!node.inputs)
        return;

    for (c = (ProtobufCursor){.rest = message}; !failed(graph->error) && protobuf_next(&c);) {
        if (c.number == NODE_INPUT)
            node.inputs[node.input_count++] = keep_text(graph, c.content);
        else if (c.number == NODE_ATTRIBUTE)
            read_attribute(graph, &node, c.content);
    }

    OnnxNode *all =
        make_room(graph, graph->nodes, &graph->node_capacity, graph->node_count, sizeof node);
    if (all) {
        graph->nodes = all;
        all[graph->node_count++] = node;
    }
}

static void read_subgraph(OnnxGraph *graph, size_t index)
{
    ProtobufCursor c = {.rest = graph->subgraphs[index].message};
    while (!failed(graph->error) && protobuf_next(&c)) {
        if (c.number == GRAPH_NODE)
            read_node(graph, index, c.content);
        else if (c.number == GRAPH_INITIALISER)
            read_constant(graph, index, c.content, NULL);
        else if (c.number == GRAPH_SPARSE_INITIALISER)
            error_set(graph->error, SINEW_UNSUPPORTED,
                      "%s has a sparse_initializer, which sinew does not read", graph->path);
    }
    is_sound(graph, &c);
}

bool onnx_graph_read(OnnxGraph *graph, const MappedFile *file, const char *path, Error *error)
{
    *graph = (OnnxGraph){.path = path, .error = error};
    ProtobufCursor c = {.rest = {file->bytes, file->size}};
    while (protobuf_next(&c))
        if (c.number == MODEL_GRAPH)
            add_subgraph(graph, (OnnxSubgraph){.message = c.content});
    c.is_damaged |= graph->subgraph_count != 1;

    for (size_t i = 0; is_sound(graph, &c) && i < graph->subgraph_count; i++)
        read_subgraph(graph, i);
    return !failed(error);
}

void onnx_graph_free(OnnxGraph *graph)
{
    region_free(&graph->region);
    free(graph->nodes);
    free(graph->constants);
    free(graph->subgraphs);
    *graph = (OnnxGraph){0};
}
