/* A small valid command of each kind. Its places are at the starts of their regions. */
#ifndef SINEW_TESTS_SOUND_COMMANDS_H
#define SINEW_TESTS_SOUND_COMMANDS_H

#include <stddef.h>

#include "wire/command.h"

enum {
    ATTENTION_WITH_RANGES = 14,
    GATHER,
    CAUSAL_CONV,
    DELTA,
    SLICE,
    SOUND_COMMANDS
};

Command sound_command(size_t index);

#endif
