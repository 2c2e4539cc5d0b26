/* Describes a model as a graph of coarse operations.
 *
 * A value is rows of channels. Channels are fixed when the graph is built; rows are known only when
 * a request runs. The builder latches its first error, after which every call does nothing and
 * returns NO_VALUE, so model code needs no error handling. */
#ifndef SINEW_GRAPH_GRAPH_H
#define SINEW_GRAPH_GRAPH_H

#include "base/elementwise.h"
#include "base/sizes.h"
#include "base/tensor.h"

typedef struct Graph Graph;

typedef struct {
    uint32_t id;
} Value;

#define NO_VALUE ((Value){0})

/* How a value's rows are arranged: the pixels of a picture, or a sequence with a width of 1. */
typedef struct {
    size_t height, width;
} Grid;

static inline Grid sequence(size_t length)
{
    return (Grid){length, 1};
}

static inline size_t grid_rows(Grid grid)
{
    return size_product(grid.height, grid.width);
}

/* A square sliding window. */
typedef struct {
    size_t size, stride, padding, dilation;
} Window;

/* A side is 0 if the window does not fit. */
Grid window_grid(Window window, Grid input);

/* The tensors and the error must outlive the building of the graph. */
Graph *graph_create(const TensorSet *tensors, Error *error);
void graph_free(Graph *graph);
size_t channels_of(const Graph *graph, Value value);

/* ---- Stages and slots ---- */

/* A part of the model that a request runs as often as it needs to. */
typedef struct {
    uint32_t index;
} Stage;

/* Session memory that passes rows between the host and the stages. Each request starts with every
 * slot empty. Indices travel as floats, which hold them exactly up to 2^24. */
typedef struct {
    uint32_t index;
} Slot;

/* Later operations belong to this stage. Only constants are shared between stages. */
Stage stage_begin(Graph *graph, const char *name);

/* Of a stage that magnifies small errors, and whose ordinary products are little of the work. */
void mark_delicate(Graph *graph, Stage stage);

/* Of a stage that few requests run. If it is delicate too, it stays on the CPU. */
void mark_seldom(Graph *graph, Stage stage);

Slot slot_declare(Graph *graph, const char *name, size_t channels);
Value slot_read(Graph *graph, Slot slot);
void slot_append(Graph *graph, Slot slot, Value rows);

/* Of a slot that holds one row. Like a constant row it applies to every row of a sum or product,
 * and so does what it gathers, and a projection or an activation of either. */
Value slot_read_row(Graph *graph, Slot slot);

/* Overwrites the slot, so that a stage that runs in a loop can carry rows from turn to turn. It
 * must come after every use of the slot's old rows. */
void slot_replace(Graph *graph, Slot slot, Value rows);

/* Shows the value to a session's observer under this name, and returns it. */
Value tap(Graph *graph, const char *name, Value value);

/* The same for rows that project_ternary() is about to round. That magnifies the least difference,
 * so the observer that sees these may overwrite them with a reference's. */
Value tap_unrounded(Graph *graph, const char *name, Value value);

/* ---- Constants. An operation on constants alone runs once, at load. ---- */

/* The values live as long as the graph. */
Value constant(Graph *graph, Matrix values);
Value constant_floats(Graph *graph, const float *values, size_t rows, size_t channels);
Value constant_filled(Graph *graph, size_t rows, size_t channels, float value);

/* Zeroed floats that live as long as the graph, or NULL once there is an error. */
float *graph_floats(Graph *graph, size_t rows, size_t channels);

/* Views of a stored constant. */
Value slice_rows(Graph *graph, Value stored, Span rows);
Value slice_channels(Graph *graph, Value stored, Span channels);
Value transposed(Graph *graph, Value stored);
Value every_nth_row(Graph *graph, Value stored, size_t first, size_t step);

/* ---- Operations ---- */

/* x times the transpose of a constant that has one row for each output. */
Value project(Graph *graph, Value x, Value weight);

/* The same, as in a delicate stage: for a little work whose error the actions magnify. */
Value project_delicately(Graph *graph, Value x, Value weight);

