/* The builder's operations, with their checks on channels. */
#include <math.h>

#include "graph/node.h"

/* The rows of a stored constant, or of an operation that keeps the rows of one. */
static size_t constant_rows(Graph *graph, Value value)
{
    const Node *node = &graph->nodes[value.id];
    while (node->op == OP_LINEAR || node->op == OP_MAP)
        node = &graph->nodes[node->inputs[0].id];

    graph_require(graph, graph->nodes[value.id].is_constant && node->op == OP_CONSTANT,
                  "a weight must be constant");
    return node->matrix.rows;
}

static Node projection(Graph *graph, Value x, Value weight)
{
    graph_require(graph, channels_of(graph, x) == channels_of(graph, weight),
                  "a projection's weight must be as wide as its input");
    return (Node){.op = OP_LINEAR, .channels = constant_rows(graph, weight), .inputs = {x, weight}};
}

Value project(Graph *graph, Value x, Value weight)
{
    return graph_add(graph, projection(graph, x, weight));
}

Value project_delicately(Graph *graph, Value x, Value weight)
{
    Node node = projection(graph, x, weight);
    node.is_delicate = true;
    return graph_add(graph, node);
}

Value project_ternary(Graph *graph, Value x, Value weight, float step)
{
    /* Up to here, a float holds any of its sums exactly. */
    const size_t most_depth = 1 << 16;
    ElementType type = stored_matrix(graph, weight).type;
    graph_require(graph, channels_of(graph, x) <= most_depth,
                  "a ternary projection takes at most 65,536 channels");
    bool is_rounded = element_is_quantised(type) || type == ELEMENT_TERNARY;
    graph_require(graph, isfinite(step) && (step > 0 || (step == 0 && !is_rounded)),
                  "a ternary weight that is stored rounded needs a positive step");

    Node node = projection(graph, x, weight);
    node.is_ternary = true;
    node.ternary_step = step;
    return graph_add(graph, node);
}

static Value convolution(Graph *graph, Value x, Value weight, Window window, bool is_line)
{
    Node node = {.op = OP_CONV, .inputs = {x, weight}, .window = window, .is_line = is_line};
    size_t depth = size_product(channels_of(graph, x), window_lines(&node) * window.size);
    graph_require(graph, depth == channels_of(graph, weight),
                  "a convolution's weight must cover its window");
    node.channels = constant_rows(graph, weight);
    return graph_add(graph, node);
}

Value convolve(Graph *graph, Value x, Value weight, Window window)
{
    return convolution(graph, x, weight, window, false);
}

Value convolve_sequence(Graph *graph, Value x, Value weight, Window window)
{
    return convolution(graph, x, weight, window, true);
}

Value max_pool(Graph *graph, Value x, Window window)
{
    graph_require(graph, 2 * window.padding < window.size && window.dilation == 1,
                  "a pool's window must be dense and mostly inside the picture");
    size_t channels = channels_of(graph, x);
    return graph_add(graph,
                     (Node){.op = OP_POOL, .channels = channels, .inputs = {x}, .window = window});
}

static bool divides(size_t unit, size_t total)
{
    return unit > 0 && total % unit == 0;
}

Value normalise(Graph *graph, Value x, Value weight, Value bias, float epsilon, bool centred)
{
    size_t channels = channels_of(graph, x);
    size_t width = channels_of(graph, weight);
    bool bias_fits = bias.id == 0 || channels_of(graph, bias) == width;
    graph_require(graph, divides(width, channels) && bias_fits,
                  "a norm's parameters must be as wide as its input or as a head");
    return graph_add(graph, (Node){.op = OP_NORM,
                                   .channels = channels,
                                   .inputs = {x, weight, bias},
                                   .epsilon = epsilon,
                                   .centred = centred});
}

