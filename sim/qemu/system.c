/* The shell's machine under qemu-hexagon: Linux's system calls, with no C library. */
#include "shell/system.h"
#include "protocol.h"
#include "qemu/calls.h"

enum {
    FUTEX_WAIT = 0,
    FUTEX_WAKE = 1,
    MONOTONIC_CLOCK = 1,
    BLOCK_HEADER = 128,
    VIEW_ADDRESS = 0x30000000,

    /* Shares everything, and has the thread's word set at its start and cleared at its end. */
    CLONE_FLAGS = 0x350f00
};

struct SystemThread {
    uint32_t id;
};

long system_call(long number, long a, long b, long c, long d, long e, long f)
{
    register long r0 __asm__("r0") = a;
    register long r1 __asm__("r1") = b;
    register long r2 __asm__("r2") = c;
    register long r3 __asm__("r3") = d;
    register long r4 __asm__("r4") = e;
    register long r5 __asm__("r5") = f;
    register long r6 __asm__("r6") = number;
    __asm__ volatile("trap0(#1)"
                     : "+r"(r0)
                     : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r5), "r"(r6)
                     : "memory");
    return r0;
}

static uint8_t *map_at(uintptr_t address, int descriptor, uint32_t offset, size_t size, int access)
{
    long flags = (descriptor < 0 ? MAP_PRIVATE_ZEROS : MAP_SHARED_FILE) | (address ? MAP_OVER : 0);
    long result = system_call(CALL_MMAP2, (long)address, (long)size, access, flags, descriptor,
                              (long)(offset >> 12));
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return result < 0 && result > -4096 ? NULL : (uint8_t *)result;
}

uint8_t *map_pages(size_t size, int access)
{
    return map_at(0, -1, 0, size, access);
}

void unmap_pages(void *bytes, size_t size)
{
    system_call(CALL_MUNMAP, (long)bytes, (long)size, 0, 0, 0, 0);
}

bool system_receive(int descriptor, void *bytes, size_t size)
{
    return system_call(CALL_READ, descriptor, (long)bytes, (long)size, 0, 0, 0) == (long)size;
}

bool system_send(int descriptor, const void *bytes, size_t size)
{
    return system_call(CALL_WRITE, descriptor, (long)bytes, (long)size, 0, 0, 0) == (long)size;
}

void *system_map(int descriptor, uint32_t offset, size_t size)
{
    return map_at(VIEW_ADDRESS + offset, descriptor, offset, size, READ_AND_WRITE);
}

void system_unmap(void *bytes, size_t size)
{
    map_at((uintptr_t)bytes, -1, 0, size, 0);
}

/* Each block follows a page that faults, which catches a stack that overflows. */
void *malloc(size_t size)
{
    size_t whole = PAGE_BYTES + BLOCK_HEADER + size;
    uint8_t *pages = whole > size ? map_pages(whole, READ_AND_WRITE) : NULL;
    if (!pages)
        return NULL;

    system_call(CALL_MPROTECT, (long)pages, PAGE_BYTES, 0, 0, 0, 0);
    *(size_t *)(pages + PAGE_BYTES) = whole;
    return __builtin_memset(pages + PAGE_BYTES + BLOCK_HEADER, 0xa5, size);
}

void free(void *memory)
{
    if (!memory)
        return;

    uint8_t *header = (uint8_t *)memory - BLOCK_HEADER;
    unmap_pages(header - PAGE_BYTES, *(size_t *)header);
}

void system_wait(uint32_t *word, uint32_t value)
{
    system_call(CALL_FUTEX, (long)word, FUTEX_WAIT, (long)value, 0, 0, 0);
}

void system_wake(uint32_t *word)
{
    system_call(CALL_FUTEX, (long)word, FUTEX_WAKE, INT32_MAX, 0, 0, 0);
}

/* The child returns from the trap on its new stack, so no C may run in it before the function. */
static long clone_thread(void (*function)(void *), void *argument, void *stack_top, uint32_t *id)
{
    register long r0 __asm__("r0") = CLONE_FLAGS;
    register void *r1 __asm__("r1") = stack_top;
    register uint32_t *r2 __asm__("r2") = id;
    register uint32_t *r3 __asm__("r3") = id;
    register long r4 __asm__("r4") = 0;
    register long r6 __asm__("r6") = CALL_CLONE;
    register void (*r8)(void *) __asm__("r8") = function;
    register void *r9 __asm__("r9") = argument;
    __asm__ volatile("trap0(#1)\n"
                     "p0 = cmp.eq(r0, #0)\n"
                     "if (!p0) jump 1f\n"
                     "r0 = r9\n"
                     "callr r8\n"
                     "call system_end_thread\n"
                     "1:"
                     : "+r"(r0)
                     : "r"(r1), "r"(r2), "r"(r3), "r"(r4), "r"(r6), "r"(r8), "r"(r9)
                     : "p0", "memory");
    return r0;
}

SystemThread *system_start_thread(void (*function)(void *), void *argument, void *stack,
                                  size_t stack_size)
{
    SystemThread *thread = malloc(sizeof *thread);
    if (thread && clone_thread(function, argument, (uint8_t *)stack + stack_size, &thread->id) > 0)
        return thread;

    free(thread);
    return NULL;
}

void system_join_thread(SystemThread *thread)
{
    for (uint32_t id; (id = __atomic_load_n(&thread->id, __ATOMIC_SEQ_CST));)
        system_wait(&thread->id, id);
    free(thread);
}

void system_end_thread(void)
{
    for (;;)
        system_call(CALL_EXIT, 0, 0, 0, 0, 0, 0);
}

void system_exit(int status)
{
    for (;;)
        system_call(CALL_EXIT_GROUP, status, 0, 0, 0, 0, 0);
}

uint64_t system_microseconds(void)
{
    int64_t time[2] = {0};
    system_call(CALL_CLOCK_GETTIME64, MONOTONIC_CLOCK, (long)time, 0, 0, 0, 0);
    return (uint64_t)time[0] * 1000000 + (uint32_t)time[1] / 1000;
}

/* QEMU counts packets in control register 20, which the assembler will not read. */
uint32_t sinew_count_packets(void)
{
    register uint32_t r0 __asm__("r0");
    __asm__ volatile(".word 0x6a14c000" : "=r"(r0));
    return r0;
}

/* QEMU's stack, at 1 GiB, leaves no room for a pool of 3. So the shell takes a stack of its own,
 * and keeps all of the view's addresses. */
__attribute__((used)) static _Alignas(128) uint8_t first_stack[16384];

__attribute__((used)) static void start(void)
{
    if (!map_at(VIEW_ADDRESS, -1, 0, DSP_VIEW_BYTES, 0))
        system_exit(1);
    shell_serve();
}

__asm__(".text\n"
        ".globl _start\n"
        "_start:\n"
        "r29 = ##first_stack + 16384\n"
        "call start\n");
