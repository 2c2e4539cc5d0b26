/* What the shell needs of its machine. sim/native and sim/qemu each supply it. */
#ifndef SINEW_SIM_SYSTEM_H
#define SINEW_SIM_SYSTEM_H

#include <stdbool.h>

#include "skel/firmware.h"

/* Whole messages. */
bool system_receive(int descriptor, void *bytes, size_t size);
bool system_send(int descriptor, const void *bytes, size_t size);

/* NULL on failure. */
void *system_map(int descriptor, uint32_t offset, size_t size);
void system_unmap(void *bytes, size_t size);

/* Returns, perhaps early, once the word no longer has the value. */
void system_wait(uint32_t *word, uint32_t value);
void system_wake(uint32_t *word);

typedef struct SystemThread SystemThread;

/* NULL on failure. A native thread has its own stack. */
SystemThread *system_start_thread(void (*function)(void *), void *argument, void *stack,
                                  size_t stack_size);
void system_join_thread(SystemThread *thread);
_Noreturn void system_end_thread(void);
_Noreturn void system_exit(int status);

uint64_t system_microseconds(void);

/* Returns 0, or FastRPC's code. */
int32_t system_load(const char *path, const char *entry_name, EntryPoint **entry);

/* ---- From the shell ---- */

_Noreturn void shell_serve(void);
int64_t shell_ask(uint32_t kind, int descriptor, uintptr_t address, size_t size);

/* As HAP_mmap and HAP_munmap. */
void *shell_map(int descriptor, size_t size);
int shell_unmap(void *address, size_t size);

#endif
