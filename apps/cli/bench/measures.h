/* Figures of a benchmark. */
#ifndef SINEW_CLI_BENCH_MEASURES_H
#define SINEW_CLI_BENCH_MEASURES_H

#include <stddef.h>

/* Resident, for the whole process. NaN where the system does not tell. */
double peak_memory_mb(void);

/* Leaves the values in ascending order. */
double sort_for_median(double *values, size_t count);

#endif
