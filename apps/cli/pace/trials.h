/* Times a policy under other settings, with only one model in memory at a time. */
#ifndef SINEW_CLI_PACE_TRIALS_H
#define SINEW_CLI_PACE_TRIALS_H

#include "cli/commands.h"
#include "cli/pace/advice.h"

typedef struct {
    double median, slowest; /* in seconds */
    size_t runs;
} Latency;

typedef struct {
    const Context *command; /* its model is released once a trial needs another */
    size_t processors;
    bool on_npu; /* under the user's own settings */

    Arguments arguments;
    Context context;
    sinew_model *model; /* NULL unless a trial has loaded its own */
    Setup loaded;
    Error refusal;
} Trials;

/* Times the user's own settings, and poses the question of the rest. `trials` must not move. */
bool trials_begin(Trials *trials, const Context *context, size_t threads, Question *question,
                  Latency *latency);
void trials_end(Trials *trials);

#endif
