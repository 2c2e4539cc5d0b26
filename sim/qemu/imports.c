/* The firmware's exports. Those of optional.c are weak, and so are zero in the bare shell. */
#include "qemu/imports.h"

#include "skel/firmware.h"

typedef void Function(void);

static const struct {
    const char *name;
    Function *address;
} EXPORTS[] = {
    {"malloc", (Function *)malloc},
    {"free", (Function *)free},
    {"qurt_thread_create", (Function *)qurt_thread_create},
    {"qurt_thread_join", (Function *)qurt_thread_join},
    {"qurt_thread_exit", (Function *)qurt_thread_exit},
    {"qurt_thread_get_id", (Function *)qurt_thread_get_id},
    {"qurt_thread_get_priority", (Function *)qurt_thread_get_priority},
    {"qurt_sysenv_get_max_hw_threads", (Function *)qurt_sysenv_get_max_hw_threads},
    {"qurt_signal_init", (Function *)qurt_signal_init},
    {"qurt_signal_destroy", (Function *)qurt_signal_destroy},
    {"qurt_signal_set", (Function *)qurt_signal_set},
    {"qurt_signal_clear", (Function *)qurt_signal_clear},
    {"qurt_signal_wait", (Function *)qurt_signal_wait},
    {"qurt_hvx_lock", (Function *)qurt_hvx_lock},
    {"qurt_hvx_unlock", (Function *)qurt_hvx_unlock},
    {"HAP_mmap", (Function *)HAP_mmap},
    {"HAP_munmap", (Function *)HAP_munmap},
    {"HAP_mmap2", (Function *)HAP_mmap2},
    {"HAP_munmap2", (Function *)HAP_munmap2},
    {"qurt_mem_cache_clean", (Function *)qurt_mem_cache_clean},
    {"HAP_power_set", (Function *)HAP_power_set},
    {"HAP_power_destroy", (Function *)HAP_power_destroy},
    {"HAP_perf_get_time_us", (Function *)HAP_perf_get_time_us},
    {"sinew_count_packets", (Function *)sinew_count_packets},
};

bool is_same_name(const char *a, const char *b)
{
    while (*a && *a == *b) {
        a++;
        b++;
    }
    return *a == *b;
}

uintptr_t find_import(const char *name)
{
    for (size_t i = 0; i < sizeof EXPORTS / sizeof *EXPORTS; i++)
        if (is_same_name(name, EXPORTS[i].name))
            return (uintptr_t)EXPORTS[i].address;
    return 0;
}