/* BitNet's projection, which is the same in every precision. Each row of x is rounded to 255 levels
 * of its peak, and the weight to -1, 0 or 1 times `step`. With a step of 0 that is its mean size,
 * which does not suit a weight that has been rounded before. */
Value project_ternary(Graph *graph, Value x, Value weight, float step);

/* Each weight row is in PyTorch's order: input channel, then y, then x. */
Value convolve(Graph *graph, Value x, Value weight, Window window);
Value max_pool(Graph *graph, Value x, Window window);

/* In one dimension: the window slides along the rows. */
Value convolve_sequence(Graph *graph, Value x, Value weight, Window window);

/* Layer norm if `centred`, else RMS norm. `bias` may be NO_VALUE. A weight as wide as one head
 * normalises each head on its own. */
Value normalise(Graph *graph, Value x, Value weight, Value bias, float epsilon, bool centred);

/* Each group of neighbouring channels has one mean and variance, over all of the rows. */
Value normalise_groups(Graph *graph, Value x, Value weight, Value bias, float epsilon,
                       size_t groups);

/* Which channels of a head turn together. */
typedef enum {
    PAIR_HALVES,
    PAIR_NEIGHBOURS
} Pairing;

/* Rotary positions. The table has a row for each row of x: half a head of cosines, then sines. */
Value rope(Graph *graph, Value x, Value table, Pairing pairing);

/* Turns only the start of each head, as much of it as the table is wide. */
Value rope_part(Graph *graph, Value x, Value table, Pairing pairing, size_t head_size);

/* Adds rows to a cache that lasts between requests, after those that the runner says to keep. The
 * result stands for all of the cache, and serves only as both the keys and values of attention. */
Value cache_append(Graph *graph, Value keys, Value values, size_t head_size);

/* Grouped-query attention, scaled by 1 / sqrt(head_size). `visible` has, for each query, its first
 * key and one past its last. With NO_VALUE, every query sees every key. */
Value attention(Graph *graph, Value queries, Value keys, Value values, Value visible,
                size_t head_size);

/* The same without a mask, as in a delicate stage. */
Value delicate_attention(Graph *graph, Value queries, Value keys, Value values, size_t head_size);

/* Each row of `indices` yields the table rows that it names, side by side. */
Value gather(Graph *graph, Value table, Value indices);

/* The rows of `first`, then those of `second`. Either may be NO_VALUE. */
Value concatenate(Graph *graph, Value first, Value second);

/* The same values in the same order, as a sequence of rows of another width. */
Value reshape(Graph *graph, Value x, size_t channels);

/* What slice_channels() does for a stored constant, for any value. */
Value take_channels(Graph *graph, Value x, Span channels);

/* `b` has the rows of `a`, or is a constant of one row that applies to all of them. */
Value add(Graph *graph, Value a, Value b);
Value multiply(Graph *graph, Value a, Value b);
Value scale(Graph *graph, Value x, float factor);
Value clip(Graph *graph, Value x, float low, float high);
Value activate(Graph *graph, MapOp activation, Value x);

/* ---- Operations with a state that lasts between requests. They must all be in one stage. ---- */

/* Each channel on its own, over a row and those before it. The weight is a stored constant with a
 * row for each tap, oldest first. Zeros come before the first row of a sequence. */
Value convolve_causally(Graph *graph, Value x, Value weight);

/* Value heads share key heads in runs (0 0 1 1), or in turn (0 1 0 1) if they are tiled. */
typedef struct {
    size_t key_heads, value_heads, key_size, value_size;
    bool is_tiled;
} DeltaHeads;

/* The gated delta recurrence. `mixed` has all the queries, then the keys, then the values. The rest
 * have a channel for each value head, and `rates` is one row. With q and k scaled to length 1, each
 * row takes a head's state S, of key_size x value_size, through
 *
 *     S = S exp(rate softplus(pace))
 *     S = S + k sigmoid(strength) (v - k S)
 *
 * and gives q S / sqrt(key_size). */
Value gated_delta(Graph *graph, Value mixed, Value strengths, Value paces, Value rates,
                  DeltaHeads heads);

#endif
