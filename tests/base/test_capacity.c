/* The memory that a process could get, on made-up systems. */
#include "support/refusal.h"

#include "base/capacity.h"
#include "base/sizes.h"
#include "support/made_up_system.h"
#include "support/temporary.h"

#define MEMORY(swap) "proc/meminfo", "MemTotal:  8000 kB\nMemFree: 5 kB\nSwapTotal: " swap " kB\n"
#define NO_LIMIT "9223372036854771712\n"
#define VERSION_1 "4:memory:/a/b\n3:cpu:/\n0::/\n", UNIFIED("/") CONTROLLER("/", "memory")
#define VERSION_2 "0::/a/b\n", UNIFIED("/")

static const struct {
    size_t total, left; /* in KiB */
    const char *source;
    const char *groups, *mounts;
    SystemFile files[MAX_SYSTEM_FILES];
} SYSTEMS[] = {
    {8000, 8000, "machine", "", "", {{MEMORY("0")}}},
    {10000, 10000, "swap included", "", "", {{MEMORY("2000")}}},
    {8000,
     7600,
     "machine",
     "",
     "",
     {{MEMORY("0")},
      {"proc/self/status", "VmRSS:\t900 kB\nRssAnon:\t  500 kB\nVmSwap:\t100 kB\n"},
      {"proc/self/smaps_rollup", "Rss: 900 kB\nLazyFree:   200 kB\n"}}},
    {8000, 8000, "machine", VERSION_2, {{MEMORY("0")}, {"cg/a/b/memory.max", "max\n"}}},
    {8000, 8000, "machine", VERSION_2, {{MEMORY("0")}, {"cg/a/b/memory.max", "10240000\n"}}},
    {1000,
     1000,
     "control group",
     VERSION_2,
     {{MEMORY("0")}, {"cg/a/memory.max", "1024000\n"}, {"cg/a/b/memory.max", "2048000\n"}}},
    {3000, 3000, "control group", VERSION_2, {{MEMORY("2000")}, {"cg/a/memory.max", "1024000\n"}}},
    {1000,
     1000,
     "control group",
     VERSION_2,
     {{MEMORY("2000")}, {"cg/a/memory.max", "1024000\n"}, {"cg/a/b/memory.swap.max", "0\n"}}},
    {8000,
     8000,
     "machine",
     VERSION_1,
     {{MEMORY("0")}, {"memory/a/memory.limit_in_bytes", NO_LIMIT}}},
    {3000,
     3000,
     "control group",
     VERSION_1,
     {{MEMORY("2000")}, {"memory/a/b/memory.limit_in_bytes", "1024000\n"}}},
    {1500,
     1500,
     "control group",
     VERSION_1,
     {{MEMORY("2000")},
      {"memory/a/b/memory.limit_in_bytes", "1024000\n"},
      {"memory/a/memory.memsw.limit_in_bytes", "1536000\n"}}},
    {1000,
     0,
     "control group",
     VERSION_2,
     {{MEMORY("0")}, {"cg/memory.max", "1024000\n"}, {"proc/self/status", "RssAnon: 1001 kB\n"}}}};

static void the_tightest_limit_counts(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(SYSTEMS); i++) {
        Path root = make_system(SYSTEMS[i].groups, SYSTEMS[i].mounts, SYSTEMS[i].files);
        Capacity found = memory_capacity(root.text, LIMIT_PHYSICAL);
        require(found.total == SYSTEMS[i].total * 1024 && found.left == SYSTEMS[i].left * 1024 &&
                    strstr(found.source, SYSTEMS[i].source),
                "system %zu: %zu of the %zu that %s", i, found.left, found.total, found.source);

        /* What cannot be read refuses nothing. */
        remove_folder(root.text);
        assert_int_equal(memory_capacity(root.text, LIMIT_PHYSICAL).left, SIZE_MAX);
    }
}

static void a_refusal_has_both_figures(void **state)
{
    (void)state;
    Error error = {0};
    Capacity capacity = {4000900000, 3700900000, "this machine has"};
    assert_true(check_fit(capacity, "it", capacity.left, "", &error));
    assert_false(check_fit(capacity, "it", capacity.left + 1, "try less", &error));
    assert_refusal(&error, SINEW_OUT_OF_MEMORY,
                   "it needs 3701 MB, but 3700 MB are left of the 4000 MB that this machine has; "
                   "try less");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_limit_counts),
        cmocka_unit_test(a_refusal_has_both_figures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
