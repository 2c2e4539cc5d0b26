/* Fused attention. Keys and values come packed from a cache, or are packed first, in blocks of
 * BLOCK keys. Each task takes a few queries through the blocks with a running softmax, so no score
 * matrix exists. The heads that share keys count as neighbouring queries, and so read them once. */
#include <math.h>
#include <string.h>

#include "backend/cpu/passing.h"
#include "kernels/constants.h"

enum {
    QUERY_ROWS = 9 * TILE_ROWS
};

/* Below every real score, yet finite, so that a block with nothing visible gives weights of 0. */
#define LOWEST_PEAK (-3e38f)

typedef struct {
    const Job *job;
    Input queries, visible;
    Value cache; /* or NO_VALUE */
    size_t key_count, key_blocks, key_heads, sharing_heads;
    size_t head_size, padded_head_size;
    bool keys_are_integer;
    Tiling tiling;    /* of each key head's queries, and of its columns of values */
    Span seen_blocks; /* by one token whose work is shared out */
} Attention;

typedef struct {
    size_t first, end;
} KeyRange;

typedef struct {
    KeyRange *ranges;
    float *queries, *scores, *outputs, *peaks, *totals;
    Codes query_codes, weight_codes;
} AttentionScratch;

static AttentionScratch carve_scratch(Carver *carver, const Attention *a)
{
    AttentionScratch scratch;
    scratch.ranges = carve(carver, QUERY_ROWS, sizeof(KeyRange));
    scratch.queries = carve(carver, QUERY_ROWS * a->padded_head_size, sizeof(float));
    scratch.scores = carve(carver, QUERY_ROWS * BLOCK, sizeof(float));
    scratch.outputs = carve(carver, QUERY_ROWS * a->padded_head_size, sizeof(float));
    scratch.peaks = carve(carver, QUERY_ROWS, sizeof(float));
    scratch.totals = carve(carver, QUERY_ROWS, sizeof(float));
    scratch.query_codes = carve_codes(carver, QUERY_ROWS, a->head_size);
    scratch.weight_codes = carve_codes(carver, QUERY_ROWS, BLOCK);
    return scratch;
}

static Attention describe(const Call *call)
{
    const Node *node = call_node(call, 0);
    Input keys = call_input(call, 1);
    Attention a = {.queries = call_input(call, 0),
                   .visible = call_input(call, 3),
                   .key_count = grid_rows(keys.grid),
                   .key_heads = keys.channels / node->head_size,
                   .head_size = node->head_size,
                   .padded_head_size = round_up(node->head_size, PANEL)};
    a.key_blocks = divide_up(a.key_count, BLOCK);
    a.sharing_heads = a.queries.channels / keys.channels;
    if (call->graph->nodes[node->inputs[1].id].op == OP_CACHE)
        a.cache = node->inputs[1];
    a.keys_are_integer =
        a.cache.id ? call->cpu->arithmetic != IN_F32 : passing_keys_are_integer(call);
    return a;
}

ScratchSize attention_scratch_size(const Call *call)
{
    Attention a = describe(call);
    Carver measure = {0};
    carve_scratch(&measure, &a);

    ScratchSize size = {
        size_product(a.key_heads * a.sharing_heads * BLOCK * sizeof(float), a.key_blocks), 0};
    if (!a.cache.id)
        size = passing_scratch_size(call);
    size.each_worker = larger(size.each_worker, measure.used);
    return size;
}

/* The block of these keys, from the first of them, which starts a panel. */
static KeyBlock key_block(const Attention *a, size_t key_head, Span keys)
{
    size_t index = keys.first / BLOCK;
    size_t skipped = keys.first % BLOCK;
    KeyBlock block = a->cache.id ? cached_block(a->job, a->cache, key_head, index)
                                 : passing_block(a->job, key_head, index);

    block.keys.codes += skipped / PANEL * block.keys.stride;
    block.values.codes += panels_to_depth(block.values, skipped).words * LINE;
    if (block.keys.is_integer)
        block.keys.scales += skipped;
    if (block.row_scales)
        block.row_scales += skipped;
    return block;
}

static Left make_left(const Attention *a, bool is_integer, const Codes *codes, size_t rows,
                      size_t depth, Source source)
{
    if (!is_integer)
        return left_of_floats(source);

    encode_rows(a->job->kernels, codes, (Span){0, rows}, depth, source);
    return left_of_codes(codes);
}

static void multiply_all(const Attention *a, Matmul product, Span panels)
{
    float *sums = product.sums.values;
    for (size_t index = 0; (product.panels = panel_group(panels, index)).count > 0; index++) {
        product.sums.values = sums + product.panels.first * PANEL;
        matmul(a->job->kernels, &product);
    }
}

