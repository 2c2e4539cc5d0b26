/* The parts of the DSP's fuzzer. */
#ifndef SINEW_TESTS_FUZZ_DSP_H
#define SINEW_TESTS_FUZZ_DSP_H

#include "fuzz/support/fuzz.h"

#include "skel/crew.h"
#include "wire/call.h"

enum {
    MOST_COMMANDS = 3,
    LIST_BYTES = 1024 /* at the start of the inputs */
};

/* An input is as much of this as it has whole commands for. */
typedef struct {
    uint32_t threads;
    uint32_t fillings[REGION_COUNT];
    RunRequest damage; /* flips the bits of a sound request */
    Command commands[MOST_COMMANDS];
} DspInput;

/* One thread, which takes each worker's part in turn. */
struct Crew {
    uint32_t size;
};

/* Runs a fixture as if on an NPU, and makes a seed of each new kind of job that it sends. */
void seed_commands_of(const char *fixture);
void seed_commands(const Command *commands, size_t count);

#endif
