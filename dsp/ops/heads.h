/* Every head's keys and values, in a cache or in shared work. */
#ifndef SINEW_OPS_HEADS_H
#define SINEW_OPS_HEADS_H

#include "kernels/store.h"
#include "ops/job.h"

typedef struct {
    const Job *job;
    HeadStore store; /* the first head's */
    uint32_t head_size, heads;
} Heads;

static inline Heads heads_at(const Job *job, void *memory, uint32_t head_size, uint32_t heads)
{
    StoreLayout layout = store_layout(head_size);
    return (Heads){job, {memory, heads * layout.head, layout}, head_size, heads};
}

static inline HeadStore head_store(const Heads *heads, uint32_t head)
{
    HeadStore store = heads->store;
    store.first_block += head * store.layout.head;
    return store;
}

void store_rows(const Heads *heads, const float *keys, const float *values, Range rows);

#endif
