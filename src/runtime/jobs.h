/* What running a stage at once shares with recording it for the NPU. Errors go to the runner's. */
#ifndef SINEW_RUNTIME_JOBS_H
#define SINEW_RUNTIME_JOBS_H

#include "runtime/runner.h"

bool resize_slot(Runner *runner, Slot slot, Grid grid);

/* Gives the value its grid for this request, and its address if that is in a slot. */
bool bind_value(Runner *runner, Value value);

/* False, with the error set, if the request has been cancelled. */
bool may_go_on(Runner *runner);

/* Runs a bound job on the CPU, or shows it if it is a tap. */
void run_on_host(Runner *runner, const Call *call);

/* All but what has to be measured. */
Timing describe_job(const Call *call, const char *device);

#endif
