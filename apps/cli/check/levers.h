/* Takes a policy from the checkpoint as trained to the user's settings, one lever at a time and in
 * f32. What each step changes is a cost, and the last is what the engine is held to. */
#ifndef SINEW_CLI_CHECK_LEVERS_H
#define SINEW_CLI_CHECK_LEVERS_H

#include "cli/check/comparison.h"
#include "cli/check/costs.h"

/* Whether this is a policy with --steps, --actions or --precision i8. */
bool pulls_levers(const Context *context);

/* Without --steps, a recording must have taken the checkpoint's own. */
bool check_recorded_steps(const Context *context, const Trace *recording);

/* `theirs` comes in as the recording or empty, and leaves as f32 with every lever but precision.
 * `recorded` gets the comparison of the recording with f32 at the recording's settings. */
bool follow_levers(const Context *context, Inputs *inputs, Trace *theirs, Table *recorded,
                   Costs *costs);

/* Adds the last step, to what really ran, and the sum of them all. */
void finish_costs(const Context *context, const Trace *ours, Costs *costs);

#endif