Value normalise_groups(Graph *graph, Value x, Value weight, Value bias, float epsilon,
                       size_t groups)
{
    size_t channels = channels_of(graph, x);
    graph_require(graph, divides(groups, channels), "a norm needs whole groups of channels");
    graph_require(graph,
                  channels_of(graph, weight) == channels && channels_of(graph, bias) == channels,
                  "a group norm's parameters must be as wide as its input");
    return graph_add(graph, (Node){.op = OP_GROUP_NORM,
                                   .channels = channels,
                                   .inputs = {x, weight, bias},
                                   .epsilon = epsilon,
                                   .groups = groups});
}

Value rope(Graph *graph, Value x, Value table, Pairing pairing)
{
    return rope_part(graph, x, table, pairing, channels_of(graph, table));
}

Value rope_part(Graph *graph, Value x, Value table, Pairing pairing, size_t head_size)
{
    size_t channels = channels_of(graph, x);
    size_t turned = channels_of(graph, table);
    graph_require(graph, divides(2, turned) && divides(head_size, channels),
                  "rotary positions need whole heads of an even size");
    graph_require(graph, turned <= head_size, "rotary positions cannot turn more than a head");
    return graph_add(graph, (Node){.op = OP_ROPE,
                                   .channels = channels,
                                   .inputs = {x, table},
                                   .head_size = head_size,
                                   .pairing = pairing});
}

/* A value's error reaches every later token. Keys gain nothing measurable from this. */
static void mark_sensitive(Graph *graph, Value value)
{
    Node *node = &graph->nodes[value.id];
    while (node->op == OP_NORM || node->op == OP_MAP)
        node = &graph->nodes[node->inputs[0].id];
    node->is_sensitive = node->op == OP_LINEAR;
}

Value cache_append(Graph *graph, Value keys, Value values, size_t head_size)
{
    size_t channels = channels_of(graph, keys);
    graph_require(graph, divides(head_size, channels) && channels_of(graph, values) == channels,
                  "a cache holds whole heads of keys and of values");
    mark_sensitive(graph, values);
    return graph_add(graph, (Node){.op = OP_CACHE,
                                   .channels = channels,
                                   .inputs = {keys, values},
                                   .head_size = head_size});
}

static Node attention_node(Graph *graph, Value queries, Value keys, Value values, Value visible,
                           size_t head_size)
{
    size_t channels = channels_of(graph, queries);
    size_t key_channels = channels_of(graph, keys);
    graph_require(graph, divides(head_size, key_channels) && divides(key_channels, channels),
                  "the query heads must be a multiple of the key heads");
    graph_require(graph, channels_of(graph, values) == key_channels,
                  "values must be as wide as keys");
    bool is_cached = graph->nodes[keys.id].op == OP_CACHE || graph->nodes[values.id].op == OP_CACHE;
    graph_require(
        graph, !is_cached || (keys.id == values.id && graph->nodes[keys.id].head_size == head_size),
        "a cache gives both keys and values, in its own heads");
    graph_require(graph, visible.id == 0 || channels_of(graph, visible) == 2,
                  "a visible range has two ends");
    return (Node){.op = OP_ATTENTION,
                  .channels = channels,
                  .inputs = {queries, keys, values, visible},
                  .head_size = head_size};
}

Value attention(Graph *graph, Value queries, Value keys, Value values, Value visible,
                size_t head_size)
{
    return graph_add(graph, attention_node(graph, queries, keys, values, visible, head_size));
}

Value delicate_attention(Graph *graph, Value queries, Value keys, Value values, size_t head_size)
{
    Node node = attention_node(graph, queries, keys, values, NO_VALUE, head_size);
    node.is_delicate = true;
    return graph_add(graph, node);
}

Value convolve_causally(Graph *graph, Value x, Value weight)
{
    size_t channels = channels_of(graph, x);
    size_t taps = stored_matrix(graph, weight).rows;
    graph_require(graph, channels_of(graph, weight) == channels,
                  "a causal convolution's weight must be as wide as its input");
    graph_require(graph, taps >= 1 && taps <= MAX_TAPS, "a causal convolution has 1 to 16 taps");
    return graph_add(graph, (Node){.op = OP_CAUSAL_CONV,
                                   .channels = channels,
                                   .inputs = {x, weight},
                                   .window = {.size = taps}});
}

