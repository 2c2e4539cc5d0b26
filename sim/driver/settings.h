/* The stand-in's settings, from the environment, and its counters. */
#ifndef SINEW_SIM_SETTINGS_H
#define SINEW_SIM_SETTINGS_H

#include "controls.h"

typedef enum {
    LACKS_DEVICE,
    LACKS_UNSIGNED_DOMAIN,
    LACKS_PROGRAMS,
    LACKS_WEAK_IMPORTS,
    LACKS_VOTES,
    LACKS_KILL,
    LACKS_CURRENT_PROGRAMS,
    LACKS_COUNT
} Lack;

typedef enum {
    HOST_CLEAN,
    DSP_INVALIDATE,
    DSP_FLUSH,
    HOST_INVALIDATE
} Maintenance;

typedef struct {
    bool is_qemu;
    uint32_t version, hardware_threads, vector_units;
    bool lacks[LACKS_COUNT];
} Hardware;

typedef struct {
    bool is_valid;
    Hardware hardware;
    Maintenance dropped_step;
    uint32_t dropped_role; /* REGION_NONE if nothing is dropped */
    uint32_t dies_at, hangs_at, delay_milliseconds, corrupts, closing_blocks;
} Settings;

/* Explains a bad setting on standard error. */
Settings settings_from_environment(void);

Settings settings(void);

/* Also opens the file of counters again. */
void settings_adopt(const Settings *fresh);

/* Such as count(offsetof(StandInCounters, calls), 1). */
void count(size_t counter, uint64_t amount);
#define COUNT(counter) count(offsetof(StandInCounters, counter), 1)

#endif
