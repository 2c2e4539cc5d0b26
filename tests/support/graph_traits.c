#include "support/fixture_test.h"

#include "support/graph_traits.h"

#include <stdio.h>
#include <string.h>

#include "backend/cpu/job.h"
#include "base/file.h"

enum {
    WIDE = 512
};

static void note(Traits *traits, const char *trait)
{
    size_t used = strlen(traits->text);
    if (!strstr(traits->text, path_format(",%s,", trait).text))
        snprintf(traits->text + used, sizeof traits->text - used, "%s%s,", used ? "" : ",", trait);
}

/* With `is_wanted`, it notes every attribute, whether the node has it or not. */
static void note_attributes(Traits *traits, const Graph *graph, const Node *node, bool is_wanted)
{
    const Node *second = &graph->nodes[node->inputs[1].id];
    const Matrix *weight = has_weight(node) ? &second->matrix : &graph->nodes[0].matrix;
    bool attends = node->op == OP_ATTENTION;
    const struct {
        bool holds;
        const char *name;
    } attributes[] = {
        {has_weight(node) && node->channels > WIDE, "wide product"},
        {weight->columns > WIDE, "deep product"},
        {weight->column_step > 1, "transposed"},
        {weight->update != NULL, "adapted"},
        {node->is_ternary && node->ternary_step == 0, "ternary by its mean"},
        {node->is_ternary && node->ternary_step > 0, "ternary by a given step"},
        {node->is_sensitive, "sensitive"},
        {has_weight(node) && is_delicate(graph, node) && !node->is_delicate, "delicate stage"},
        {has_weight(node) && node->is_delicate && is_delicate(graph, node), "delicate projection"},
        {attends && node->is_delicate && second->op != OP_CACHE, "delicate attention"},
        {node->is_line, "line"},
        {node->window.stride > 1, "strided"},
        {node->window.dilation > 1, "dilated"},
        {node->window.padding > 0, "padded"},
        {uses_winograd(graph, node), "winograd"},
        {node->op == OP_CONV && !is_early_convolution(graph, node), "integer convolution"},
        {node->centred, "centred"},
        {node->op == OP_NORM && !node->centred && !node->inputs[2].id, "plain RMS"},
        {node->op == OP_NORM && second->channels < node->channels, "by head"},
        {node->groups > 1, "groups"},
        {node->op == OP_ROPE && node->pairing == PAIR_HALVES, "halves"},
        {node->pairing == PAIR_NEIGHBOURS, "neighbours"},
        {node->op == OP_ROPE && second->channels < node->head_size, "partly turned"},
        {attends && second->channels < node->channels, "shared keys"},
        {attends && second->op == OP_CACHE && node->inputs[3].id, "cached and masked"},
        {attends && second->op != OP_CACHE && node->inputs[3].id, "masked"},
        {attends && !node->inputs[3].id, "unmasked"},
        {node->delta.is_tiled, "tiled"},
        {node->op == OP_DELTA && !node->delta.is_tiled, "in runs"},
        {node->op == OP_GATHER && reads_in_place(graph, node, 0), "stored table"},
        {node->op == OP_GATHER && !reads_in_place(graph, node, 0), "computed table"},
        {node->replaces, "replaces"},
        {node->is_one_row, "one row"},
        {node->is_unrounded, "unrounded"},
        {has_weight(node) && node->step_count == MAX_STEPS, "fully fused"},
        {node->joins_previous, "bundled"}};

    for (size_t i = 0; i < COUNT_OF(attributes); i++)
        if (attributes[i].holds || is_wanted)
            note(traits, attributes[i].name);
}

static void note_node(Traits *traits, const Graph *graph, const Node *node)
{
    note(traits, op_name(node->op));
    note_attributes(traits, graph, node, false);
    for (size_t i = 0; i < node->step_count; i++)
        note(traits, path_format("step %d", node->steps[i]).text);
    if (has_weight(node))
        note(traits, path_format("type %d", stored_weight(graph, node)->type).text);
}

void print_graph(const Graph *graph)
{
    for (uint32_t id = 1; id < graph->node_count; id++) {
        const Node *node = &graph->nodes[id];
        Listing facts = {0};
        listing_add(&facts, "%zu wide", node->channels);
        for (size_t i = 0; i < MAX_INPUTS; i++)
            if (node->inputs[i].id)
                listing_add(&facts, "from %u", node->inputs[i].id);
        if (node->op == OP_CONSTANT)
            listing_add(&facts, "%zu rows", node->matrix.rows);
        if (node->op == OP_READ || node->op == OP_APPEND)
            listing_add(&facts, "slot %u", node->slot.index);
        if (node->window.size)
            listing_add(&facts, "window %zu", node->window.size);
        if (node->head_size)
            listing_add(&facts, "heads of %zu", node->head_size);

        Traits traits = {0};
        note_node(&traits, graph, node);
        print_error("%4u in stage %u: %s %s\n", id, node->stage.index, traits.text + 1, facts.text);
    }
}

void note_traits(Traits *traits, const Graph *drawn, const Runner *runner)
{
    const Graph *graph = runner->program->graph;
    for (size_t id = 1; id < graph->node_count; id++) {
        const Node *node = &graph->nodes[id];
        if (node->is_live)
            note_node(traits, graph, node);
        if (drawn->nodes[id].op != node->op && has_weight(&drawn->nodes[id]))
            note(traits, "folded product");
        if (!node->is_live && !node->is_constant && has_weight(node))
            note(traits, "dead product");

        Value keys = node->inputs[1];
        if (node->is_live && node->op == OP_ATTENTION &&
            grid_rows(runner->buffers[keys.id].grid) > BLOCK)
            note(traits, graph->nodes[keys.id].op == OP_CACHE ? "long cache" : "many keys");
    }
}

void expect_every_trait(const Traits *traits)
{
    Traits wanted = {",folded product,dead product,long cache,many keys,"};
    Node nothing = {0};
    note_attributes(&wanted, &(Graph){.nodes = &nothing}, &nothing, true);
    for (Op op = OP_CONSTANT; op <= OP_MAP; op++)
        note(&wanted, op_name(op));
    for (MapOp step = MAP_COPY; step <= MAP_MAXIMUM; step++)
        note(&wanted, path_format("step %d", step).text);
    for (ElementType type = ELEMENT_F32; type < ELEMENT_TYPES; type++)
        if (element_is_real(type))
            note(&wanted, path_format("type %d", type).text);

    Listing missing = {0};
    char *rest = wanted.text;
    for (const char *trait; (trait = strtok_r(rest, ",", &rest));)
        if (!strstr(traits->text, path_format(",%s,", trait).text))
            listing_add(&missing, "%s", trait);
    require(!missing.text[0], "no graph had these: %s", missing.text);
}
