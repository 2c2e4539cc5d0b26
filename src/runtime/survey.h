/* Plans one device's values at a session's limits. */
#ifndef SINEW_RUNTIME_SURVEY_H
#define SINEW_RUNTIME_SURVEY_H

#include "runtime/planner.h"
#include "runtime/program.h"

typedef struct {
    /* By value. A value that is on the other device, or in a slot or a cache, has no size. */
    Buffer *buffers; /* the constants, and the largest grid of the rest */
    Lifetime *lifetimes;

    size_t arena_size;
} Survey;

/* Free the survey even after an error. */
bool survey_create(Survey *survey, const Program *program, const SlotLimits *limits, bool of_npu,
                   Error *error);
void survey_free(Survey *survey);

#endif
