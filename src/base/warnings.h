/* Doubts that do not stop a load, kept for the caller to show. */
#ifndef SINEW_BASE_WARNINGS_H
#define SINEW_BASE_WARNINGS_H

#include "base/memory.h"

enum {
    MAX_WARNINGS = 16
};

typedef struct {
    Region *region;
    const char *texts[MAX_WARNINGS];
    size_t count;
} Warnings;

/* Those past the most are dropped. */
PRINTF_LIKE(3) void add_warning(Warnings *warnings, Error *error, const char *format, ...);

#endif
