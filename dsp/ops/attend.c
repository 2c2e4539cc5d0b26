/* Attention, and its cache. Without one, keys and values go into shared work in the same form. */
#include <stddef.h>

#include "kernels/rows.h"
#include "kernels/softmax.h"
#include "ops/job.h"

enum {
    ATTENTION_ROWS = 4 * TILE_HEIGHT
};

typedef struct {
    const Job *job;
    HeadStore store; /* the first head's */
    uint32_t head_size, heads;
} Heads;

static Heads heads_at(const Job *job, void *memory, uint32_t head_size, uint32_t heads)
{
    StoreLayout layout = store_layout(head_size);
    return (Heads){job, {memory, heads * layout.head, layout}, head_size, heads};
}

static HeadStore head_store(const Heads *heads, uint32_t head)
{
    HeadStore store = heads->store;
    store.first_block += head * store.layout.head;
    return store;
}

typedef struct {
    const Heads *heads;
    const float *keys, *values;
    Range rows; /* of the store */
} Storing;

/* One head of the keys that fall in one panel. */
static void store_task(const void *context, uint32_t task, uint32_t worker)
{
    const Storing *s = context;
    const Heads *heads = s->heads;
    uint32_t head = task % heads->heads;
    uint32_t start = (s->rows.first / PANEL_COLUMNS + task / heads->heads) * PANEL_COLUMNS;
    uint32_t end = lesser(start + PANEL_COLUMNS, s->rows.first + s->rows.count);
    HeadStore store = head_store(heads, head);

    for (uint32_t key = start > s->rows.first ? start : s->rows.first; key < end; key++) {
        uint32_t at = ((key - s->rows.first) * heads->heads + head) * heads->head_size;
        store_key_and_value(&store, key, s->keys + at, s->values + at, heads->head_size,
                            &heads->job->worst[worker]);
    }
}

static void store_rows(const Heads *heads, const float *keys, const float *values, Range rows)
{
    uint32_t panels =
        units_for(rows.first + rows.count, PANEL_COLUMNS) - rows.first / PANEL_COLUMNS;
    crew_run(heads->job->machine->crew, panels * heads->heads, store_task,
             &(Storing){heads, keys, values, rows});
}

void run_cache_append(const Job *job)
{
    const Command *command = job->command;
    uint32_t head_size = command->cache.head_size;
    Heads heads = heads_at(job, job_result(job), head_size, command->channels / head_size);
    store_rows(&heads, job_input(job, 0), job_input(job, 1),
               (Range){command->cache.kept_rows, command->rows});
}

/* A key head's queries are its group's heads of each token in turn. */
typedef struct {
    Heads heads;
    AttentionLayout layout;
    uint32_t group, keys, tasks_for_head;
    const float *visible;
} Attention;

typedef struct {
    uint32_t offset; /* in the queries, and in the result */
    uint32_t first, end;
    Vector exponent; /* of its scores, and later of its result */
    Vector gain;
} Query;

/* A tile of queries as one thread works on it. */
typedef struct {
    const Attention *attention;
    HeadStore store;
    View view;
    Vector *own, *worst;
    Query queries[TILE_HEIGHT];
    uint32_t rows, first, end; /* the keys are those that any query sees, from a panel's start */
} Tile;

/* An empty range if the floats do not give one. */
static Range visible_keys(const Attention *a, uint32_t token)
{
    if (!a->visible)
        return (Range){0, a->keys};

    uint32_t first = index_from_float(a->visible + 2 * token, a->keys);
    uint32_t end = index_from_float(a->visible + 2 * token + 1, a->keys);
    return first < end && end <= a->keys ? (Range){first, end - first} : (Range){0, 0};
}

static void score(Tile *t)
{
    const Attention *a = t->attention;
    const Job *job = a->heads.job;
    uint32_t head_size = a->heads.head_size;
    LeftBlock left[TILE_HEIGHT];

    for (uint32_t row = 0; row < t->rows; row++) {
        Vector scaled[MOST_HEAD_SIZE / VECTOR_LANES];
        Vector *codes = t->own + a->layout.queries + row * units_for(head_size, PANEL_COLUMNS);
        scale_floats((float *)scaled, job_input(job, 0) + t->queries[row].offset, head_size,
                     &job->command->attention.gain);
        Lanes scale = {quantise_words((const float *)scaled, head_size, codes, NULL, t->worst)};
        t->queries[row].exponent =
            subtract(bits_and(scale.vector, splat(SCALE_EXPONENT)), splat(SCALE_BIAS));
        left[row] = (LeftBlock){codes, (uint32_t)scale.of[0] & ~(uint32_t)SCALE_EXPONENT};
    }

    WordTile tile = {t->rows, left, .depth = padded_to(head_size, DEPTH_UNIT),
                     .stride = a->layout.row};
    for (uint32_t key = t->first; key < t->end; key += PANEL_COLUMNS) {
        tile.scales = key_panel(&t->store, key);
        tile.codes = tile.scales + PANEL_VECTORS;
        tile.totals = t->own + key / VECTOR_LANES;
        multiply_words(&tile);
    }
}

