/* The imports that every firmware has. */
#include "protocol.h"
#include "shell/system.h"

enum {
    MOST_THREADS = 512
};

static SystemThread *threads[MOST_THREADS];
static uint32_t is_thread_taken[MOST_THREADS];
static uint32_t is_service_taken;

int64_t shell_ask(uint32_t kind, int descriptor, uintptr_t address, size_t size)
{
    while (__atomic_exchange_n(&is_service_taken, 1, __ATOMIC_SEQ_CST))
        system_wait(&is_service_taken, 1);

    Question question = {address, kind, (uint32_t)size, descriptor, 0};
    int64_t answer;
    if (!system_send(SERVICE, &question, sizeof question) ||
        !system_receive(SERVICE, &answer, sizeof answer))
        system_exit(0);

    __atomic_exchange_n(&is_service_taken, 0, __ATOMIC_SEQ_CST);
    system_wake(&is_service_taken);
    if (answer != ANSWER_HANG)
        return answer;

    for (uint32_t never = 0;;)
        system_wait(&never, 0);
}

int qurt_thread_create(uint32_t *thread, ThreadAttributes *attributes, void (*function)(void *),
                       void *argument)
{
    uint32_t slot = 0;
    while (slot < MOST_THREADS && __atomic_exchange_n(&is_thread_taken[slot], 1, __ATOMIC_SEQ_CST))
        slot++;
    if (slot == MOST_THREADS)
        return 1;

    *thread = slot;
    threads[slot] =
        system_start_thread(function, argument, attributes->stack, attributes->stack_size);
    return !threads[slot];
}

int qurt_thread_join(uint32_t thread, int *status)
{
    system_join_thread(threads[thread]);
    __atomic_exchange_n(&is_thread_taken[thread], 0, __ATOMIC_SEQ_CST);
    *status = 0;
    return 0;
}

void qurt_thread_exit(int status)
{
    (void)status;
    system_end_thread();
}

void qurt_signal_init(Signal *signal)
{
    signal->words[0] = 0;
}

void qurt_signal_destroy(Signal *signal)
{
    (void)signal;
}

void qurt_signal_set(Signal *signal, uint32_t mask)
{
    __atomic_fetch_or(signal->words, mask, __ATOMIC_SEQ_CST);
    system_wake(signal->words);
}

void qurt_signal_clear(Signal *signal, uint32_t mask)
{
    __atomic_fetch_and(signal->words, ~mask, __ATOMIC_SEQ_CST);
}

uint32_t qurt_signal_wait(Signal *signal, uint32_t mask, uint32_t needs_all)
{
    for (;;) {
        uint32_t bits = __atomic_load_n(signal->words, __ATOMIC_SEQ_CST);
        if (needs_all ? (bits & mask) == mask : (bits & mask) != 0)
            return bits;
        system_wait(signal->words, bits);
    }
}

void *shell_map(int descriptor, size_t size)
{
    int64_t offset = shell_ask(ASK_WHERE, descriptor, 0, size);
    void *bytes = offset < 0 ? NULL : system_map(DSP_VIEW, (uint32_t)offset, size);
    if (!bytes)
        return (void *)UINTPTR_MAX; /* NOLINT(performance-no-int-to-ptr) */

    shell_ask(ASK_PLACED, descriptor, (uintptr_t)bytes, size);
    return bytes;
}

int shell_unmap(void *address, size_t size)
{
    shell_ask(ASK_GONE, -1, (uintptr_t)address, size);
    system_unmap(address, size);
    return 0;
}

void *HAP_mmap(void *address, int size, int access, int flags, int descriptor, long offset)
{
    bool is_usual = !address && size > 0 && access == MAP_READ_AND_WRITE && !flags && !offset;
    return shell_map(is_usual ? descriptor : -1, (size_t)size);
}

int HAP_munmap(void *address, int size)
{
    return shell_unmap(address, (size_t)size);
}

int qurt_mem_cache_clean(uintptr_t address, uint32_t size, int operation, int cache)
{
    if (cache != DATA_CACHE || (operation != CACHE_FLUSH && operation != CACHE_INVALIDATE))
        return 1;
    return shell_ask(operation == CACHE_FLUSH ? ASK_FLUSH : ASK_INVALIDATE, -1, address, size) != 0;
}
