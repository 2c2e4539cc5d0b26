/* Attention, and its cache. Without one, keys and values go into shared work in the same form. */
#include "kernels/softmax.h"
#include "kernels/tiles.h"
#include "ops/job.h"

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

/* One head of the keys that share a vector. */
static void store_task(const void *context, uint32_t task, uint32_t worker)
{
    const Storing *s = context;
    const Heads *heads = s->heads;
    uint32_t head = task % heads->heads;
    uint32_t start = (s->rows.first / VECTOR_LANES + task / heads->heads) * VECTOR_LANES;
    uint32_t end = lesser(start + VECTOR_LANES, s->rows.first + s->rows.count);
    uint32_t key = start > s->rows.first ? start : s->rows.first;
    HeadStore store = head_store(heads, head);

    uint32_t stride = heads->heads * heads->head_size;
    uint32_t offset = (key - s->rows.first) * stride + head * heads->head_size;
    Batch batch = {s->keys + offset, stride, end - key, heads->head_size,
                   &heads->job->worst[worker]};
    store_keys(&store, key, &batch, own_work(heads->job, worker));
    batch.values = s->values + offset;
    store_values(&store, key, &batch, own_work(heads->job, worker));
}

static void store_rows(const Heads *heads, const float *keys, const float *values, Range rows)
{
    uint32_t batches = units_for(rows.first + rows.count, VECTOR_LANES) - rows.first / VECTOR_LANES;
    crew_run(heads->job->machine->crew, batches * heads->heads, store_task,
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

/* A task is some tokens, with some of the heads that share one head of keys. */
typedef struct {
    Heads heads;
    AttentionLayout layout;
    uint32_t group, keys;
    uint32_t task_tokens, task_heads, token_parts, head_parts;
    const float *visible;
} Attention;

typedef struct {
    uint32_t offset; /* in the result */
    uint32_t first, end;
    const Vector *codes;
    uint32_t scale;
} Query;

/* A tile of queries as one thread works on it. */
typedef struct {
    View view;
    Real gains[TILE_HEIGHT];
    const Attention *attention;
    HeadStore store;
    Vector *own;
    const Query *queries;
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
    LeftBlock left[TILE_HEIGHT];
    t->first = UINT32_MAX;
    t->end = 0;
    for (uint32_t row = 0; row < t->rows; row++) {
        const Query *query = &t->queries[row];
        left[row] = (LeftBlock){query->codes, query->scale & ~(uint32_t)SCALE_EXPONENT};
        t->first = lesser(t->first, query->first / PANEL_COLUMNS * PANEL_COLUMNS);
        t->end = query->end > t->end ? query->end : t->end;
    }

    WordTile tile = {t->rows, left, .depth = padded_to(a->heads.head_size, DEPTH_UNIT),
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
    const Query *query = &t->queries[row];
    if (t->view.first != query->first || t->view.end != query->end)
        view_keys(&t->view, &t->store, query->first, query->end);

    Vector *codes = t->own + layout->weights + row * layout->row / 2;
    Vector *scales = t->own + layout->scales;
    int32_t exponent = (int32_t)(query->scale & SCALE_EXPONENT) - SCALE_BIAS;
    Real gain = softmax(&(Softmax){&t->view, exponent, t->own + row * layout->row, codes, scales});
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

    exponent = share_block_exponent(list + first * TILE_HEIGHT, end - first);
    t->gains[row] = (Real){gain.digits, add(gain.exponent, splat(exponent))};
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

    /* The exponent of 1 undoes the halves. */
    for (uint32_t i = 0; i < t->rows * PANEL_VECTORS; i++)
        totals[i] = floats_from_real(
            real_multiply((Real){totals[i], splat(1)}, t->gains[i / PANEL_VECTORS]));

    float *result = job_result(a->heads.job);
    for (uint32_t i = 0; i < t->rows * PANEL_VECTORS; i++)
        store_before(result + t->queries[i / PANEL_VECTORS].offset, a->heads.head_size,
                     panel * PANEL_COLUMNS + i % PANEL_VECTORS * VECTOR_LANES, totals[i]);
}

/* A token's heads come together, as they see the same keys. Returns how many queries there are. */
static uint32_t quantise_queries(const Attention *a, Range tokens, Range heads, uint32_t worker,
                                 Query *queries)
{
    const Job *job = a->heads.job;
    uint32_t head_size = a->heads.head_size;
    uint32_t channels = job->command->channels;
    uint32_t size = units_for(head_size, PANEL_COLUMNS);
    uint32_t start = tokens.first * channels + heads.first * head_size;
    Vector *codes = own_work(job, worker) + a->layout.queries;

    /* A batch's rows are evenly spaced, so it runs along whichever there are more of. */
    bool is_by_head = tokens.count >= heads.count;
    uint32_t step = is_by_head ? heads.count : 1;
    for (uint32_t i = 0; i < (is_by_head ? heads.count : tokens.count); i++) {
        uint32_t first = is_by_head ? i : i * heads.count;
        uint32_t offset = start + i * (is_by_head ? head_size : channels);
        Batch batch = {job_input(job, 0) + offset, is_by_head ? channels : head_size,
                       is_by_head ? tokens.count : heads.count, head_size, &job->worst[worker]};
        Lanes scales = {quantise_words(&batch, &(WordRows){codes + first * size, step * size, 0},
                                       &job->command->attention.gain)};
        for (uint32_t row = 0; row < batch.rows; row++)
            queries[first + row * step].scale = (uint32_t)scales.of[row];
    }

    Query *query = queries;
    for (uint32_t token = 0; token < tokens.count; token++) {
        /* Only a result that overlaps the ranges could have emptied one since they were checked. */
        Range keys = visible_keys(a, tokens.first + token);
        for (uint32_t head = 0; head < heads.count; head++, query++, codes += size)
            *query = (Query){start + token * channels + head * head_size, keys.first,
                             keys.first + (keys.count ? keys.count : 1), codes, query->scale};
    }
    return tokens.count * heads.count;
}

static void attend_task(const void *context, uint32_t task, uint32_t worker)
{
    const Attention *a = context;
    const Job *job = a->heads.job;
    uint32_t part = task / a->token_parts;
    uint32_t key_head = part / a->head_parts;
    Range tokens = piece_of(job->command->rows, a->task_tokens, task - part * a->token_parts);
    Range heads = piece_of(a->group, a->task_heads, part - key_head * a->head_parts);
    heads.first += key_head * a->group;

    Query queries[ATTENTION_ROWS];
    uint32_t count = quantise_queries(a, tokens, heads, worker, queries);

    Tile t;
    t.attention = a;
    t.store = head_store(&a->heads, key_head);
    t.own = own_work(job, worker);
    t.view.first = t.view.end = 0;
    t.view.ceilings = t.own + a->layout.view;
    t.view.key_shifts = t.view.ceilings + a->layout.row;
    t.view.value_factors = t.view.key_shifts + a->layout.row;

    for (uint32_t done = 0; done < count; done += TILE_HEIGHT) {
        t.queries = queries + done;
        t.rows = lesser(TILE_HEIGHT, count - done);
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

    a.task_heads = lesser(a.group, ATTENTION_ROWS);
    a.task_tokens = ATTENTION_ROWS / a.task_heads;
    a.head_parts = units_for(a.group, a.task_heads);
    a.token_parts = units_for(command->rows, a.task_tokens);
    crew_run(job->machine->crew, key_heads * a.head_parts * a.token_parts, attend_task, &a);
    return true;
}