/* Lists a query's blocks of weights, which are zero for the keys that only others see. */
static void weigh(Tile *t, uint32_t row)
{
    const AttentionLayout *layout = &t->attention->layout;
    Query *query = &t->queries[row];
    if (t->view.first != query->first || t->view.end != query->end)
        view_keys(&t->view, &t->store, query->first, query->end);

    Vector *codes = t->own + layout->weights + row * layout->row / 2;
    Vector *scales = t->own + layout->scales;
    Real gain =
        softmax(&(Softmax){&t->view, query->exponent, t->own + row * layout->row, codes, scales});
    for (uint32_t i = t->first / PANEL_COLUMNS; i < query->first / PANEL_COLUMNS; i++)
        codes[i] = zeros();
    for (uint32_t i = units_for(query->end, PANEL_COLUMNS); i * PANEL_COLUMNS < t->end; i++)
        codes[i] = zeros();

    LeftBlock *list = (LeftBlock *)(t->own + layout->blocks) + row;
    uint32_t first = query->first / WORD_BLOCK;
    uint32_t end = units_for(query->end, WORD_BLOCK);
    for (uint32_t key = t->first; key < t->end; key = padded_to(key + 1, WORD_BLOCK)) {
        uint32_t block = key / WORD_BLOCK;
        uint32_t scale = block >= first && block < end ? *(const uint32_t *)&scales[block] : 0;
        list[block * TILE_HEIGHT] = (LeftBlock){codes + key / PANEL_COLUMNS, scale};
    }

    int32_t exponent = share_block_exponent(list + first * TILE_HEIGHT, end - first);
    query->exponent = add(gain.exponent, splat(exponent));
    query->gain = gain.digits;
}

static void mix(const Tile *t, uint32_t panel)
{
    const Attention *a = t->attention;
    const LeftBlock *lists = (const LeftBlock *)(t->own + a->layout.blocks);
    const Vector halves[PANEL_VECTORS] = {splat(1 << 30), splat(1 << 30)};
    Vector totals[TILE_HEIGHT * PANEL_VECTORS];

    WordTile tile = {t->rows, .scales = halves, .totals = totals, .stride = PANEL_VECTORS};
    for (uint32_t key = t->first; key < t->end; key += tile.depth) {
        tile.left = lists + key / WORD_BLOCK * TILE_HEIGHT;
        tile.codes = value_codes(&t->store, key, panel);
        tile.depth = lesser(padded_to(key + 1, WORD_BLOCK), padded_to(t->end, DEPTH_UNIT)) - key;
        multiply_words(&tile);
        tile.accumulates = true;
    }

    float *result = job_result(a->heads.job);
    for (uint32_t row = 0; row < t->rows; row++) {
        const Query *query = &t->queries[row];
        Real gain = {query->gain, query->exponent};
#pragma GCC unroll 2
        for (uint32_t i = 0; i < PANEL_VECTORS; i++) {
            Real sum = {totals[row * PANEL_VECTORS + i], splat(1)}; /* which undoes the half */
            store_before(result + query->offset, a->heads.head_size,
                         panel * PANEL_COLUMNS + i * VECTOR_LANES,
                         floats_from_real(real_multiply(sum, gain)));
        }
    }
}

static void attend_task(const void *context, uint32_t task, uint32_t worker)
{
    const Attention *a = context;
    const Job *job = a->heads.job;
    uint32_t head = task / a->tasks_for_head;
    Range rows = piece_of(job->command->rows * a->group, ATTENTION_ROWS, task % a->tasks_for_head);
    uint32_t token = rows.first / a->group;
    uint32_t member = rows.first % a->group;

    Tile t;
    t.attention = a;
    t.store = head_store(&a->heads, head);
    t.own = own_work(job, worker);
    t.worst = &job->worst[worker];
    t.view.first = t.view.end = 0;
    t.view.ceilings = t.own + a->layout.view;
    t.view.key_shifts = t.view.ceilings + a->layout.row;
    t.view.value_factors = t.view.key_shifts + a->layout.row;

    for (uint32_t done = 0; done < rows.count; done += TILE_HEIGHT) {
        t.rows = lesser(TILE_HEIGHT, rows.count - done);
        t.first = UINT32_MAX;
        t.end = 0;
        for (Query *query = t.queries; query < t.queries + t.rows; query++) {
            /* Only a result that overlaps the ranges could have made one empty since they were
             * checked. */
            Range keys = visible_keys(a, token);
            query->first = keys.first;
            query->end = keys.first + (keys.count ? keys.count : 1);
            query->offset =
                token * job->command->channels + (head * a->group + member) * a->heads.head_size;
            t.first = lesser(t.first, keys.first / PANEL_COLUMNS * PANEL_COLUMNS);
            t.end = query->end > t.end ? query->end : t.end;

            member = member + 1 == a->group ? 0 : member + 1;
            token += member == 0;
        }

        score(&t);
        for (uint32_t row = 0; row < t.rows; row++)
            weigh(&t, row);
        for (uint32_t panel = 0; panel * PANEL_COLUMNS < a->heads.head_size; panel++)
            mix(&t, panel);
    }
}

bool run_attend(const Job *job)
{
    const Command *command = job->command;
    uint32_t head_size = command->attention.head_size;
    uint32_t key_heads = command->attention.key_heads;
    bool is_cached = command->attention.is_cached;
    void *memory = is_cached ? place_address(job->machine, command->inputs[1]) : job->shared;

    Attention a = {.heads = heads_at(job, memory, head_size, key_heads),
                   .layout = attention_layout(head_size, command->attention.keys),
                   .group = command->channels / head_size / key_heads,
                   .keys = command->attention.keys,
                   .visible = job_input(job, 3)};
    for (uint32_t token = 0; a.visible && token < command->rows; token++)
        if (visible_keys(&a, token).count == 0)
            return false;

    if (!is_cached)
        store_rows(&a.heads, job_input(job, 1), job_input(job, 2), (Range){0, a.keys});
    a.tasks_for_head = units_for(command->rows * a.group, ATTENTION_ROWS);
    crew_run(job->machine->crew, key_heads * a.tasks_for_head, attend_task, &a);
    return true;
}
