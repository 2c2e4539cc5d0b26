/* A graph does not name its layers, but they show in how few values pass from one to the next. */
#include "runtime/cuts.h"

#include <stdlib.h>

enum {
    /* More nodes than lie between a residual branch and its sum, even without fusion. */
    LAYER_REACH = 20
};

/* What a cut before one place would part. */
typedef struct {
    size_t values;
    bool is_barred;
} Crossing;

/* `latest` is, by value, one past the last place so far that computed or used it. */
static void note_uses(const Program *program, size_t place, size_t *latest, Crossing *crossings)
{
    const Graph *graph = program->graph;
    const Node *node = scheduled_node(program, place);
    latest[program->schedule.order[place].id] = place + 1;
    crossings[place].is_barred |= node->joins_previous;

    for (size_t i = 0; i < MAX_INPUTS; i++) {
        uint32_t id = node->inputs[i].id;
        const Node *input = &graph->nodes[id];
        bool stays_together = input->op == OP_CACHE || reads_in_place(graph, node, i);
        if (!stays_together && (input->is_constant || input->op == OP_READ))
            continue;

        for (size_t cut = latest[id]; cut > 0 && cut <= place; cut++) {
            crossings[cut].values++;
            crossings[cut].is_barred |= stays_together;
        }
        latest[id] = place + 1;
    }
}

/* No fewer values cross just before, or for a layer's length after. A stage's ends have none. */
static bool is_boundary(const Program *program, const Crossing *crossings, size_t cut)
{
    Span stage = program->stages[scheduled_node(program, cut)->stage.index].places;
    size_t values = crossings[cut].values;
    size_t end = smaller(cut + LAYER_REACH, stage.first + stage.count);

    for (size_t other = cut - 1; other < end; other++)
        if (crossings[other].values < values)
            return false;
    return !crossings[cut].is_barred;
}

bool *find_cuts(const Program *program)
{
    const Graph *graph = program->graph;
    size_t count = program->schedule.count;
    size_t *latest = allocate(graph->node_count, sizeof *latest, graph->error);
    Crossing *crossings = allocate(count, sizeof *crossings, graph->error);
    bool *may_cut = latest && crossings ? allocate(count + 1, sizeof(bool), graph->error) : NULL;

    for (size_t place = 0; may_cut && place < count; place++)
        if (!program->stages[scheduled_node(program, place)->stage.index].only_gathers)
            note_uses(program, place, latest, crossings);

    bool follows_weight = false;
    for (size_t cut = 1; may_cut && cut <= count; cut++) {
        const Node *last = scheduled_node(program, cut - 1);
        follows_weight |= has_weight(last) && !stays_on_cpu(program, last->stage.index);
        may_cut[cut] = follows_weight && (cut == count || is_boundary(program, crossings, cut));
    }

    free(latest);
    free(crossings);
    return may_cut;
}
