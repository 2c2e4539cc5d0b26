/* All that the program imports from the DSP's firmware. A weak import is NULL where it is absent.
 */
#ifndef SINEW_SKEL_FIRMWARE_H
#define SINEW_SKEL_FIRMWARE_H

#include <stddef.h>
#include <stdint.h>

#include "wire/call.h"

#define IMPORT __attribute__((visibility("default")))
#define WEAK_IMPORT __attribute__((visibility("default"), weak))

typedef int EntryPoint(uint64_t handle, uint32_t scalars, RemoteArgument *arguments);

/* NOLINTBEGIN(readability-redundant-declaration): the native stand-in has a C library too */
IMPORT void *malloc(size_t size);
IMPORT void free(void *memory);
/* NOLINTEND(readability-redundant-declaration) */

/* ---- Threads ---- */

typedef struct {
    char name[16];
    uint8_t partition, affinity;
    uint16_t priority;
    uint8_t address_space, bus_priority;
    int16_t trace_id;
    uint32_t stack_size;
    void *stack;
    uint8_t later_fields[96];
} ThreadAttributes;

IMPORT int qurt_thread_create(uint32_t *thread, ThreadAttributes *attributes,
                              void (*function)(void *), void *argument);
IMPORT int qurt_thread_join(uint32_t thread, int *status);
IMPORT void qurt_thread_exit(int status);
WEAK_IMPORT uint32_t qurt_thread_get_id(void);
WEAK_IMPORT int qurt_thread_get_priority(uint32_t thread);
WEAK_IMPORT int qurt_sysenv_get_max_hw_threads(uint32_t *count);

/* Bits that stay set until they are cleared. The firmware's object is smaller than this. */
typedef struct {
    _Alignas(8) uint32_t words[16];
} Signal;

IMPORT void qurt_signal_init(Signal *signal);
IMPORT void qurt_signal_destroy(Signal *signal);
IMPORT void qurt_signal_set(Signal *signal, uint32_t mask);
IMPORT void qurt_signal_clear(Signal *signal, uint32_t mask);
IMPORT uint32_t qurt_signal_wait(Signal *signal, uint32_t mask, uint32_t needs_all);

enum {
    HVX_MODE_128_BYTES = 1
};

WEAK_IMPORT int qurt_hvx_lock(int mode);
WEAK_IMPORT int qurt_hvx_unlock(void);

/* ---- Memory ---- */

enum {
    MAP_READ_AND_WRITE = 3,
    CACHE_FLUSH = 0,
    CACHE_INVALIDATE = 1,
    DATA_CACHE = 1
};

/* The first pair stops at 2 GiB. A failure is NULL or all ones. */
IMPORT void *HAP_mmap(void *address, int size, int access, int flags, int descriptor, long offset);
IMPORT int HAP_munmap(void *address, int size);
WEAK_IMPORT void *HAP_mmap2(void *address, size_t size, int access, int flags, int descriptor,
                            long offset);
WEAK_IMPORT int HAP_munmap2(void *address, size_t size);

IMPORT int qurt_mem_cache_clean(uintptr_t address, uint32_t size, int operation, int cache);

/* ---- Power and time ---- */

enum {
    POWER_DCVS_V2 = 7
};

typedef struct {
    uint32_t type, padding;
    uint8_t scales_clock, scaling_option, sets_latency;
    uint32_t latency_microseconds;
    uint8_t sets_corners, more_padding[3];
    uint8_t target_corner, least_corner, most_corner;
    _Alignas(8) uint8_t later_fields[232];
} PowerRequest;

WEAK_IMPORT int HAP_power_set(void *client, PowerRequest *request);
WEAK_IMPORT int HAP_power_destroy(void *client);
WEAK_IMPORT uint64_t HAP_perf_get_time_us(void);

/* The packets that this thread has run. Only an emulator supplies it. */
WEAK_IMPORT uint32_t sinew_count_packets(void);

#endif
