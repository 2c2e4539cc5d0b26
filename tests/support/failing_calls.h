/* Lets a sweep of faults.h fail allocations, mappings, threads and file operations. It replaces the
 * C library's functions, so only the one source file of a test program may include it. */
#ifndef SINEW_TESTS_FAILING_CALLS_H
#define SINEW_TESTS_FAILING_CALLS_H

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define FAILS_CALLS
#include "support/allocations.h"

/* NOLINTBEGIN: the names and definitions are the C library's own */
#ifndef HAS_THREAD_SANITIZER

/* The function that this one replaces. */
#define NEXT(name)                                                                                 \
    __extension__({                                                                                \
        static void *_Atomic address;                                                              \
        if (!address)                                                                              \
            address = dlsym(RTLD_NEXT, #name);                                                     \
        (__typeof__(&name))address;                                                                \
    })

typedef struct {
    void *(*function)(void *);
    void *argument;
    sem_t is_read;
} Start;

static void *enter_thread(void *given)
{
    Start *start = given;
    void *(*function)(void *) = start->function;
    void *argument = start->argument;
    sem_post(&start->is_read);

    has_started = true;
    return function(argument);
}

#pragma GCC visibility push(default)
/* The sweep counts leaks itself. LeakSanitizer would report the loader's own blocks, as it knows
 * them by the caller of malloc. */
int __lsan_is_turned_off(void);

int __lsan_is_turned_off(void)
{
    return 1;
}

void *mmap(void *place, size_t size, int access, int flags, int descriptor, off_t offset)
{
    if (fault_strikes(flags & MAP_ANONYMOUS ? FAULT_MEMORY : FAULT_FILES))
        return MAP_FAILED;

    void *bytes = NEXT(mmap)(place, size, access, flags, descriptor, offset);
    if (bytes != MAP_FAILED && !(flags & MAP_FIXED))
        holdings.mapped_bytes += size;
    return bytes;
}

int munmap(void *bytes, size_t size)
{
    holdings.mapped_bytes -= size;
    return NEXT(munmap)(bytes, size);
}

int pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*function)(void *),
                   void *argument)
{
    if (fault_strikes(FAULT_THREADS))
        return errno;

    Start start = {function, .argument = argument};
    sem_init(&start.is_read, 0, 0);
    holdings.threads++;
    int cause = NEXT(pthread_create)(thread, attributes, enter_thread, &start);
    while (cause == 0 && sem_wait(&start.is_read) != 0)
        continue;

    sem_destroy(&start.is_read);
    holdings.threads -= cause != 0;
    return cause;
}

int pthread_join(pthread_t thread, void **result)
{
    int cause = NEXT(pthread_join)(thread, result);
    holdings.threads -= cause == 0;
    return cause;
}

int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = flags & O_CREAT ? va_arg(arguments, mode_t) : 0;
    va_end(arguments);
    return fault_strikes(FAULT_FILES) ? -1 : NEXT(open)(path, flags, mode);
}

ssize_t read(int descriptor, void *bytes, size_t size)
{
    return fault_strikes(FAULT_FILES) ? -1 : NEXT(read)(descriptor, bytes, size);
}

int stat(const char *path, struct stat *status)
{
    return fault_strikes(FAULT_FILES) ? -1 : NEXT(stat)(path, status);
}

int lstat(const char *path, struct stat *status)
{
    return fault_strikes(FAULT_FILES) ? -1 : NEXT(lstat)(path, status);
}

int fstat(int descriptor, struct stat *status)
{
    return fault_strikes(FAULT_FILES) ? -1 : NEXT(fstat)(descriptor, status);
}

char *realpath(const char *path, char *resolved)
{
    return fault_strikes(FAULT_FILES) ? NULL : NEXT(realpath)(path, resolved);
}

DIR *opendir(const char *path)
{
    return fault_strikes(FAULT_FILES) ? NULL : NEXT(opendir)(path);
}

struct dirent *readdir(DIR *listing)
{
    return fault_strikes(FAULT_FILES) ? NULL : NEXT(readdir)(listing);
}

static ssize_t read_nothing(void *cause, char *bytes, size_t size)
{
    (void)bytes;
    (void)size;
    errno = (int)(intptr_t)cause;
    return -1;
}

/* A stream does not read through read() above, so it has a second fault: it opens, but no more. */
FILE *fopen(const char *path, const char *mode)
{
    if (fault_strikes(FAULT_FILES))
        return NULL;
    if (fault_strikes(FAULT_FILES))
        return fopencookie((void *)(intptr_t)errno, "r",
                           (cookie_io_functions_t){.read = read_nothing});
    return NEXT(fopen)(path, mode);
}
#pragma GCC visibility pop

#endif
/* NOLINTEND */

#endif
