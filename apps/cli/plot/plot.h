/* `sinew act --plot`: the cameras as the policy sees them, beside its chunk. */
#ifndef SINEW_CLI_PLOT_PLOT_H
#define SINEW_CLI_PLOT_PLOT_H

#include "cli/commands.h"

/* The observation is the one that gave the chunk. */
bool write_plot(const Context *context, const sinew_observation *observation, const float *chunk,
                const char *path);

#endif
