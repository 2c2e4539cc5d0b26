/* Checks and runs commands. Nothing here maintains a cache or calls the DSP's operating system. */
#ifndef SINEW_OPS_OPS_H
#define SINEW_OPS_OPS_H

#include "skel/crew.h"
#include "wire/command.h"

typedef struct {
    uint8_t *bytes;
    uint32_t size;
} Memory;

typedef struct {
    Memory regions[REGION_COUNT];
    Crew *crew;
} Machine;

/* Whether the command is sound, and stays within regions that it may read or write. */
bool command_is_valid(const Machine *machine, const Command *command);

/* How many of these valid commands, from the first, run as one job. */
uint32_t job_size(const Command *commands, uint32_t count);

DspStatus job_run(const Machine *machine, const Command *commands, uint32_t size);

#endif
