/* Keys and values as attention reads them: packed for its products, in blocks of BLOCK rows. */
#ifndef SINEW_BACKEND_CPU_CACHE_H
#define SINEW_BACKEND_CPU_CACHE_H

#include "backend/cpu/matmul.h"

/* One head's. */
typedef struct {
    Panels keys, values;

    /* In an integer cache, each row of values has its own scale, which attention moves onto that
     * key's weight. No result then depends on a row that its query cannot see. Otherwise NULL. */
    float *row_scales;
} KeyBlock;

/* `cache` is a cache node's value. */
KeyBlock cached_block(const Job *job, Value cache, size_t head, size_t block);

/* Of keys that were just packed from these rows. In f32 an infinite one could score minus infinity
 * and pass for hidden, so it gets a NaN. In i16 its scale sees to that. */
void mark_infinite_keys(const Panels *keys, Span columns, Source rows);

#endif
