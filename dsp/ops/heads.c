#include "ops/heads.h"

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

void store_rows(const Heads *heads, const float *keys, const float *values, Range rows)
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
