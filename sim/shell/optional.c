/* The imports that some firmware lacks. */
#include "protocol.h"
#include "shell/system.h"

static uint32_t units_taken, unit_count;

/* As on a chip, a thread waits when all units are taken. */
int qurt_hvx_lock(int mode)
{
    uint32_t count = __atomic_load_n(&unit_count, __ATOMIC_SEQ_CST);
    if (!count) {
        count = (uint32_t)shell_ask(ASK_VECTOR_UNITS, -1, 0, 0);
        __atomic_exchange_n(&unit_count, count, __ATOMIC_SEQ_CST);
    }

    while (mode == HVX_MODE_128_BYTES) {
        uint32_t taken = __atomic_load_n(&units_taken, __ATOMIC_SEQ_CST);
        if (taken == count)
            system_wait(&units_taken, taken);
        else if (__atomic_compare_exchange_n(&units_taken, &taken, taken + 1, false,
                                             __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
            return 0;
    }
    return 1;
}

int qurt_hvx_unlock(void)
{
    __atomic_fetch_sub(&units_taken, 1, __ATOMIC_SEQ_CST);
    system_wake(&units_taken);
    return 0;
}

uint32_t qurt_thread_get_id(void)
{
    return 1;
}

int qurt_thread_get_priority(uint32_t thread)
{
    (void)thread;
    return 192;
}

int qurt_sysenv_get_max_hw_threads(uint32_t *count)
{
    *count = (uint32_t)shell_ask(ASK_HARDWARE_THREADS, -1, 0, 0);
    return 0;
}

void *HAP_mmap2(void *address, size_t size, int access, int flags, int descriptor, long offset)
{
    bool is_usual = !address && access == MAP_READ_AND_WRITE && !flags && !offset;
    return shell_map(is_usual ? descriptor : -1, size);
}

int HAP_munmap2(void *address, size_t size)
{
    return shell_unmap(address, size);
}

/* It reads the request as the firmware would, by offsets. */
int HAP_power_set(void *client, PowerRequest *request)
{
    const uint8_t *bytes = (const uint8_t *)request;
    if (!client || bytes[0] != POWER_DCVS_V2 || !bytes[16])
        return 1;

    uint8_t corner = bytes[20];
    return corner ? (int)shell_ask(ASK_POWER, -1, 0, 0) : 0;
}

int HAP_power_destroy(void *client)
{
    return !client;
}

uint64_t HAP_perf_get_time_us(void)
{
    return system_microseconds();
}
