#include "backend/cpu/passing.h"

enum {
    /* An odd number of cache lines keeps the channels out of each other's cache sets. */
    TURNED_STRIDE = BLOCK + LANES
};

typedef struct {
    float *turned_values; /* [channel][TURNED_STRIDE] */
    int16_t *space;
} PassingScratch;

static size_t key_count(const Call *call)
{
    return grid_rows(call_input(call, 1).grid);
}

static size_t head_count(const Call *call)
{
    return call_input(call, 1).channels / call_node(call, 0)->head_size;
}

static Span block_keys(const Call *call, size_t block)
{
    return (Span){block * BLOCK, smaller(BLOCK, key_count(call) - block * BLOCK)};
}

bool passing_keys_are_integer(const Call *call)
{
    bool is_raised = is_marked_delicate(call->graph, call_node(call, 0));
    return call->cpu->arithmetic == IN_I8 || (call->cpu->arithmetic == IN_I16 && !is_raised);
}

/* An integer block of values has one scale across its keys. Under a mask, that would let a hidden
 * key change a result, so masked attention sums its values in f32. */
static KeyBlock carve_block(Carver *carver, const Call *call, size_t keys)
{
    const Node *node = call_node(call, 0);
    bool is_integer = passing_keys_are_integer(call);
    KeyBlock block = {0};
    block.keys = carve_panels(carver, is_integer, keys, node->head_size);
    block.values = carve_panels(carver, is_integer && !node->inputs[3].id, node->head_size, keys);
    return block;
}

static size_t block_bytes(const Call *call)
{
    Carver measure = {0};
    carve_block(&measure, call, BLOCK);
    return measure.used;
}

static PassingScratch carve_scratch(Carver *carver, const Call *call)
{
    PassingScratch scratch;
    scratch.turned_values = carve(carver, PANEL * TURNED_STRIDE, sizeof(float));
    scratch.space = carve_packing_space(carver, larger(BLOCK, call_node(call, 0)->head_size));
    return scratch;
}

ScratchSize passing_scratch_size(const Call *call)
{
    Carver measure = {0};
    carve_scratch(&measure, call);
    return (ScratchSize){
        size_product(head_count(call) * block_bytes(call), divide_up(key_count(call), BLOCK)),
        measure.used};
}

KeyBlock passing_block(const Job *job, size_t head, size_t block)
{
    const Call *call = job->call;
    size_t index = head * divide_up(key_count(call), BLOCK) + block;
    Carver carver = {job->workspace->scratch + index * block_bytes(call), 0};
    return carve_block(&carver, call, block_keys(call, block).count);
}

static Source head_rows(const Job *job, size_t input, size_t head, size_t first)
{
    Source rows = input_from(call_input(job->call, input), first);
    rows.values += head * job->node->head_size;
    return rows;
}

static void pack_task(const void *context, size_t task, size_t worker)
{
    const Job *job = context;
    Carver carver = worker_scratch(job, worker);
    PassingScratch scratch = carve_scratch(&carver, job->call);

    size_t head_size = job->node->head_size;
    size_t blocks = divide_up(key_count(job->call), BLOCK);
    size_t head = task / blocks;
    Span keys = block_keys(job->call, task % blocks);
    KeyBlock packed = passing_block(job, head, task % blocks);
    Source values = head_rows(job, 2, head, keys.first);

    for (size_t panel = 0; panel < packed.keys.count; panel++) {
        size_t count = smaller(PANEL, keys.count - panel * PANEL);
        Source rows = head_rows(job, 1, head, keys.first + panel * PANEL);
        pack_panel(job->kernels, &packed.keys, panel, rows, count, scratch.space);
        mark_infinite_keys(&packed.keys, (Span){panel * PANEL, count}, rows);
    }

    for (size_t panel = 0; panel < packed.values.count; panel++) {
        size_t count = smaller(PANEL, head_size - panel * PANEL);
        job->kernels->transpose(keys.count, count, (const uint8_t *)(values.values + panel * PANEL),
                                values.stride * WORD, (uint8_t *)scratch.turned_values,
                                TURNED_STRIDE * WORD);
        pack_panel(job->kernels, &packed.values, panel,
                   (Source){scratch.turned_values, TURNED_STRIDE}, count, scratch.space);
    }
}

void pack_passing_blocks(const Job *job)
{
    size_t blocks = divide_up(key_count(job->call), BLOCK);
    pool_run(job->pool, head_count(job->call) * blocks, pack_task, job);
}
