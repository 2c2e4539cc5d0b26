/* Counts the allocations of every thread and library, and refuses those that a sweep of faults.h
 * chooses. It replaces malloc, so only the one source file of a test program may include it. */
#ifndef SINEW_TESTS_ALLOCATIONS_H
#define SINEW_TESTS_ALLOCATIONS_H

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "support/faults.h"

static atomic_size_t allocations;

static inline size_t allocation_count(void)
{
    return atomic_load(&allocations);
}

static void count_allocation(const volatile void *memory, size_t size)
{
    (void)size;
    allocations++;
    holdings.blocks += memory != NULL;
}

static void count_release(const volatile void *memory)
{
    holdings.blocks -= memory != NULL;
}

/* A sanitizer allocates as the program or a thread starts, before it can run instrumented code or
 * survive a refusal. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))
static _Thread_local bool has_started;

/* NOLINTBEGIN: the names and definitions are the C library's own */
#ifdef HAS_SANITIZER
#define OWN(name) __interceptor_##name
#define COUNTED(memory) (memory)
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void *, size_t),
                                              void (*)(const volatile void *));
#else
#define OWN(name) __libc_##name
#define COUNTED(memory) counted(memory)
#endif

__attribute__((constructor)) static void start_counting(void)
{
    has_started = true;
#ifdef HAS_SANITIZER
    __sanitizer_install_malloc_and_free_hooks(count_allocation, count_release);
#endif
}

/* A sanitizer counts through its hooks, and is stood in front of only to refuse. */
#if !defined(HAS_SANITIZER) || (defined(FAILS_CALLS) && !defined(HAS_THREAD_SANITIZER))
UNCHECKED static bool is_refused(void)
{
    return has_started && fault_strikes(FAULT_MEMORY);
}

static inline void *counted(void *memory)
{
    count_allocation(memory, 0);
    return memory;
}

/* These replace glibc's for the shared libraries too. */
#pragma GCC visibility push(default)
void *OWN(malloc)(size_t size);
void *OWN(calloc)(size_t count, size_t size);
void *OWN(realloc)(void *memory, size_t size);
void *OWN(memalign)(size_t alignment, size_t size);
void OWN(free)(void *memory);

UNCHECKED void *malloc(size_t size)
{
    return is_refused() ? NULL : COUNTED(OWN(malloc)(size));
}

UNCHECKED void *calloc(size_t count, size_t size)
{
    return is_refused() ? NULL : COUNTED(OWN(calloc)(count, size));
}

UNCHECKED void *realloc(void *memory, size_t size)
{
    if (is_refused())
        return NULL;

    void *moved = COUNTED(OWN(realloc)(memory, size));
#ifndef HAS_SANITIZER
    if (moved || size == 0)
        count_release(memory);
#endif
    return moved;
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return is_refused() ? NULL : COUNTED(OWN(memalign)(alignment, size));
}

int posix_memalign(void **memory, size_t alignment, size_t size)
{
    *memory = aligned_alloc(alignment, size);
    return *memory ? 0 : ENOMEM;
}

#ifdef HAS_SANITIZER
/* Unlike glibc's, the sanitizer's does not call malloc. */
char *OWN(strdup)(const char *text);

char *strdup(const char *text)
{
    return is_refused() ? NULL : OWN(strdup)(text);
}
#else
void free(void *memory)
{
    count_release(memory);
    OWN(free)(memory);
}
#endif
#pragma GCC visibility pop
#endif
/* NOLINTEND */

#endif
