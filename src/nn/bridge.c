#include "nn/bridge.h"

#include "nn/layers.h"
#include "nn/positions.h"
#include "nn/regression_head.h"

enum {
    PARITIES = 2
};

typedef struct {
    const char *name; /* of its projections in the Pro head */
    Value rows;
    size_t count;
    bool is_gated;
} KeySet;

static Scope block_scope(Scope head, size_t index)
{
    return scope(head, "mlp_resnet_blocks.%zu", index);
}

/* The authors pair neighbours, but lay out the angles as if they paired halves. So the two channels
 * of a pair turn by different angles, and each parity needs a table of its own. */
static Value rotation_table(Graph *g, const BridgeConfig *c, size_t parity)
{
    size_t head_size = c->width / c->heads;
    size_t pairs = head_size / 2;
    size_t rows = larger(c->chunk_rows, larger(c->adapter_rows, c->task_rows));
    float *usual = graph_floats(g, 1, pairs);
    float *frequencies = graph_floats(g, 1, pairs);
    float *table = graph_floats(g, rows, head_size);
    if (!usual || !frequencies || !table)
        return NO_VALUE;

    fill_frequencies(head_size, c->rope_base, usual);
    for (size_t pair = 0; pair < pairs; pair++)
        frequencies[pair] = usual[(2 * pair + parity) % pairs];
    fill_rotations_at((Span){0, rows}, head_size, frequencies, table);
    return constant_floats(g, table, rows, head_size);
}

static Value turned_parity(const Bridge *bridge, Value x, size_t rows, size_t parity)
{
    Graph *g = bridge->scope.graph;
    size_t width = bridge->config.width;
    float *kept = graph_floats(g, 1, width);
    for (size_t channel = parity; kept && channel < width; channel += PARITIES)
        kept[channel] = 1;

    Value table = slice_rows(g, bridge->rotations[parity], (Span){0, rows});
    return multiply(g, rope(g, x, table, PAIR_NEIGHBOURS), constant_floats(g, kept, 1, width));
}

static Value with_positions(const Bridge *bridge, Value x, size_t rows)
{
    if (!bridge->is_pro)
        return x;

    Value even = turned_parity(bridge, x, rows, 0);
    return add(bridge->scope.graph, turned_parity(bridge, x, rows, 1), even);
}

Bridge bridge_begin(Scope s, BridgeConfig config)
{
    Graph *g = s.graph;
    Bridge bridge = {s, config, .is_pro = has_parameter(block_scope(s, 0), "k_self.weight")};
    while (has_parameter(block_scope(s, bridge.blocks), "q_proj.weight"))
        bridge.blocks++;
    for (size_t parity = 0; bridge.is_pro && parity < PARITIES; parity++)
        bridge.rotations[parity] = rotation_table(g, &config, parity);

    size_t inputs = size_product(config.action_size, config.width);
    bridge.chunk = regression_entry(s, constant_filled(g, config.chunk_rows, inputs, 0));
    return bridge;
}

/* `kind` is k or v. */
static Value project_set(const Bridge *bridge, Scope s, char kind, KeySet set)
{
    Scope own = scope(s, "%c_%s", kind, bridge->is_pro ? set.name : "proj");
    return delicate_linear(own, set.rows, bridge->config.width);
}

/* It scales scores, and so may scale their keys instead. */
static Value gate(Scope s, size_t width)
{
    const float *factor = parameter_values(s, "gating_factor", 1);
    return activate(s.graph, MAP_TANH, constant_filled(s.graph, 1, width, factor ? *factor : 0));
}

/* All of it is delicate: the backbone's rows have had no norm, so a large channel among them makes
 * the scores large, and their rounding with them. */
void bridge_block(Bridge *bridge, size_t index, Value adapter, Value task)
{
    const BridgeConfig *c = &bridge->config;
    Scope s = block_scope(bridge->scope, index);
    Graph *g = s.graph;
    Value x = bridge->chunk;
    const KeySet sets[] = {{"self", x, c->chunk_rows, false},
                           {"adapter", adapter, c->adapter_rows, false},
                           {"task", task, c->task_rows, true}};

    Value keys = NO_VALUE;
    Value values = NO_VALUE;
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        Value k = project_set(bridge, s, 'k', sets[i]);
        if (sets[i].is_gated)
            k = multiply(g, k, gate(s, c->width));
        values = concatenate(g, values, project_set(bridge, s, 'v', sets[i]));
        keys = concatenate(g, keys, with_positions(bridge, k, sets[i].count));
    }

    Value queries = delicate_linear(scope(s, "q_proj"), x, c->width);
    queries = with_positions(bridge, queries, c->chunk_rows);
    Value mixed = delicate_attention(g, queries, keys, values, c->width / c->heads);
    x = add(g, delicate_linear(scope(s, "o_proj"), mixed, c->width), x);
    x = layer_norm(scope(s, "ffn.0"), x, BRIDGE_EPSILON);
    bridge->chunk = activate(g, MAP_RELU, delicate_linear(scope(s, "ffn.1"), x, c->width));

    /* The Pro head saves these, but never runs them. */
    ignore_parameters(s, "film_gen.");
}

Value bridge_actions(const Bridge *bridge)
{
    Value x = tap(bridge->scope.graph, "head", bridge->chunk);
    return regression_exit(bridge->scope, x, bridge->config.action_size);
}
