/* The stand-in for an NPU, for this process and for the programs that it starts. The engine is
 * native, unless SINEW_TEST_ENGINE is "qemu". docs/stand-in.md describes the settings. */
#ifndef SINEW_TESTS_STAND_IN_H
#define SINEW_TESTS_STAND_IN_H

#include "controls.h"

/* Zero takes each default. */
typedef struct {
    /* These may change only while no link is open. */
    const char *engine;                      /* "native" or "qemu" */
    unsigned version;                        /* 73 */
    unsigned hardware_threads, vector_units; /* 8 and 6 */
    bool has_no_vector_units;

    /* "device", "unsigned-domain", "programs", "current-programs", "weak-imports", "votes" or
     * "kill". */
    const char *lacks;

    /* One of STAND_IN_STEPS. */
    const char *drops;

    /* In this call that carries commands, after its first job. Each process counts from 1, and this
     * one starts again at each stand_in_start. */
    unsigned dies_at, hangs_at;

    unsigned delay_milliseconds; /* at each heartbeat, which with 2 or more is after each job */
    bool corrupts;               /* every answer */
    bool closing_blocks;         /* of a handle or the session, until a start without it */
} StandIn;

/* The steps of cache maintenance, each named for its side and its role. */
extern const char *const STAND_IN_STEPS[6];

/* From now on, this is the NPU, and the counters are zero. It may be called again, even with links
 * open, to stage or to clear a fault. */
void stand_in_start(StandIn settings);

/* From now on, programs find no libcdsprpc.so, and this process finds no device behind it. */
void stand_in_remove(void);

/* Of this process and its programs together, since stand_in_start. */
StandInCounters stand_in_counters(void);

/* The default engine, and an engine's folder. */
const char *stand_in_engine(void);
const char *stand_in_folder(const char *engine);

static inline bool stand_in_is_qemu(void)
{
    return stand_in_engine()[0] == 'q';
}

#endif
