/* What the levers that the user chose do to each joint, in the robot's units. */
#ifndef SINEW_CLI_CHECK_COSTS_H
#define SINEW_CLI_CHECK_COSTS_H

#include "cli/json_writer.h"

enum {
    MAX_COSTS = 4 /* steps, actions, precision and all */
};

typedef struct {
    const char *lever, *value;
    const sinew_tap *before, *after; /* actions */
} Cost;

typedef struct {
    /* Where they are measured from. */
    const char *origin;
    size_t steps;
    const sinew_tap *first;

    const sinew_tap *latest;
    Cost items[MAX_COSTS];
    size_t count;
    bool rows_differ; /* --actions changed a byte, which is a fault */
    bool is_finished; /* only if the check passed, so that no fault is shown as a cost */
} Costs;

/* Over the rows that the model returns. Both do nothing unless the costs are finished. */
void print_costs(const sinew_model_info *info, const Costs *costs);
void write_costs(JsonWriter *writer, const sinew_model_info *info, const Costs *costs);

#endif
