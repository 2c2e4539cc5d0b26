/* Turns nodes into commands, and checks them against the DSP's limits. */
#include "backend/hexagon/encode.h"

#include <math.h>

#include "backend/hexagon/weights.h"

#define LOG2_E 1.4426950408889634

_Static_assert((int)COMMAND_INPUTS == (int)OWN_INPUTS && (int)COMMAND_STEPS == (int)MAX_STEPS,
               "a command has a node's inputs");
_Static_assert((int)MAX_TAPS <= (int)MOST_TAPS, "the DSP takes any causal convolution");

static bool check_limit(const Graph *graph, const Node *node, const char *what, size_t found,
                        size_t most)
{
    return found <= most || fail(graph->error, SINEW_UNSUPPORTED,
                                 "a %s operation's %s is %zu, but the NPU takes at most %zu",
                                 op_name(node->op), what, found, most);
}

bool npu_check_node(const Graph *graph, const Node *node)
{
    Window w = node->window;
    size_t reach = larger(larger(w.size, w.stride), larger(w.padding, w.dilation));
    bool has_depth = has_weight(node) || node->op == OP_NORM;
    size_t group = node->groups ? node->channels / node->groups : 0;
    size_t head_size =
        larger(node->head_size, larger(node->delta.key_size, node->delta.value_size));
    return check_limit(graph, node, "group", group, MOST_DEPTH) &&
           check_limit(graph, node, "width", node->channels, MOST_CHANNELS) &&
           check_limit(graph, node, "window", reach, MOST_WINDOW) &&
           check_limit(graph, node, "head size", head_size, MOST_HEAD_SIZE) &&
           check_limit(graph, node, "depth", has_depth ? input_node(graph, node, 1)->channels : 0,
                       MOST_DEPTH);
}

bool npu_check_cache_rows(size_t rows, Error *error)
{
    return rows <= MOST_KEYS ||
           fail(error, SINEW_UNSUPPORTED,
                "a context of %zu tokens was asked for, but the NPU takes at most %d", rows,
                MOST_KEYS);
}

size_t npu_cache_size(const Node *node, size_t rows)
{
    return store_bytes(narrowed(node->head_size), narrowed(node->channels / node->head_size),
                       narrowed(rows));
}

size_t npu_state_size(const Command *command)
{
    return (size_t)state_bytes(command);
}

static void encode_steps(const Graph *graph, const Node *node, Command *command)
{
    static const StepKind kinds[] = {[MAP_COPY] = STEP_COPY,
                                     [MAP_RELU] = STEP_RELU,
                                     [MAP_SILU] = STEP_SILU,
                                     [MAP_GELU] = STEP_GELU,
                                     [MAP_GELU_TANH] = STEP_GELU_TANH,
                                     [MAP_ADD] = STEP_ADD,
                                     [MAP_MULTIPLY] = STEP_MULTIPLY,
                                     [MAP_MISH] = STEP_MISH,
                                     [MAP_MAXIMUM] = STEP_MAXIMUM,
                                     [MAP_SIGMOID] = STEP_SIGMOID,
                                     [MAP_TANH] = STEP_TANH};

    command->step_count = narrowed(node->step_count);
    for (size_t i = 0; i < node->step_count; i++) {
        command->steps[i].kind = kinds[node->steps[i]];
        command->steps[i].is_broadcast = is_broadcast(input_node(graph, node, OWN_INPUTS + i));
    }
}

static void encode_attention(const Graph *graph, const Node *node, size_t keys, Command *command)
{
    command->attention.head_size = narrowed(node->head_size);
    command->attention.keys = narrowed(keys);
    command->attention.key_heads = narrowed(input_node(graph, node, 1)->channels / node->head_size);
    command->attention.is_cached = input_node(graph, node, 1)->op == OP_CACHE;
    command->attention.gain = (float)(LOG2_E / sqrt((double)node->head_size));
}