Value gated_delta(Graph *graph, Value mixed, Value strengths, Value paces, Value rates,
                  DeltaHeads heads)
{
    size_t keys = size_product(heads.key_heads, heads.key_size);
    size_t values = size_product(heads.value_heads, heads.value_size);
    graph_require(graph, divides(heads.key_heads, heads.value_heads),
                  "a recurrence's value heads must be a multiple of its key heads");
    graph_require(graph,
                  keys > 0 && values > 0 &&
                      channels_of(graph, mixed) == size_sum(size_sum(keys, keys), values),
                  "a recurrence reads whole heads of queries, keys and values");
    graph_require(graph,
                  channels_of(graph, strengths) == heads.value_heads &&
                      channels_of(graph, paces) == heads.value_heads &&
                      channels_of(graph, rates) == heads.value_heads &&
                      constant_rows(graph, rates) == 1,
                  "a recurrence has a strength, a pace and one rate for each value head");
    return graph_add(graph, (Node){.op = OP_DELTA,
                                   .channels = values,
                                   .inputs = {mixed, strengths, paces, rates},
                                   .delta = heads});
}

Value gather(Graph *graph, Value table, Value indices)
{
    size_t channels = size_product(channels_of(graph, table), channels_of(graph, indices));
    return graph_add(graph,
                     (Node){.op = OP_GATHER, .channels = channels, .inputs = {table, indices}});
}

Value concatenate(Graph *graph, Value first, Value second)
{
    if (first.id == 0 || second.id == 0)
        return first.id ? first : second;

    size_t channels = channels_of(graph, first);
    graph_require(graph, channels_of(graph, second) == channels, "joined rows must be as wide");
    return graph_add(graph,
                     (Node){.op = OP_CONCATENATE, .channels = channels, .inputs = {first, second}});
}

Value reshape(Graph *graph, Value x, size_t channels)
{
    graph_require(graph, channels > 0, "a row needs a channel");
    return graph_add(graph, (Node){.op = OP_RESHAPE, .channels = channels, .inputs = {x}});
}

Value take_channels(Graph *graph, Value x, Span channels)
{
    size_t width = channels_of(graph, x);
    graph_require(graph, channels.count > 0 && size_sum(channels.first, channels.count) <= width,
                  "a slice passes the end");
    if (channels.count == width)
        return x;

    return graph_add(graph, (Node){.op = OP_SLICE,
                                   .channels = channels.count,
                                   .inputs = {x},
                                   .first_channel = channels.first});
}

static Value map(Graph *graph, MapOp op, Value x, Value operand)
{
    size_t channels = channels_of(graph, x);
    graph_require(graph, op < MAP_ADD || channels_of(graph, operand) == channels,
                  "both operands must be as wide");
    return graph_add(graph, (Node){.op = OP_MAP,
                                   .channels = channels,
                                   .inputs = {[0] = x, [OWN_INPUTS] = operand},
                                   .steps = {op},
                                   .step_count = 1});
}

Value add(Graph *graph, Value a, Value b)
{
    return map(graph, MAP_ADD, a, b);
}

Value multiply(Graph *graph, Value a, Value b)
{
    return map(graph, MAP_MULTIPLY, a, b);
}

Value scale(Graph *graph, Value x, float factor)
{
    return multiply(graph, x, constant_filled(graph, 1, channels_of(graph, x), factor));
}

static Value at_least(Graph *graph, Value x, float least)
{
    return map(graph, MAP_MAXIMUM, x, constant_filled(graph, 1, channels_of(graph, x), least));
}

Value clip(Graph *graph, Value x, float low, float high)
{
    if (low != -INFINITY)
        x = at_least(graph, x, low);
    return high != INFINITY ? scale(graph, at_least(graph, scale(graph, x, -1), -high), -1) : x;
}

Value activate(Graph *graph, MapOp activation, Value x)
{
    graph_require(graph, activation < MAP_ADD, "an activation takes one operand");
    return map(graph, activation, x, NO_VALUE);
}
