/* Attention. Without a cache, keys and values go into shared work in the same form. */
#include "kernels/softmax.h"
#include "kernels/tiles.h"
#include "ops/heads.h"

/* A task is some tokens, with some of the heads that share one head of keys. */
typedef struct {
    Heads heads;
    AttentionLayout layout;
    uint32_t group, keys;
    uint32_t task_tokens, task_heads, token_parts, head_parts;
    const float *visible;
} Attention;

/* A task's. A token's heads come together, as they see the same keys. */
typedef struct {
    Lanes factors, exponents;
    Lanes code_offsets;
    uint32_t offsets[ATTENTION_ROWS]; /* in the result */
    Range keys[ATTENTION_ROWS];
    uint32_t count;
} Queries;

/* A tile of queries as one thread works on it. */
typedef struct {
    View view;
    Lanes gains, exponents, weight_offsets;
    const Attention *attention;
    HeadStore store;
    Vector *own;
    const Queries *queries;
    Range rows;
    uint32_t first, end; /* the keys that any query sees, from a panel's start */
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
    const Queries *queries = t->queries;
    t->first = UINT32_MAX;
    t->end = 0;
    for (uint32_t row = 0; row < t->rows.count; row++) {
        Range keys = queries->keys[t->rows.first + row];
        t->first = lesser(t->first, keys.first / PANEL_COLUMNS * PANEL_COLUMNS);
        t->end = keys.first + keys.count > t->end ? keys.first + keys.count : t->end;
    }

    WordTile tile = {t->rows.count,
                     t->own + a->layout.queries,
                     queries->code_offsets.of + t->rows.first,
                     queries->factors.of + t->rows.first,
                     .depth = padded_to(a->heads.head_size, DEPTH_UNIT),
                     .stride = a->layout.row};
    for (uint32_t key = t->first; key < t->end; key += PANEL_COLUMNS) {
        tile.scales = key_panel(&t->store, key);
        tile.codes = tile.scales + PANEL_VECTORS;
        tile.totals = t->own + key / VECTOR_LANES;
        multiply_words(&tile);
    }
}

/* A query's weights are zero for the keys that only others see, and no scale depends on those. */
static void weigh(Tile *t)
{
    const AttentionLayout *layout = &t->attention->layout;
    Vector *scales = t->own + layout->scales;
    uint32_t first_block = t->first / WORD_BLOCK;
    uint32_t end_block = units_for(t->end, WORD_BLOCK);
    for (uint32_t block = first_block; block < end_block; block++)
        scales[block] = zeros();

    Vector highs[TILE_HEIGHT];
    Vector lows[TILE_HEIGHT];
    Vector blocks = splat(1);
    Vector exponents = zeros();
    for (uint32_t row = 0; row < t->rows.count; row++) {
        Range keys = t->queries->keys[t->rows.first + row];
        uint32_t end = keys.first + keys.count;
        if (t->view.first != keys.first || t->view.end != end)
            view_keys(&t->view, &t->store, keys.first, end);

        Vector *codes = t->own + layout->weights + row * layout->row / 2;
        for (uint32_t i = t->first / PANEL_COLUMNS; i < keys.first / PANEL_COLUMNS; i++)
            codes[i] = zeros();
        for (uint32_t i = units_for(end, PANEL_COLUMNS); i * PANEL_COLUMNS < t->end; i++)
            codes[i] = zeros();

        Tally sum = softmax(&(Softmax){&t->view, t->queries->exponents.of[t->rows.first + row],
                                       t->own + row * layout->row, codes, scales, row});
        highs[row] = sum.high;
        lows[row] = sum.low;
        blocks = with_lane(blocks, row,
                           splat((int32_t)(units_for(end, WORD_BLOCK) - keys.first / WORD_BLOCK)));
        exponents = with_lane(exponents, row, t->view.value_exponent);
    }

    Real gains = softmax_gains(highs, lows, t->rows.count);
    Vector shared = share_block_exponents(scales + first_block, end_block - first_block, 1, blocks);
    t->gains.vector = gains.digits;
    t->exponents.vector = add(add(gains.exponent, exponents), shared);
}

