/* A graph's insides, for its passes, the back ends and the runtime. */
#ifndef SINEW_GRAPH_NODE_H
#define SINEW_GRAPH_NODE_H

#include "base/memory.h"
#include "graph/scope.h"

typedef enum {
    OP_CONSTANT,
    OP_READ,
    OP_APPEND,
    OP_TAP,
    OP_LINEAR,
    OP_CONV,
    OP_POOL,
    OP_NORM,
    OP_GROUP_NORM,
    OP_ROPE,
    OP_CACHE,
    OP_ATTENTION,
    OP_CAUSAL_CONV,
    OP_DELTA,
    OP_GATHER,
    OP_CONCATENATE,
    OP_RESHAPE,
    OP_SLICE,
    OP_MAP
} Op;

enum {
    /* An operation's own inputs come first, in the order that graph.h gives them. */
    OWN_INPUTS = 4,
    MAX_STEPS = 4,
    MAX_INPUTS = OWN_INPUTS + MAX_STEPS,
    MAX_STAGES = 32,
    MAX_SLOTS = 32,
    MAX_TAPS = 16 /* of a causal convolution */
};

/* Added to the squared length of the recurrence's queries and keys. */
#define DELTA_EPSILON 1e-6f

typedef struct {
    Op op;
    Stage stage;
    size_t channels;

    /* Elementwise steps that follow the operation. Step i's operand is input OWN_INPUTS + i. */
    Value inputs[MAX_INPUTS];
    MapOp steps[MAX_STEPS];
    size_t step_count;

    size_t first_channel; /* slice */

    Matrix matrix;    /* constant */
    Slot slot;        /* read, append */
    bool replaces;    /* append */
    const char *name; /* tap */
    Window window;    /* conv, pool; of a causal conv, only the size */
    bool is_line;     /* conv: the rows are one line of pixels, and the window is one high */
    size_t head_size; /* attention, cache, rope */
    Pairing pairing;  /* rope */
    float epsilon;    /* norm, group norm */
    bool centred;     /* norm */
    size_t groups;    /* group norm */
    DeltaHeads delta; /* delta */

    bool is_delicate;   /* linear, attention */
    bool is_ternary;    /* linear */
    float ternary_step; /* or 0, for the weight's mean size */
    bool is_unrounded;  /* tap */

    bool is_sensitive; /* a projection whose errors count most, so i8 takes two passes for it */
    bool is_result;    /* a stage appends it to a slot */
    bool is_constant;  /* stored, or computed from constants alone */
    bool is_flat;      /* a constant whose groups have no peaks to speak of */
    bool is_one_row;   /* at run time, whatever the request */
    bool is_live;
    bool joins_previous; /* runs as one job with the node scheduled before it */
} Node;

typedef struct {
    const char *name;
    size_t channels;
} SlotInfo;

struct Graph {
    Error *error;
    Region region;

    /* In an order in which they can run. Node 0 stands for NO_VALUE. */
    Node *nodes;
    size_t node_count, node_capacity;

    /* An open-addressed index of the pure nodes. */
    uint32_t *known;
    size_t known_capacity;

    const char *stages[MAX_STAGES];
    bool is_delicate[MAX_STAGES], is_seldom[MAX_STAGES];
    size_t stage_count;
    SlotInfo slots[MAX_SLOTS];
    size_t slot_count;

    const TensorSet *tensors;
    bool *tensor_is_claimed;
    const Renaming *renamings;
    size_t renaming_count;
};

/* Returns an identical earlier node if there is one, so that nothing is computed twice. */
Value graph_add(Graph *graph, Node node);

/* Latches an error for a mistake in a model's description, unless `holds`. */
bool graph_require(Graph *graph, bool holds, const char *rule);

/* Latches an error unless the value is a stored constant. */
Matrix stored_matrix(Graph *graph, Value stored);

const char *op_name(Op op);

/* Whether a scheduled node is work for a device. */
static inline bool is_operation(const Node *node)
{
    return node->op != OP_READ && node->op != OP_TAP;
}

static inline const Matrix *stored_weight(const Graph *graph, const Node *node)
{
    return &graph->nodes[node->inputs[1].id].matrix;
}

static inline bool has_weight(const Node *node)
{
    return node->op == OP_LINEAR || node->op == OP_CONV;
}

static inline bool has_state(const Node *node)
{
    return node->op == OP_CAUSAL_CONV || node->op == OP_DELTA;
}

/* The key head of a recurrence's value head. */
static inline size_t delta_key_head(DeltaHeads heads, size_t value_head)
{
    return heads.is_tiled ? value_head % heads.key_heads
                          : value_head / (heads.value_heads / heads.key_heads);
}

static inline size_t window_lines(const Node *node)
{
    return node->is_line ? 1 : node->window.size;
}

/* Whether a projection runs in i8 whatever the precision: its weight is quantised, and its stage
 * has its bit in `byte_stages`. */
bool keeps_bytes(const Graph *graph, const Node *node, uint32_t byte_stages);

/* Whether a projection stays in i16 under i8: it is narrow, and not quantised yet. It brings in a
 * state or gives out actions or gates. All of a result passes through it, for next to no work.
 * So does a delicate one. */
bool keeps_words(const Graph *graph, const Node *node);

/* By itself, or with its stage. */
bool is_marked_delicate(const Graph *graph, const Node *node);

/* Whether a projection is marked delicate, and its weight not quantised yet. The CPU runs it
 * one precision above the model's. */
bool is_delicate(const Graph *graph, const Node *node);

/* Convolutions of pixels, and shallow ones, come first in a network, where signals ride on large
 * offsets that the next norm cancels. In i16 they would cause much of its error, and save little.
 */
bool is_early_convolution(const Graph *graph, const Node *node);

/* Whether the input is read where it is stored, instead of as rows of floats. */
bool reads_in_place(const Graph *graph, const Node *node, size_t input);

/* Whether the value is a single row, which applies to every row of the other operand. */
static inline bool is_broadcast(const Node *operand)
{
    return operand->op == OP_CONSTANT ? operand->matrix.rows == 1 : operand->is_one_row;
}

/* A value at run time. */
typedef struct {
    float *values;
    Grid grid;
} Buffer;

/* The grid that an operation gives, from its inputs' buffers. No grid shrinks when an input's
 * grows, which lets one memory plan serve every request. */
Grid node_grid(const Graph *graph, const Node *node, const Buffer *buffers);

/* Checks that the rows of the operation's inputs agree with each other. */
bool node_check_rows(const Graph *graph, Value value, const Buffer *buffers, Error *error);

/* Checks that a gather names only rows of its table. Any other node passes. */
bool node_check_indices(const Graph *graph, const Node *node, const Buffer *buffers, Error *error);

#endif
