/* The sizes, slots and stages of a random graph. */
#include "support/random_drawing.h"

#include "base/elementary.h"
#include "support/graph_traits.h"

enum {
    OPERATIONS = 12,

    /* No operation declares more slots, nor does the end of a stage need more. */
    SPARE_SLOTS = 10
};

size_t draw_below(RandomGraph *g, size_t count)
{
    return trial_size(&g->bench.trial, count, 0) - 1;
}

size_t draw_width(RandomGraph *g, size_t most)
{
    static const struct {
        size_t least, most, unit;
    } kinds[] = {{1, 48, 1},  {1, 48, 1},   {1, 6, 16},   {1, 4, 32},
                 {1, 2, 256}, {49, 300, 1}, {513, 700, 1}};

    size_t kind = draw_below(g, COUNT_OF(kinds));
    size_t width = draw_from(g, kinds[kind].least, kinds[kind].most) * kinds[kind].unit;
    return width <= most ? width : draw_from(g, 1, smaller(larger(most, 1), 48));
}

Grids draw_grids(RandomGraph *g)
{
    size_t kind = draw_below(g, 6);
    Grids grids;
    for (size_t request = 0; request < REQUESTS; request++) {
        Grid *grid = &grids.of[request];
        *grid = sequence(draw_from(g, 1, kind < 2 ? 3 : kind < 4 ? 20 : 12));
        if (kind == 4)
            grid->width = draw_from(g, 1, 13);
        if (kind == 5 && one_in(g, 2))
            grid->height = draw_from(g, 50, 330);
    }
    if (one_in(g, 4))
        grids.of[1] = grids.of[0];
    return grids;
}

static Slot declare(RandomGraph *g, Grids grids, size_t channels)
{
    Slot slot = slot_declare(g->bench.graph, "random", channels);
    g->slots[slot.index] = (RandomSlot){.grids = grids};
    return slot;
}

Drawn blank_input(RandomGraph *g, Grids grids, size_t channels, float *values[REQUESTS])
{
    Slot slot = declare(g, grids, channels);
    for (size_t request = 0; request < REQUESTS; request++) {
        values[request] = graph_floats(g->bench.graph, grid_rows(grids.of[request]), channels);
        require(values[request], "%s", g->bench.error.message);
        g->slots[slot.index].values[request] = values[request];
    }
    return (Drawn){slot_read(g->bench.graph, slot), .grids = grids};
}

Drawn random_input(RandomGraph *g, Grids grids, size_t channels)
{
    Slot slot = declare(g, grids, channels);
    for (size_t request = 0; request < REQUESTS; request++)
        g->slots[slot.index].values[request] =
            random_floats(g, grid_rows(grids.of[request]) * channels, 0, 2);
    return (Drawn){slot_read(g->bench.graph, slot), .grids = grids};
}

void offer(RandomGraph *g, Drawn x)
{
    require(g->drawn_count < MOST_DRAWN, "a stage has too many values");

    /* Folding leaves a sequence. */
    if (g->bench.graph->nodes[x.value.id].is_constant)
        x.grids = flattened(x.grids);
    g->drawn[g->drawn_count++] = (Drawn){x.value, x.grids, false};
}

static void offer_source(RandomGraph *g)
{
    Grids grids = draw_grids(g);
    size_t rows = most_rows(grids);
    size_t width = draw_width(g, g->most_elements / rows);
    if (g->drawn_count > 0 && one_in(g, 3))
        offer(g, (Drawn){random_constant(g, rows, width, 0, 2), .grids = sequences(rows, rows)});
    else
        offer(g, random_input(g, grids, width));
}

static bool has_spare_slots(const RandomGraph *g)
{
    return g->bench.graph->slot_count + SPARE_SLOTS <= MAX_SLOTS;
}

static void append(RandomGraph *g, Slot slot, Drawn x, size_t turns)
{
    slot_append(g->bench.graph, slot, x.value);
    for (size_t request = 0; request < REQUESTS; request++) {
        Grid *grid = &g->slots[slot.index].grids.of[request];
        *grid = sequence(grid->height + turns * grid_rows(x.grids.of[request]));
    }
}

/* What nothing reads becomes a result or a tap, or else is left dead. */
static void show_results(RandomGraph *g, size_t turns)
{
    for (size_t i = 0; i < g->drawn_count; i++) {
        Drawn x = g->drawn[i];
        bool is_last = i + 1 == g->drawn_count;
        if (!is_last && (x.is_used ? !one_in(g, 8) : one_in(g, 8)))
            continue;

        if (one_in(g, 4) || !has_spare_slots(g)) {
            Graph *graph = g->bench.graph;
            tap(graph, region_format(&graph->region, graph->error, "node %u", x.value.id), x.value);
            continue;
        }

        Slot slot = declare(g, sequences(0, 0), width_of(g, x));
        g->slots[slot.index].is_result = true;
        append(g, slot, x, turns);
    }
}

