#include "base/capacity.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "base/control_groups.h"
#include "base/sizes.h"

enum {
    KIBIBYTE = 1024,
    MEGABYTE = 1000 * 1000,
    LEAST_ASKED_BYTES = 16 * MEGABYTE
};

/* From a line such as "MemTotal:  8012 kB". It is 0 if there is none. */
static size_t listed_bytes(const char *root, const char *file, const char *key)
{
    return size_product(strtoull(kernel_line(root, file, key).text, NULL, 10), KIBIBYTE);
}

/* With no limit, version 2 has "max", and version 1 a huge number. */
static size_t group_bytes(const char *folder, const char *file)
{
    Path line = kernel_line(folder, file, "");
    char *end;
    size_t bytes = strtoull(line.text, &end, 10);
    return end == line.text ? SIZE_MAX : bytes;
}

static size_t memory_of_group(const char *folder, bool is_unified)
{
    return group_bytes(folder, is_unified ? "memory.max" : "memory.limit_in_bytes");
}

/* Version 2 limits the swap alone, and version 1 its sum with the memory. */

static size_t swap_of_group(const char *folder, bool is_unified)
{
    return is_unified ? group_bytes(folder, "memory.swap.max") : SIZE_MAX;
}

static size_t sum_of_group(const char *folder, bool is_unified)
{
    return is_unified ? SIZE_MAX : group_bytes(folder, "memory.memsw.limit_in_bytes");
}

static Capacity capacity_of(size_t total, size_t held, const char *source)
{
    return (Capacity){total, total == SIZE_MAX ? SIZE_MAX : total - smaller(held, total), source};
}

/* The system can drop the pages of files, and those that an allocator has freed lazily. */
static size_t physical_bytes_held(const char *root)
{
    size_t anonymous = listed_bytes(root, "proc/self/status", "RssAnon:") +
                       listed_bytes(root, "proc/self/status", "VmSwap:");
    size_t freed = listed_bytes(root, "proc/self/smaps_rollup", "LazyFree:");
    return anonymous - smaller(freed, anonymous);
}

Capacity physical_capacity(const char *root, size_t held)
{
    size_t listed = listed_bytes(root, "proc/meminfo", "MemTotal:");
    size_t memory = listed ? listed : SIZE_MAX;
    size_t swap = listed ? listed_bytes(root, "proc/meminfo", "SwapTotal:") : SIZE_MAX;
    size_t machine = size_sum(memory, swap);

    size_t allowed =
        size_sum(smaller(memory, tightest_group_limit(root, "memory", memory_of_group)),
                 smaller(swap, tightest_group_limit(root, "memory", swap_of_group)));
    allowed = smaller(allowed, tightest_group_limit(root, "memory", sum_of_group));

    const char *source = swap > 0 ? "this machine has, swap included" : "this machine has";
    return capacity_of(allowed, held,
                       allowed < machine ? "this process's control group allows" : source);
}

static Capacity resource_capacity(const char *root, bool of_addresses)
{
    struct rlimit limit;
    if (getrlimit(of_addresses ? RLIMIT_AS : RLIMIT_DATA, &limit) != 0 ||
        limit.rlim_cur == RLIM_INFINITY)
        return capacity_of(SIZE_MAX, 0, "");

    size_t held = listed_bytes(root, "proc/self/status", of_addresses ? "VmSize:" : "VmData:");
    return capacity_of(limit.rlim_cur, held,
                       of_addresses ? "ulimit -v allows" : "ulimit -d allows");
}

static Capacity tighter(Capacity a, Capacity b)
{
    return b.left < a.left ? b : a;
}

Capacity memory_capacity(const char *root, MemoryLimits limits)
{
    Capacity least = capacity_of(SIZE_MAX, 0, "");
    if (limits & LIMIT_PHYSICAL)
        least = physical_capacity(root, physical_bytes_held(root));
    if (limits & LIMIT_ADDRESSES)
        least = tighter(least, resource_capacity(root, true));
    if (limits & LIMIT_DATA)
        least = tighter(least, resource_capacity(root, false));
    return least;
}

Capacity capacity_for(size_t bytes, MemoryLimits limits)
{
    return memory_capacity("", bytes < LEAST_ASKED_BYTES ? 0 : limits);
}

size_t megabytes_up(size_t bytes)
{
    return divide_up(bytes, MEGABYTE);
}

bool check_fit(Capacity capacity, const char *what, size_t bytes, const char *advice, Error *error)
{
    return bytes <= capacity.left ||
           fail(error, SINEW_OUT_OF_MEMORY,
                "out of memory: %.500s needs %zu MB, but %zu MB are left of the %zu MB that %s%s%s",
                what, megabytes_up(bytes), capacity.left / MEGABYTE, capacity.total / MEGABYTE,
                capacity.source, *advice ? "; " : "", advice);
}
