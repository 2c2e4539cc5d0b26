#include "base/processors.h"

#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/control_groups.h"
#include "base/sizes.h"

/* With no limit, version 2 has "max" for the quota, and version 1 has -1. */
static size_t quota_of_group(const char *folder, bool is_unified)
{
    Path line = kernel_line(folder, is_unified ? "cpu.max" : "cpu.cfs_quota_us", "");
    char *rest;
    long long quota = strtoll(line.text, &rest, 10);
    long long period =
        strtoll(is_unified ? rest : kernel_line(folder, "cpu.cfs_period_us", "").text, NULL, 10);
    return quota > 0 && period > 0 ? larger((size_t)(quota / period), 1) : SIZE_MAX;
}

size_t processor_quota(const char *root)
{
    return tightest_group_limit(root, "cpu", quota_of_group);
}

static size_t allowed_processors(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return (size_t)CPU_COUNT(&allowed);
#endif
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    return online > 0 ? (size_t)online : 1;
}

size_t usable_processors(const char *root)
{
    return smaller(allowed_processors(), processor_quota(root));
}
