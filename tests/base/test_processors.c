/* The default number of threads, on made-up systems, and what an idle pool costs. */
#include "support/fixture_test.h"

#include <dirent.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/pool.h"
#include "base/processors.h"
#include "base/sizes.h"
#include "support/made_up_system.h"
#include "support/temporary.h"

typedef struct {
    const char *name;
    size_t quota;
    const char *groups, *mounts;
    SystemFile files[MAX_SYSTEM_FILES];
} System;

static const System SYSTEMS[] = {
    {"no control groups", SIZE_MAX, "", "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n", {{0}}},
    {"no limit", SIZE_MAX, "0::/a\n", UNIFIED("/"), {{"cg/a/cpu.max", "max 100000\n"}}},
    {"a namespace", 3, "0::/\n", UNIFIED("/"), {{"cg/cpu.max", "300000 100000\n"}}},
    {"a fraction", 2, "0::/\n", UNIFIED("/"), {{"cg/cpu.max", "145000 50000\n"}}},
    {"less than one", 1, "0::/\n", UNIFIED("/"), {{"cg/cpu.max", "20000 100000\n"}}},
    {"a tighter ancestor",
     4,
     "0::/a/b:c/d\n",
     UNIFIED("/"),
     {{"cg/a/cpu.max", "400000 100000\n"},
      {"cg/a/b:c/d/cpu.max", "800000 100000\n"},
      {"cg/a/sibling/cpu.max", "100000 100000\n"}}},
    {"a tighter leaf",
     5,
     "0::/a/b\n",
     UNIFIED("/"),
     {{"cg/a/cpu.max", "900000 100000\n"}, {"cg/a/b/cpu.max", "500000 100000\n"}}},
    {"version 1 beside version 2",
     6,
     "5:cpuset:/other\n4:cpu,cpuacct:/a/b\n3:cpuacct:/other\n0::/a\n",
     CONTROLLER("/", "cpuset") UNIFIED("/") CONTROLLER("/", "cpu,cpuacct"),
     {{"cpu,cpuacct/a/b/cpu.cfs_quota_us", "-1\n"},
      {"cpu,cpuacct/a/b/cpu.cfs_period_us", "100000\n"},
      {"cpu,cpuacct/a/cpu.cfs_quota_us", "60000\n"},
      {"cpu,cpuacct/a/cpu.cfs_period_us", "10000\n"}}},
    {"another controller",
     SIZE_MAX,
     "5:cpuset:/\n4:cpu:/\n",
     CONTROLLER("/", "cpuset"),
     {{"cpuset/cpu.cfs_quota_us", "100000\n"}, {"cpuset/cpu.cfs_period_us", "100000\n"}}},
    {"a container without a namespace",
     7,
     "4:cpu:/docker/1f\n",
     CONTROLLER("/docker/1f", "cpu"),
     {{"cpu/cpu.cfs_quota_us", "700000\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}},
    {"a group inside such a container",
     8,
     "0::/my pod/job\n",
     UNIFIED("/my\\040pod"),
     {{"cg/cpu.max", "900000 100000\n"}, {"cg/job/cpu.max", "800000 100000\n"}}},
    {"another's mount", SIZE_MAX, "0::/pod2\n", UNIFIED("/pod"), {{"cg/cpu.max", "1 1\n"}}},
    {"outside the namespace", SIZE_MAX, "0::/../b\n", UNIFIED("/"), {{"cg/cpu.max", "1 1\n"}}},
    {"nonsense", SIZE_MAX, "0\n0::/\n:", "1 2\n-\n" UNIFIED("/"), {{"cg/cpu.max", "100000 0"}}}};

static cpu_set_t affinity(void)
{
    cpu_set_t mask;
    assert_int_equal(sched_getaffinity(0, sizeof mask, &mask), 0);
    return mask;
}

static void the_tightest_quota_counts(void **state)
{
    (void)state;
    cpu_set_t mask = affinity();
    for (const System *system = SYSTEMS; system < SYSTEMS + COUNT_OF(SYSTEMS); system++) {
        Path root = make_system(system->groups, system->mounts, system->files);
        size_t quota = processor_quota(root.text);
        require(quota == system->quota, "%s: the quota is %zu", system->name, quota);
        assert_int_equal(usable_processors(root.text), smaller(quota, (size_t)CPU_COUNT(&mask)));

        remove_folder(root.text);
        assert_int_equal(processor_quota(root.text), SIZE_MAX);
    }
}

static size_t threads_of_pool(size_t asked)
{
    Error error = {0};
    Pool *pool = pool_create(asked, &error);
    require(pool, "%s", error.message);
    size_t threads = pool_threads(pool);
    pool_free(pool);
    return threads;
}

static void the_mask_limits_only_the_default(void **state)
{
    (void)state;
    cpu_set_t before = affinity();
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(threads_of_pool(0), 1);
    assert_int_equal(threads_of_pool(3), 3);

    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
    assert_int_equal(threads_of_pool(0), usable_processors(""));
}

static bool is_asleep(const char *thread)
{
    char state = 0;
    FILE *file = fopen(path_format("/proc/self/task/%s/stat", thread).text, "re");
    if (!file)
        return false;

    bool is_read = fscanf(file, "%*s (%*[^)]) %c", &state) == 1;
    fclose(file);
    return is_read && state == 'S';
}

/* Whether there are this many other threads, and all sleep. A sanitizer may add one of its own. */
static bool others_sleep(size_t least)
{
    DIR *threads = opendir("/proc/self/task");
    require(threads, "cannot list this process's threads");

    size_t others = 0;
    size_t sleepers = 0;
    for (const struct dirent *entry; (entry = readdir(threads));) {
        if (entry->d_name[0] != '.' && strtol(entry->d_name, NULL, 10) != getpid()) {
            others++;
            sleepers += is_asleep(entry->d_name);
        }
    }
    closedir(threads);
    return others >= least && sleepers == others;
}

static void mark_task(const void *context, size_t task, size_t worker)
{
    (void)worker;
    ((bool *)context)[task] = true;
}

/* A worker that spins or yields is never in the sleeping state. The count of looks only keeps such
 * a fault from hanging the test. */
static void idle_workers_go_to_sleep(void **state)
{
    (void)state;
    const size_t workers = 2;
    const size_t most_looks = 100000;
    Error error = {0};
    Pool *pool = pool_create(workers + 1, &error);
    require(pool, "%s", error.message);

    for (size_t round = 0; round < 2; round++) {
        bool has_run[8] = {false};
        pool_run(pool, COUNT_OF(has_run), mark_task, has_run);
        assert_null(memchr(has_run, false, sizeof has_run));

        for (size_t look = 0; !others_sleep(workers); look++) {
            require(look < most_looks, "the workers stay awake");
            usleep(1000);
        }
    }
    pool_free(pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_tightest_quota_counts),
        cmocka_unit_test(the_mask_limits_only_the_default),
        cmocka_unit_test(idle_workers_go_to_sleep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