static DeltaShape delta_shape(DeltaHeads heads)
{
    return (DeltaShape){narrowed(heads.key_heads), narrowed(heads.key_size),
                        narrowed(heads.value_size), heads.is_tiled};
}

static DspOperation operation_for(Op op)
{
    static const DspOperation operations[] = {[OP_APPEND] = DSP_COPY,
                                              [OP_LINEAR] = DSP_PRODUCT,
                                              [OP_CONV] = DSP_PRODUCT,
                                              [OP_POOL] = DSP_POOL,
                                              [OP_NORM] = DSP_NORM,
                                              [OP_ROPE] = DSP_ROPE,
                                              [OP_CACHE] = DSP_CACHE,
                                              [OP_ATTENTION] = DSP_ATTENTION,
                                              [OP_GATHER] = DSP_GATHER,
                                              [OP_CONCATENATE] = DSP_COPY,
                                              [OP_MAP] = DSP_MAP,
                                              [OP_RESHAPE] = DSP_COPY,
                                              [OP_GROUP_NORM] = DSP_GROUP_NORM,
                                              [OP_CAUSAL_CONV] = DSP_CAUSAL_CONV,
                                              [OP_DELTA] = DSP_DELTA,
                                              [OP_SLICE] = DSP_SLICE};
    return operations[op];
}

Command npu_command(NpuPrecision precision, const Graph *graph, Value value, const Buffer *buffers)
{
    const Node *node = &graph->nodes[value.id];
    const Node *first = input_node(graph, node, 0);
    Grid input = buffers[node->inputs[0].id].grid;
    size_t rows = grid_rows(buffers[value.id].grid);
    Command command = {.operation = operation_for(node->op),
                       .rows = narrowed(rows),
                       .channels = narrowed(node->channels)};
    encode_steps(graph, node, &command);

    switch (command.operation) {
    case DSP_COPY:
        command.copy.first_rows = narrowed(node->op == OP_RESHAPE ? rows : grid_rows(input));
        break;
    case DSP_PRODUCT:
        command.product.sweep = sweep_over(graph, node, input);
        command.product.form = weight_form(precision, graph, node);
        command.product.joins_previous = node->joins_previous;
        break;
    case DSP_POOL:
        command.pool = sweep_over(graph, node, input);
        break;
    case DSP_NORM:
        command.norm.width = narrowed(input_node(graph, node, 1)->channels);
        command.norm.is_centred = node->centred;
        command.norm.epsilon = node->epsilon;
        break;
    case DSP_GROUP_NORM:
        command.norm.width = narrowed(node->channels / node->groups);
        command.norm.epsilon = node->epsilon;
        break;
    case DSP_ROPE:
        command.rope.head_size = narrowed(node->head_size);
        command.rope.turned = narrowed(input_node(graph, node, 1)->channels);
        command.rope.pairs_neighbours = node->pairing == PAIR_NEIGHBOURS;
        break;
    case DSP_CACHE:
        command.rows = narrowed(grid_rows(input));
        command.cache.head_size = narrowed(node->head_size);
        command.cache.kept_rows = narrowed(rows - grid_rows(input));
        break;
    case DSP_ATTENTION:
        encode_attention(graph, node, grid_rows(buffers[node->inputs[1].id].grid), &command);
        break;
    case DSP_GATHER:
        command.gather.kind = reads_table(graph, node) ? table_kind(&first->matrix) : TABLE_F32;
        command.gather.table_rows = narrowed(grid_rows(input));
        command.gather.table_channels = narrowed(first->channels);
        break;
    case DSP_SLICE:
        command.slice.first = narrowed(node->first_channel);
        command.slice.of = narrowed(first->channels);
        break;
    case DSP_CAUSAL_CONV:
        command.recurrent.taps = narrowed(node->window.size);
        break;
    case DSP_DELTA:
        command.recurrent.delta = delta_shape(node->delta);
        break;
    default:
        break;
    }
    return command;
}
