/* An open-addressed index into an array that its owner keeps. It is at most half full. */
#ifndef SINEW_TEXT_SLOTS_H
#define SINEW_TEXT_SLOTS_H

#include "base/memory.h"

typedef struct {
    uint32_t *numbers; /* of items, from 1; 0 in a free slot */
    size_t count;
} Slots;

/* `items` must be below 2^31. */
static inline bool slots_create(Slots *slots, size_t items, Region *region, Error *error)
{
    slots->count = 2 * items + 1;
    slots->numbers = region_allocate(region, slots->count, sizeof(uint32_t), error);
    return slots->numbers != NULL;
}

/* A file cannot know this, and so cannot choose keys that crowd into one run of slots. */
static inline uint64_t slots_salt(const Slots *slots)
{
    return (uintptr_t)slots->numbers;
}

static inline uint32_t *slots_first(const Slots *slots, uint64_t key)
{
    const uint64_t golden_ratio = UINT64_C(0x9E3779B97F4A7C15);
    uint64_t mixed = (key ^ slots_salt(slots)) * golden_ratio;
    mixed = (mixed ^ mixed >> 32) * golden_ratio;
    return slots->numbers + ((mixed >> 32) * slots->count >> 32);
}

static inline uint32_t *slots_next(const Slots *slots, uint32_t *slot)
{
    return slot + 1 < slots->numbers + slots->count ? slot + 1 : slots->numbers;
}

#endif
