/* The shell's machine, on this processor. */
#include "shell/system.h"

#include <dlfcn.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "protocol.h"

struct SystemThread {
    pthread_t handle;
    void (*function)(void *);
    void *argument;
};

bool system_receive(int descriptor, void *bytes, size_t size)
{
    return read(descriptor, bytes, size) == (ssize_t)size;
}

bool system_send(int descriptor, const void *bytes, size_t size)
{
    return write(descriptor, bytes, size) == (ssize_t)size;
}

void *system_map(int descriptor, uint32_t offset, size_t size)
{
    void *bytes = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset);
    return bytes == MAP_FAILED ? NULL : bytes;
}

void system_unmap(void *bytes, size_t size)
{
    munmap(bytes, size);
}

void system_wait(uint32_t *word, uint32_t value)
{
    syscall(SYS_futex, word, FUTEX_WAIT, value, NULL, NULL, 0);
}

void system_wake(uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}

static void *run_thread(void *argument)
{
    const SystemThread *thread = argument;
    thread->function(thread->argument);
    return NULL;
}

SystemThread *system_start_thread(void (*function)(void *), void *argument, void *stack,
                                  size_t stack_size)
{
    /* Sanitizers need far more than the DSP's stacks hold. */
    (void)stack;
    (void)stack_size;
    SystemThread *thread = malloc(sizeof *thread);
    if (!thread)
        return NULL;

    *thread = (SystemThread){.function = function, .argument = argument};
    if (pthread_create(&thread->handle, NULL, run_thread, thread) == 0)
        return thread;
    free(thread);
    return NULL;
}

void system_join_thread(SystemThread *thread)
{
    pthread_join(thread->handle, NULL);
    free(thread);
}

void system_end_thread(void)
{
    pthread_exit(NULL);
}

void system_exit(int status)
{
    _exit(status);
}

uint64_t system_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

int32_t system_load(const char *path, const char *entry_name, EntryPoint **entry)
{
    void *program = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!program)
        return FROM_DSP + CODE_CANNOT_LOAD;

    void *address = dlsym(program, entry_name);
    memcpy(entry, &address, sizeof address);
    return address ? 0 : FROM_DSP + CODE_NO_SYMBOL;
}
