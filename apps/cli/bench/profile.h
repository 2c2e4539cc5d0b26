/* Adds up the time of operations that have the same kind and size. */
#ifndef SINEW_CLI_BENCH_PROFILE_H
#define SINEW_CLI_BENCH_PROFILE_H

#include "base/diagnostics.h"
#include "cli/json_writer.h"

typedef struct {
    Timing total;
    size_t calls;
} ProfileRow;

typedef struct {
    ProfileRow *rows; /* release with free() */
    size_t count, capacity;
} Profile;

void profile_add(Profile *profile, const Timing *timing, Error *error);

/* Puts the slowest first. */
void profile_sort(Profile *profile);

/* These give the mean of `runs`. `seconds` is all of their time, and `npu` may be NULL. */
void profile_print(const Profile *profile, size_t runs, double seconds, const sinew_npu_info *npu);
void profile_write_rows(const Profile *profile, size_t runs, const char *part, JsonWriter *writer);
void profile_write_totals(const Profile *profile, size_t runs, JsonWriter *writer);

#endif
