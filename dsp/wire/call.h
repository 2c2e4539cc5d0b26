/* The FastRPC calls between the host and the DSP's program. Each method takes a Request and gives
 * a Reply. */
#ifndef SINEW_WIRE_CALL_H
#define SINEW_WIRE_CALL_H

#include <stddef.h>

#include "wire/command.h"

/* FastRPC's own, in each processor's sizes. */
typedef union {
    struct {
        void *bytes;
        size_t size;
    } buffer;
    uint64_t handle;
} RemoteArgument;

enum {
    /* Raise it with any change to this folder. */
    WIRE_REVISION = 5,
    WIRE_VERSION = WIRE_REVISION << 16 | sizeof(Command)
};

typedef enum {
    METHOD_OPEN, /* FastRPC itself calls these two */
    METHOD_CLOSE,

    METHOD_GREET, /* the first greeting makes the caller the handle's owner */
    METHOD_START, /* the threads, and the power vote */
    METHOD_ATTACH,
    METHOD_DETACH,
    METHOD_RUN
} Method;

/* The counts of arguments in FastRPC's word of scalars, below the method. */
enum {
    METHOD_SHIFT = 24,
    OPEN_ARGUMENTS = 0x20001,
    CLOSE_ARGUMENTS = 0x10,
    REQUEST_AND_REPLY = 0x10100
};

/* A mapping starts with a header. Each of its two words has one writer and its own cache line. */
enum {
    CANCEL_OFFSET = 0,               /* the serial number of a call that the host has given up */
    HEARTBEAT_OFFSET = VECTOR_BYTES, /* the DSP changes it as it works */
    MAPPING_HEADER = 4096,
    MAPPING_TAIL = 2 * VECTOR_BYTES
};

/* Part of a mapping, from its very start. The descriptor is the host's. */
typedef struct {
    int32_t descriptor;
    uint32_t offset, size;
} Stretch;

typedef struct {
    Stretch regions[REGION_COUNT]; /* the inputs' mapping holds the header in use */
    uint32_t command_offset, command_count;
    uint32_t is_timed, cost_offset;
    uint32_t stale_roles, flushed_roles; /* a bit for each to invalidate first, or to flush last */
} RunRequest;

typedef struct {
    uint32_t version, serial; /* these two never move */
    uint32_t owner[2];
    union {
        uint32_t threads;
        Stretch attached; /* all of a mapping */
        Stretch detached; /* what may be dirty in the DSP's cache */
        RunRequest run;
    };
} Request;

/* Beyond DspStatus. */
enum {
    REPLY_OTHER_OWNER = 100,
    REPLY_NO_RESOURCES
};

typedef struct {
    uint32_t version, serial; /* these two never move */
    uint32_t status;
    uint32_t command; /* at which a run stopped */
    uint32_t cache_microseconds, compute_microseconds;
    uint32_t hardware_threads; /* 0 if the firmware does not say */
    uint32_t has_power_vote;
} Reply;

static inline uint32_t role_bit(uint32_t role)
{
    return 1U << role;
}

#endif
