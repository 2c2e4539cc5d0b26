/* How much more memory this process could ever get. Other processes are left out of it, as they may
 * end, so what does not fit here cannot run. */
#ifndef SINEW_BASE_CAPACITY_H
#define SINEW_BASE_CAPACITY_H

#include "base/error.h"

/* What a mapping counts against. */
typedef enum {
    LIMIT_ADDRESSES = 1 << 0, /* any: ulimit -v */
    LIMIT_DATA = 1 << 1,      /* one that may be written: ulimit -d */
    LIMIT_PHYSICAL = 1 << 2,  /* one that is written: memory and swap, and the control groups' */
    LIMITS_OF_RESERVING = LIMIT_ADDRESSES | LIMIT_DATA,
    LIMITS_OF_USING = LIMITS_OF_RESERVING | LIMIT_PHYSICAL
} MemoryLimits;

typedef struct {
    size_t total, left; /* in bytes; SIZE_MAX where there is no limit */
    const char *source; /* such as "this machine has" */
} Capacity;

/* Under the one of these limits that leaves least. `root` is as in control_groups.h. */
Capacity memory_capacity(const char *root, MemoryLimits limits);

/* LIMIT_PHYSICAL alone, for a caller that counts for itself what is held. */
Capacity physical_capacity(const char *root, size_t held);

/* Asking takes longer than a small allocation, which is therefore told that there is no limit. */
Capacity capacity_for(size_t bytes, MemoryLimits limits);

/* The error says "WHAT needs", both figures, and the advice unless that is empty. */
bool check_fit(Capacity capacity, const char *what, size_t bytes, const char *advice, Error *error);

/* For a message about a need. */
size_t megabytes_up(size_t bytes);

#endif
