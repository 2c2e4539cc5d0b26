/* The heart of BPE: join the pair of neighbours with the lowest rank, until no pair has one. */
#ifndef SINEW_TEXT_MERGES_H
#define SINEW_TEXT_MERGES_H

#include "text/buffers.h"
#include "text/slots.h"

typedef struct {
    struct Merge *by_rank;
    uint32_t count;
    Slots slots;
} Merges;

bool merges_create(Merges *merges, size_t count, Region *region, Error *error);

/* Ranks follow the order of the calls. A pair that comes twice takes the later rank. */
void merges_add(Merges *merges, int32_t left, int32_t right, int32_t joined);

/* Gives the latest pair the rank of the one before it. Among equals, the leftmost goes first. */
void merges_tie_last(Merges *merges);

typedef struct {
    struct Link *links;
    struct Candidate *heap;
} MergeScratch;

/* `max_symbols` must be below 2^32. */
bool merge_scratch_create(MergeScratch *scratch, size_t max_symbols, Buffers *buffers,
                          Error *error);

/* Merges in place, in O(n log n), and returns how many ids are left. */
size_t merges_apply(const Merges *merges, const MergeScratch *scratch, int32_t *ids, size_t count);

#endif
