#include "format/onnx_inputs.h"

#include <stdlib.h>

#include "base/strings.h"

enum {
    MOST_FORWARDS = 8 /* nodes between a constant and its use */
};

/* A name that may lead to a constant. It has one of the last two. */
typedef struct OnnxValue {
    const char *name;
    size_t subgraph;
    OnnxConstant *constant;
    const OnnxNode *forwarder;
} OnnxValue;

bool onnx_forwards(const OnnxNode *node)
{
    static const char *const ops[] = {"Identity", "Cast", "Transpose", "Reshape", NULL};
    return is_listed(ops, node->op) && node->input_count > 0;
}

static int compare_values(const void *a, const void *b)
{
    const OnnxValue *first = a;
    const OnnxValue *second = b;
    if (first->subgraph != second->subgraph)
        return first->subgraph < second->subgraph ? -1 : 1;
    return strcmp(first->name, second->name);
}

bool onnx_list_values(OnnxGraph *graph)
{
    size_t most = graph->constant_count + graph->node_count;
    OnnxValue *values = region_allocate(&graph->region, most, sizeof *values, graph->error);
    if (!values)
        return false;

    size_t count = 0;
    for (size_t i = 0; i < graph->constant_count; i++) {
        OnnxConstant *constant = &graph->constants[i];
        values[count++] = (OnnxValue){constant->name, constant->subgraph, constant, NULL};
    }
    for (size_t i = 0; i < graph->node_count; i++) {
        const OnnxNode *node = &graph->nodes[i];
        if (onnx_forwards(node))
            values[count++] = (OnnxValue){node->output, node->subgraph, NULL, node};
    }

    qsort(values, count, sizeof *values, compare_values);
    graph->values = values;
    graph->value_count = count;
    return true;
}

/* A subgraph sees its own names and then those around it, but not those of the other branch. */
static const OnnxValue *find_value(const OnnxGraph *graph, const char *name, size_t subgraph)
{
    for (OnnxValue key = {.name = name, .subgraph = subgraph};;
         key.subgraph = graph->subgraphs[key.subgraph].parent) {
        const OnnxValue *found =
            bsearch(&key, graph->values, graph->value_count, sizeof key, compare_values);
        if (found || key.subgraph == 0)
            return found;
    }
}

OnnxInput onnx_input(const OnnxGraph *graph, const OnnxNode *node, size_t index)
{
    const char *name = index < node->input_count ? node->inputs[index] : "";
    OnnxInput input = {.is_given = *name != '\0'};

    for (size_t step = 0; *name && step < MOST_FORWARDS; step++) {
        const OnnxValue *value = find_value(graph, name, node->subgraph);
        if (!value)
            break;

        node = value->forwarder;
        bool is_alias =
            node && strcmp(node->op, "Identity") == 0 && !strpbrk(name, "/:") && strchr(name, '.');
        if (!input.name && (!node || is_alias))
            input.name = name;
        if (!node) {
            input.constant = value->constant;
            break;
        }

        input.is_transposed ^= node->swaps_axes;
        input.is_reshaped |= strcmp(node->op, "Reshape") == 0;
        name = node->inputs[0];
    }
    return input;
}