/* A task's queries. Query i is one of the sharing heads of row i / sharing_heads. */
typedef struct {
    size_t key_head;
    Span span;
} Queries;

static size_t query_offset(const Attention *a, Queries queries, size_t index)
{
    size_t query = queries.span.first + index;
    size_t head = queries.key_head * a->sharing_heads + query % a->sharing_heads;
    return query / a->sharing_heads * a->queries.channels + head * a->head_size;
}

static size_t key_at(const Attention *a, float place)
{
    return place > 0 ? (size_t)fminf(place, (float)a->key_count) : 0;
}

static KeyRange visible_keys(const Attention *a, size_t token)
{
    if (!a->visible.values)
        return (KeyRange){0, a->key_count};

    const float *range = input_from(a->visible, token).values;
    return (KeyRange){key_at(a, range[0]), key_at(a, range[1])};
}

/* The softmax's scale and its change to base 2 are folded into the queries. Returns the keys that
 * any of them sees. */
static KeyRange begin_queries(const Attention *a, Queries queries, const AttentionScratch *s)
{
    float factor = LOG2_E / sqrtf((float)a->head_size);
    KeyRange seen = {a->key_count, 0};
    for (size_t row = 0; row < queries.span.count; row++) {
        const float *query = a->queries.values + query_offset(a, queries, row);
        for (size_t i = 0; i < a->head_size; i++)
            s->queries[row * a->padded_head_size + i] = query[i] * factor;
        s->peaks[row] = LOWEST_PEAK;
        s->totals[row] = 0;

        s->ranges[row] = visible_keys(a, (queries.span.first + row) / a->sharing_heads);
        seen.first = smaller(seen.first, s->ranges[row].first);
        seen.end = larger(seen.end, s->ranges[row].end);
    }

    memset(s->outputs, 0, queries.span.count * a->padded_head_size * sizeof(float));
    return seen;
}

static size_t place_in(Span keys, size_t key)
{
    return key > keys.first ? smaller(key - keys.first, keys.count) : 0;
}

/* Hides the keys outside each query's range, and the padding of the last panel. */
static void hide_keys(const KeyRange *ranges, size_t rows, Span keys, float *scores)
{
    for (size_t row = 0; row < rows; row++, scores += BLOCK) {
        for (size_t key = place_in(keys, ranges[row].first); key > 0; key--)
            scores[key - 1] = -INFINITY;
        for (size_t key = place_in(keys, ranges[row].end); key < round_up(keys.count, PANEL); key++)
            scores[key] = -INFINITY;
    }
}

static Span blocks_of(KeyRange seen)
{
    size_t first = seen.first / BLOCK;
    return (Span){first, seen.first < seen.end ? divide_up(seen.end, BLOCK) - first : 0};
}

/* Hidden keys add exact zeros, so leaving some of them out changes no bit, as long as the others
 * keep their lanes. */
static Span seen_keys(KeyRange seen, size_t block)
{
    size_t first = larger(block * BLOCK, seen.first / PANEL * PANEL);
    return (Span){first, smaller((block + 1) * BLOCK, seen.end) - first};
}

static Left left_of_queries(const Attention *a, const AttentionScratch *s, size_t rows)
{
    return make_left(a, a->keys_are_integer, &s->query_codes, rows, a->head_size,
                     (Source){s->queries, a->padded_head_size});
}

static void score_block(const Attention *a, size_t rows, Left queries, const KeyBlock *block,
                        Span keys, float *scores)
{
    multiply_all(a, (Matmul){rows, queries, &block->keys, .sums = {scores, BLOCK}},
                 (Span){0, divide_up(keys.count, PANEL)});
}

/* Adds the block's values, in these panels, to the outputs. */
static void weigh_block(const Attention *a, const AttentionScratch *s, size_t rows,
                        const KeyBlock *block, Span keys, Span panels)
{
    const Kernels *kernels = a->job->kernels;
    size_t padded_keys = round_up(keys.count, PANEL);
    Target scores = {s->scores, BLOCK};
    Source weights = {s->scores, BLOCK};
    Target outputs = {s->outputs, a->padded_head_size};

    hide_keys(s->ranges, rows, keys, s->scores);
    kernels->softmax(
        &(Softmax){rows, padded_keys, a->padded_head_size, scores, outputs, s->peaks, s->totals});
    if (block->row_scales)
        kernels->map(
            &(Map){MAP_MULTIPLY, rows, padded_keys, weights, {block->row_scales, 0}, scores});

    Panels values = panels_to_depth(block->values, keys.count);
    Left left = make_left(a, values.is_integer, &s->weight_codes, rows, keys.count, weights);
    multiply_all(a, (Matmul){rows, left, &values, .sums = outputs, .accumulate = true}, panels);
}

