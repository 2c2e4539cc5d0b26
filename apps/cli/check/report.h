/* Shows what `sinew check` found. For the NPU that is a whole bug report. */
#ifndef SINEW_CLI_CHECK_REPORT_H
#define SINEW_CLI_CHECK_REPORT_H

#include "cli/check/comparison.h"
#include "cli/check/costs.h"
#include "cli/phases.h"

typedef struct {
    size_t threads;
    Table stages;

    /* With levers, the stages are compared with f32, and f32 without them with any recording. */
    Table recorded;
    Costs costs;

    bool ran_again, repeats;
    Phases phases; /* of the second run */
} Findings;

/* The context's error is the verdict. It has no info if the model did not load, and the findings
 * have no comparisons if it did not run. */
void report_check(const Context *context, const Findings *findings);

static inline bool concerns_npu(const Context *context)
{
    return context->arguments->load.device == SINEW_DEVICE_HEXAGON ||
           (context->info && context->info->npu);
}

#endif
