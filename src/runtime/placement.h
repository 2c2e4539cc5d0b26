/* Decides which nodes run on the NPU. */
#ifndef SINEW_RUNTIME_PLACEMENT_H
#define SINEW_RUNTIME_PLACEMENT_H

#include "runtime/program.h"

/* Gives the NPU every stage that need not stay on the CPU, if the pool can hold them. If not, the
 * CPU also takes the stages that only gather, and then all that follows one cut in the schedule.
 * Sets the sites, and maps the pool. */
bool place_on_npu(Program *program, const NpuOptions *options);

#endif
