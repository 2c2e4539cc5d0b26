#include "cli/bench/measures.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int ascending(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

/* getrusage would do, but it keeps the peak of the process that started this one. */
double peak_memory_mb(void)
{
    char line[128];
    long kibibytes = 0;
    FILE *status = fopen("/proc/self/status", "re");
    while (status && !kibibytes && fgets(line, sizeof line, status))
        if (strncmp(line, "VmHWM:", strlen("VmHWM:")) == 0)
            kibibytes = strtol(line + strlen("VmHWM:"), NULL, 10);

    if (status)
        fclose(status);
    return kibibytes ? (double)kibibytes * 1024 / 1e6 : NAN;
}

double sort_for_median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, ascending);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}