static void mix(const Tile *t, uint32_t panel)
{
    const Attention *a = t->attention;
    const Vector halves[PANEL_VECTORS] = {splat(1 << 30), splat(1 << 30)};
    Vector totals[TILE_HEIGHT * PANEL_VECTORS];

    WordTile tile = {t->rows.count, .offsets = t->weight_offsets.of, .scales = halves,
                     .totals = totals, .stride = PANEL_VECTORS};
    for (uint32_t key = t->first; key < t->end; key += tile.depth) {
        tile.left = t->own + a->layout.weights + key / PANEL_COLUMNS;
        tile.factors = (const int32_t *)(t->own + a->layout.scales + key / WORD_BLOCK);
        tile.codes = value_codes(&t->store, key, panel);
        tile.depth = lesser(padded_to(key + 1, WORD_BLOCK), padded_to(t->end, DEPTH_UNIT)) - key;
        multiply_words(&tile);
        tile.accumulates = true;
    }

    float *result = job_result(a->heads.job) + panel * PANEL_COLUMNS;
    uint32_t columns = a->heads.head_size - panel * PANEL_COLUMNS;
    for (uint32_t row = 0; row < t->rows.count; row++) {
        /* The exponent of 1 undoes the halves. */
        Real gain = {splat(t->gains.of[row]), splat(t->exponents.of[row])};
        const Vector *sums = totals + row * PANEL_VECTORS;
        Vector low = floats_from_real(real_multiply((Real){sums[0], splat(1)}, gain));
        Vector high = floats_from_real(real_multiply((Real){sums[1], splat(1)}, gain));

        float *target = result + t->queries->offsets[t->rows.first + row];
        store_before(target, columns, 0, low);
        store_before(target, columns, VECTOR_LANES, high);
    }
}

static void quantise_queries(const Attention *a, Range tokens, Range heads, uint32_t worker,
                             Queries *queries)
{
    const Job *job = a->heads.job;
    uint32_t head_size = a->heads.head_size;
    uint32_t channels = job->command->channels;
    uint32_t size = units_for(head_size, PANEL_COLUMNS);
    uint32_t start = tokens.first * channels + heads.first * head_size;
    Vector *codes = own_work(job, worker) + a->layout.queries;
    Lanes scales = {zeros()};

    /* A batch's rows are evenly spaced, so it runs along whichever there are more of. */
    bool is_by_head = tokens.count >= heads.count;
    uint32_t step = is_by_head ? heads.count : 1;
    for (uint32_t i = 0; i < (is_by_head ? heads.count : tokens.count); i++) {
        uint32_t first = is_by_head ? i : i * heads.count;
        uint32_t offset = start + i * (is_by_head ? head_size : channels);
        Batch batch = {job_input(job, 0) + offset, is_by_head ? channels : head_size,
                       is_by_head ? tokens.count : heads.count, head_size, &job->worst[worker]};
        Lanes found = {quantise_words(&batch, &(WordRows){codes + first * size, step * size, 0},
                                      &job->command->attention.gain)};
        for (uint32_t row = 0; row < batch.rows; row++)
            scales.of[first + row * step] = found.of[row];
    }
    queries->factors.vector = bits_and(scales.vector, splat(~SCALE_EXPONENT));
    queries->exponents.vector =
        subtract(bits_and(scales.vector, splat(SCALE_EXPONENT)), splat(SCALE_BIAS));

    uint32_t row = 0;
    for (uint32_t token = 0; token < tokens.count; token++) {
        /* Only a result that overlaps the ranges could have emptied one since they were checked. */
        Range keys = visible_keys(a, tokens.first + token);
        keys.count += keys.count == 0;
        for (uint32_t head = 0; head < heads.count; head++, row++) {
            queries->code_offsets.of[row] = (int32_t)(row * size * VECTOR_BYTES);
            queries->offsets[row] = start + token * channels + head * head_size;
            queries->keys[row] = keys;
        }
    }
    queries->count = row;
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

    Queries queries;
    quantise_queries(a, tokens, heads, worker, &queries);

    Tile t;
    t.attention = a;
    t.store = head_store(&a->heads, key_head);
    t.own = own_work(job, worker);
    t.view.first = t.view.end = 0;
    t.view.ceilings = t.own + a->layout.view;
    t.view.key_shifts = t.view.ceilings + a->layout.row;
    t.view.value_factors = t.view.key_shifts + a->layout.row;
    t.queries = &queries;
    for (uint32_t row = 0; row < TILE_HEIGHT; row++)
        t.weight_offsets.of[row] = (int32_t)(row * a->layout.row / 2 * VECTOR_BYTES);

    for (uint32_t tile = 0; tile * TILE_HEIGHT < queries.count; tile++) {
        t.rows = piece_of(queries.count, TILE_HEIGHT, tile);
        score(&t);
        weigh(&t);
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
