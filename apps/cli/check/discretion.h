/* Takes private paths out of a message that is meant to be published. */
#ifndef SINEW_CLI_CHECK_DISCRETION_H
#define SINEW_CLI_CHECK_DISCRETION_H

#include "cli/commands.h"

/* The context's error, with "..." for every folder but the system's. */
Error public_error(const Context *context);

#endif
