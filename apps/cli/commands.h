/* The commands. Each prints its result, or leaves an error for main to print. */
#ifndef SINEW_CLI_COMMANDS_H
#define SINEW_CLI_COMMANDS_H

#include "cli/arguments.h"

typedef struct {
    const Arguments *arguments;
    const char *path; /* where MODEL is on this machine */
    const sinew_model *model;
    const sinew_model_info *info;
    sinew_model **owner; /* see release_model */
    double load_seconds;
    Region *region; /* lasts until the command ends */
    Error *error;
} Context;

bool run_act(const Context *context);
bool run_info(const Context *context);
bool run_check(const Context *context);
bool run_bench(const Context *context);
bool run_ask(const Context *context);

/* For the NPU, even a failure to load is worth a report. */
void report_check_without_model(const Context *context);

/* These are given a path, but no model. */
bool run_tokenize(const Context *context);
bool run_serve(const Context *context);

#endif