/* The rows of one value or of two, for the next stage. */
static Slot pass_on(RandomGraph *g)
{
    Drawn last = g->drawn[g->drawn_count - 1];
    Drawn other = g->drawn[draw_below(g, g->drawn_count)];
    Slot slot = declare(g, sequences(0, 0), width_of(g, last));
    append(g, slot, last, 1);
    if (one_in(g, 2) && most_rows(other.grids) * width_of(g, last) <= g->most_elements)
        append(g, slot, fitted(g, other, width_of(g, last)), 1);
    return slot;
}

/* The latest value with as many rows, which is at worst the slot's own. */
static void carry_to_next_turn(RandomGraph *g, Slot slot)
{
    Graph *graph = g->bench.graph;
    const Drawn *x = &g->drawn[g->drawn_count - 1];
    while (!same_grids(flattened(x->grids), g->slots[slot.index].grids))
        x--;
    Value rows = fitted(g, *x, graph->slots[slot.index].channels).value;
    slot_replace(graph, slot, activate(graph, MAP_TANH, rows));
}

/* Of three stages, the second is a loop. Only the last has caches and a state. */
static void draw_stages(RandomGraph *g)
{
    Graph *graph = g->bench.graph;
    size_t count = draw_from(g, 1, 3);
    Slot passed = {0};
    for (size_t index = 0; index < count; index++) {
        Stage stage = index == 0 ? g->bench.stage : stage_begin(graph, "later");
        if (one_in(g, 5))
            mark_delicate(graph, stage);
        if (index > 0 && one_in(g, 3))
            mark_seldom(graph, stage);
        g->turns[index] = count == 3 && index == 1 ? 2 : 1;
        g->may_keep_rows = index + 1 == count;

        g->drawn_count = 0;
        if (index > 0)
            offer(g, (Drawn){slot_read(graph, passed), .grids = g->slots[passed.index].grids});
        for (size_t i = 0; i < OPERATIONS / count && has_spare_slots(g); i++) {
            if (g->drawn_count == 0 || one_in(g, 4))
                offer_source(g);
            draw_operation(g);
        }

        show_results(g, g->turns[index]);
        if (g->turns[index] > 1)
            carry_to_next_turn(g, passed);
        else if (index + 1 < count)
            passed = pass_on(g);
    }
}

static void draw_graph(RandomGraph *g, uint64_t seed)
{
    *g = (RandomGraph){.seed = seed};
    workbench_open(&g->bench);

    /* The generator's first numbers would be alike for neighbouring seeds. */
    g->bench.trial = trial_begin((uint64_t)(next_uniform(&seed) * 0x1p53), false);
    size_t room = one_in(g, 16) ? 8 : 1;
    g->most_elements = room * 6000;
    g->most_products = room * 150000;
    g->kept_rows = one_in(g, 3) ? draw_from(g, 250, 300) : draw_from(g, 1, 40);
    draw_stages(g);
    require(!failed(&g->bench.error), "%s", g->bench.error.message);
}

void for_random_graph(void **state, uint64_t seed, void (*check)(RandomGraph *graph))
{
    static RandomGraph graph;
    *state = &graph;
    draw_graph(&graph, seed);
    check(&graph);
    *state = NULL;
    workbench_close(&graph.bench);
}

bool for_random_graphs(void **state, size_t count, void (*check)(RandomGraph *graph))
{
    uint64_t first = 0;
    uint64_t last = count - 1;
    const char *seeds = getenv("SINEW_SEEDS");
    if (seeds) {
        char *rest;
        first = last = strtoull(seeds, &rest, 10);
        if (*rest == '-')
            last = strtoull(rest + 1, &rest, 10);
        require(rest != seeds && !*rest && first <= last, "SINEW_SEEDS must be like 7 or 0-2999");
    }

    for (uint64_t seed = first; seed <= last; seed++)
        for_random_graph(state, seed, check);
    return first == 0 && last + 1 >= count;
}

int show_failed_graph(void **state)
{
    RandomGraph *g = *state;
    if (!g)
        return 0;

    print_error("SINEW_SEEDS=%llu repeats this graph:\n", (unsigned long long)g->seed);
    for (size_t slot = 0; slot < g->bench.graph->slot_count; slot++) {
        const Grid *grids = g->slots[slot].grids.of;
        print_error("slot %zu holds %zu x %zu, then %zu x %zu\n", slot, grids[0].height,
                    grids[0].width, grids[1].height, grids[1].width);
    }
    print_graph(g->bench.graph);
    workbench_close(&g->bench);
    return 0;
}
