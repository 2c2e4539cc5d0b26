/* The way to the DSP: FastRPC, shared memory, cache maintenance and recovery. Any thread may use a
 * link, and calls take turns. */
#ifndef SINEW_BACKEND_HEXAGON_LINK_H
#define SINEW_BACKEND_HEXAGON_LINK_H

#include <stdatomic.h>

#include "base/error.h"
#include "wire/command.h"

typedef struct Link Link;

/* Zero takes each default. */
typedef struct {
    size_t threads;
    bool flushes_everything;
    double timeout_seconds;
    const char *program_folder;
} LinkSettings;

/* NULL, with SINEW_UNSUPPORTED and the cause, on a machine with no NPU that sinew can use. */
Link *link_open(const LinkSettings *settings, Error *error);

/* Unmap everything first. NULL is allowed. */
void link_close(Link *link);

/* All but the pool's figures. */
sinew_npu_info link_describe(const Link *link);

/* Memory that both processors address. It is mapped once, and again only after a restart. */
typedef struct Mapping Mapping;

/* The memory is zeroed, and aligned to VECTOR_BYTES. All of it may be used for regions. */
Mapping *link_map(Link *link, size_t size, Error *error);
void link_unmap(Link *link, Mapping *mapping);
uint8_t *mapping_bytes(const Mapping *mapping);

/* The offset is a multiple of VECTOR_BYTES, and no two extents share a cache line. */
typedef struct {
    Mapping *mapping;
    size_t offset, size;
} Extent;

typedef struct {
    /* Of inputs and outputs, only what this call uses. The weights never change after a mapping's
     * first call. The host writes only weights and inputs, and never where scratch or work has
     * been, as the DSP's cache may write back there at any time: that takes a new mapping. */
    Extent regions[REGION_COUNT];

    size_t command_offset, command_count; /* in the inputs */
    bool is_timed;
    size_t cost_offset; /* in the outputs, of a CommandCost for each command if it is timed */

    const atomic_bool *is_cancelled; /* may be NULL */

    /* If not 0, the call relies on scratch from this life of the DSP, and fails in another. */
    uint64_t life;
} Submission;

typedef struct {
    double submit_seconds, cache_seconds, compute_seconds;
    uint64_t life; /* in which the call ran */
} Receipt;

/* One FastRPC call, with its cache maintenance, and no allocation. If the DSP dies or hangs, the
 * error is SINEW_DEVICE_FAILED, all scratch of all links is lost, and the next call starts a new
 * life, or fails if the DSP is still stuck. No function here waits for the DSP without a limit. */
bool link_call(Link *link, const Submission *submission, Receipt *receipt, Error *error);

/* That in which the next call will run. The first is 1. */
uint64_t link_life(Link *link);

#endif