static void write_outputs(const Attention *a, const AttentionScratch *s, Queries queries,
                          Span panels)
{
    size_t end = smaller((panels.first + panels.count) * PANEL, a->head_size);
    for (size_t row = 0; row < queries.span.count; row++) {
        float *target = a->job->output.values + query_offset(a, queries, row);
        float share = 1 / s->totals[row];
        for (size_t i = panels.first * PANEL; i < end; i++)
            target[i] = s->outputs[row * a->padded_head_size + i] * share;
    }
}

static void attend_task(const void *context, size_t task, size_t worker)
{
    const Attention *a = context;
    Carver carver = worker_scratch(a->job, worker);
    AttentionScratch s = carve_scratch(&carver, a);

    Queries queries = {task / a->tiling.row_blocks,
                       tiling_rows(&a->tiling, task % a->tiling.row_blocks)};
    size_t rows = queries.span.count;
    Span panels = {0, a->padded_head_size / PANEL};
    KeyRange seen = begin_queries(a, queries, &s);
    Left left = left_of_queries(a, &s, rows);

    Span blocks = blocks_of(seen);
    for (size_t i = 0; i < blocks.count; i++) {
        Span keys = seen_keys(seen, blocks.first + i);
        KeyBlock block = key_block(a, queries.key_head, keys);
        score_block(a, rows, left, &block, keys, s.scores);
        weigh_block(a, &s, rows, &block, keys, panels);
    }
    write_outputs(a, &s, queries, panels);
}

/* One token has a task for each key head, which may not go evenly between the threads. They then
 * share out the blocks of keys, and after that the columns of values, with the same arithmetic. */

static float *shared_scores(const Attention *a, size_t key_head, size_t seen_block)
{
    float *scores = (float *)a->job->workspace->scratch;
    return scores + (key_head * a->seen_blocks.count + seen_block) * a->sharing_heads * BLOCK;
}

static void score_task(const void *context, size_t task, size_t worker)
{
    const Attention *a = context;
    Carver carver = worker_scratch(a->job, worker);
    AttentionScratch s = carve_scratch(&carver, a);

    size_t rows = a->sharing_heads;
    size_t head = task / a->seen_blocks.count;
    size_t index = task % a->seen_blocks.count;
    KeyRange seen = begin_queries(a, (Queries){head, {0, rows}}, &s);
    Span keys = seen_keys(seen, a->seen_blocks.first + index);
    KeyBlock block = key_block(a, head, keys);
    score_block(a, rows, left_of_queries(a, &s, rows), &block, keys, shared_scores(a, head, index));
}

static void weigh_task(const void *context, size_t task, size_t worker)
{
    const Attention *a = context;
    Carver carver = worker_scratch(a->job, worker);
    AttentionScratch s = carve_scratch(&carver, a);

    size_t rows = a->sharing_heads;
    size_t parts = a->tiling.column_parts;
    Queries queries = {task / parts, {0, rows}};
    Span panels = share_of(a->padded_head_size / PANEL, parts, task % parts);
    KeyRange seen = begin_queries(a, queries, &s);

    for (size_t index = 0; index < a->seen_blocks.count; index++) {
        Span keys = seen_keys(seen, a->seen_blocks.first + index);
        KeyBlock block = key_block(a, queries.key_head, keys);
        memcpy(s.scores, shared_scores(a, queries.key_head, index), rows * BLOCK * sizeof(float));
        weigh_block(a, &s, rows, &block, keys, panels);
    }
    write_outputs(a, &s, queries, panels);
}

static size_t parts_of_values(const Attention *a)
{
    if (!a->cache.id || a->job->rows > 1 || a->tiling.row_blocks > 1 || a->seen_blocks.count <= 1)
        return 1;

    size_t parts = 1;
    while (parts * PANEL < a->head_size && a->key_heads * parts % pool_threads(a->job->pool) != 0)
        parts++;
    return parts;
}

void run_attention(const Job *job)
{
    Attention a = describe(job->call);
    size_t queries = job->rows * a.sharing_heads;
    a.job = job;
    a.tiling = (Tiling){queries, divide_up(queries, QUERY_ROWS), 1};
    a.seen_blocks = blocks_of(visible_keys(&a, 0));
    a.tiling.column_parts = parts_of_values(&a);

    if (!a.cache.id)
        pack_passing_blocks(job);
    if (a.tiling.column_parts == 1) {
        pool_run(job->pool, a.key_heads * a.tiling.row_blocks, attend_task, &a);
        return;
    }

    pool_run(job->pool, a.key_heads * a.seen_blocks.count, score_task, &a);
    pool_run(job->pool, a.key_heads * a.tiling.column_parts, weigh_task, &a);
}
