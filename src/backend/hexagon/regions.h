/* A model's one pool of shared memory, and each session's regions. */
#ifndef SINEW_BACKEND_HEXAGON_REGIONS_H
#define SINEW_BACKEND_HEXAGON_REGIONS_H

#include "backend/hexagon/link.h"

/* The DSP has 32-bit addresses, and needs some of them for itself. */
#define MOST_POOL_BYTES ((size_t)3 << 30)

/* Some firmware maps no more than 2 GiB at once. */
#define DEFAULT_POOL_BYTES ((size_t)2047 << 20)

/* By role, and in whole vectors. */
typedef struct {
    size_t of[REGION_COUNT];
} RegionSizes;

size_t regions_total(const RegionSizes *sizes);

/* The weights, and room for one session. */
typedef struct NpuPool {
    Link *link; /* borrowed */
    Extent regions[REGION_COUNT];
    atomic_bool room_is_taken;
} NpuPool;

NpuPool *npu_pool_create(Link *link, const RegionSizes *sizes, Error *error);

/* Give every session's regions back first. NULL is allowed. */
void npu_pool_free(NpuPool *pool);

/* The pool's weights, with its room if that is free and large enough, or else a new mapping. */
bool regions_take(NpuPool *pool, const RegionSizes *sizes, Extent regions[REGION_COUNT],
                  Error *error);
void regions_give_back(NpuPool *pool, const Extent regions[REGION_COUNT]);

static inline uint8_t *extent_bytes(Extent extent)
{
    return mapping_bytes(extent.mapping) + extent.offset;
}

#endif
