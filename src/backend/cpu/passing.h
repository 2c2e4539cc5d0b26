/* Keys and values that come with no cache. Their attention packs them into its shared scratch. */
#ifndef SINEW_BACKEND_CPU_PASSING_H
#define SINEW_BACKEND_CPU_PASSING_H

#include "backend/cpu/cache.h"

bool passing_keys_are_integer(const Call *call);
ScratchSize passing_scratch_size(const Call *call);
void pack_passing_blocks(const Job *job);
KeyBlock passing_block(const Job *job, size_t head, size_t block);

#endif
