/* Linux's system calls on Hexagon. */
#ifndef SINEW_SIM_CALLS_H
#define SINEW_SIM_CALLS_H

#include <stddef.h>
#include <stdint.h>

enum {
    CALL_OPENAT = 56,
    CALL_CLOSE = 57,
    CALL_READ = 63,
    CALL_WRITE = 64,
    CALL_EXIT = 93,
    CALL_EXIT_GROUP = 94,
    CALL_FUTEX = 98,
    CALL_MUNMAP = 215,
    CALL_CLONE = 220,
    CALL_MMAP2 = 222,
    CALL_MPROTECT = 226,
    CALL_CLOCK_GETTIME64 = 403
};

enum {
    PAGE_BYTES = 64 * 1024,
    READ_AND_WRITE = 3,
    READ_WRITE_AND_RUN = 7,
    MAP_SHARED_FILE = 0x01,
    MAP_OVER = 0x10,
    MAP_PRIVATE_ZEROS = 0x22
};

/* A failure is a negative error number. */
long system_call(long number, long a, long b, long c, long d, long e, long f);

/* Of zeros. NULL on failure. */
uint8_t *map_pages(size_t size, int access);
void unmap_pages(void *bytes, size_t size);

#endif
