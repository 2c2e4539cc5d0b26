/* What the link's files share. All functions here need the link's lock. */
#ifndef SINEW_BACKEND_HEXAGON_LINK_STATE_H
#define SINEW_BACKEND_HEXAGON_LINK_STATE_H

#include <pthread.h>

#include "backend/hexagon/link.h"
#include "backend/hexagon/link_courier.h"
#include "backend/hexagon/link_generation.h"

/* Offsets from the very start of a mapping. */
typedef struct {
    uint32_t begin, end;
} Range;

/* The least range that holds both. */
static inline Range range_union(Range a, Range b)
{
    if (a.begin == a.end || b.begin == b.end)
        return a.begin == a.end ? b : a;
    return (Range){a.begin < b.begin ? a.begin : b.begin, a.end > b.end ? a.end : b.end};
}

struct Mapping {
    Mapping *next;
    uint8_t *header;
    uint32_t size; /* with the header and the tail */
    int descriptor;

    Range cleaned_weights;

    /* These last for one life. */
    bool is_attached;
    Range invalidated_weights;
    Range scratch, work; /* all that has had each role */
};

struct Link {
    pthread_mutex_t lock;
    FastRpc rpc;
    Courier *courier;
    sinew_npu_info info;
    sinew_npu_info first_info; /* which no restart writes, so it needs no lock */
    double timeout_seconds;
    Mapping *mappings;

    uint64_t first_generation; /* that of life 1; it needs no lock */
    uint64_t generation;       /* of the handle */
    bool is_alive;
    uint64_t handle;
    uint32_t serial;
};

/* ---- link_life.c ---- */

static inline uint64_t life_of(const Link *link, uint64_t generation)
{
    return generation - link->first_generation + 1;
}

bool life_find_chip(Link *link, Chip *chip, Error *error);

/* Opens a handle, and learns the count of hardware threads. */
bool life_begin(Link *link, Error *error);
bool life_start_threads(Link *link, Error *error);

/* Starts the next life, if the last has ended. */
bool life_ensure(Link *link, Error *error);
void life_end(Link *link);

/* A run's header and its caller's wish to stop. */
typedef struct {
    uint8_t *header;
    const atomic_bool *is_cancelled;
} Watch;

/* Runs an errand with the link's handle. If it hangs, or comes after its generation, this ends the
 * life and fails. The errand's code is for the caller to judge. `watch` may be NULL. */
bool life_send(Link *link, Errand *errand, const Watch *watch, Error *error);

/* Calls a method. If the DSP dies or hangs, this ends the life and fails. `watch` may be NULL. */
bool life_call(Link *link, Method method, Request request, const Watch *watch, Reply *reply,
               Error *error);

/* ---- link_map.c ---- */

bool mapping_attach(Link *link, Mapping *mapping, Error *error);
void mapping_forget_life(Mapping *mapping);

/* ---- link_cache.c ---- */

/* Writes the host's lines to memory. A header's role is REGION_NONE. */
void host_clean(const Link *link, const uint8_t *bytes, size_t size, RegionRole role);

/* Drops the host's lines, so that it next reads memory. */
void host_invalidate(const Link *link, const uint8_t *bytes, size_t size, RegionRole role);

#endif
