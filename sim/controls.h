/* What tests share with the stand-in for libcdsprpc.so. docs/stand-in.md lists its settings. */
#ifndef SINEW_SIM_CONTROLS_H
#define SINEW_SIM_CONTROLS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bytes, by the role that they had. Work counts as scratch. */
typedef struct {
    uint64_t weights, inputs, outputs, scratch;
} Maintained;

/* Totals, which the stand-in adds to with atomics. */
typedef struct {
    uint64_t calls;    /* that carry commands */
    uint64_t mappings; /* given to the DSP; a restart gives them again */
    uint64_t unmappings, allocations, frees;
    uint64_t opens, closes;
    uint64_t processes, kills;
    uint64_t latency_votes, power_votes;
    uint64_t heartbeats;
    Maintained host_cleaned, dsp_invalidated, dsp_flushed, host_invalidated;
    uint64_t dsp_discarded;  /* bytes invalidated outside any call, before they are unmapped */
    uint64_t session_closes; /* that were asked for */
} StandInCounters;

#define STAND_IN_EXPORT __attribute__((visibility("default")))

/* Reads the settings again, and counts calls from 1. False if a setting is bad, or if the engine or
 * the chip would change while a handle is open. */
STAND_IN_EXPORT bool sinew_stand_in_reset(void);

/* The link calls these two. */
STAND_IN_EXPORT const char *sinew_stand_in_engine(void);
STAND_IN_EXPORT void sinew_stand_in_maintain(const void *bytes, size_t size, uint32_t role,
                                             bool invalidates);

#endif
