#include "backend/hexagon/regions.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/sizes.h"

size_t regions_total(const RegionSizes *sizes)
{
    size_t total = 0;
    for (size_t role = 0; role < REGION_COUNT; role++)
        total = size_sum(total, sizes->of[role]);
    return total;
}

static bool map_regions(Link *link, const RegionSizes *sizes, Extent *regions, Error *error)
{
    size_t total = regions_total(sizes);
    if (total > MOST_POOL_BYTES)
        return fail(error, SINEW_OUT_OF_MEMORY,
                    "the session needs %zu MiB on the NPU, which can address %zu MiB; ask for a "
                    "shorter context or smaller frames",
                    total >> 20, MOST_POOL_BYTES >> 20);

    Mapping *mapping = link_map(link, total, error);
    size_t offset = 0;
    for (size_t role = REGION_WEIGHTS; mapping && role < REGION_COUNT; role++) {
        regions[role] = (Extent){mapping, offset, sizes->of[role]};
        offset += sizes->of[role];
    }
    return mapping != NULL;
}

NpuPool *npu_pool_create(Link *link, const RegionSizes *sizes, Error *error)
{
    NpuPool *pool = allocate(1, sizeof *pool, error);
    if (!pool || !map_regions(link, sizes, pool->regions, error)) {
        free(pool);
        return NULL;
    }

    pool->link = link;
    return pool;
}

void npu_pool_free(NpuPool *pool)
{
    if (pool)
        link_unmap(pool->link, pool->regions[REGION_WEIGHTS].mapping);
    free(pool);
}

/* The room is never divided anew. A line of old scratch could still be dirty in the DSP's cache,
 * and be written back over what the host has put there since. */
static bool fits_room(const NpuPool *pool, const RegionSizes *sizes)
{
    for (size_t role = 0; role < REGION_COUNT; role++)
        if (sizes->of[role] > pool->regions[role].size)
            return false;
    return true;
}

bool regions_take(NpuPool *pool, const RegionSizes *sizes, Extent regions[REGION_COUNT],
                  Error *error)
{
    if (fits_room(pool, sizes) && !atomic_exchange(&pool->room_is_taken, true))
        memcpy(regions, pool->regions, sizeof pool->regions);
    else if (!map_regions(pool->link, sizes, regions, error))
        return false;

    regions[REGION_WEIGHTS] = pool->regions[REGION_WEIGHTS];
    return true;
}

void regions_give_back(NpuPool *pool, const Extent regions[REGION_COUNT])
{
    Mapping *mapping = regions[REGION_SCRATCH].mapping;
    if (mapping == pool->regions[REGION_SCRATCH].mapping)
        atomic_store(&pool->room_is_taken, false);
    else if (mapping)
        link_unmap(pool->link, mapping);
}
