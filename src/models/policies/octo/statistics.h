/* How Octo's data loader scaled the state and the actions. */
#ifndef SINEW_MODELS_POLICIES_OCTO_STATISTICS_H
#define SINEW_MODELS_POLICIES_OCTO_STATISTICS_H

#include "models/policy.h"

/* A normalised value v stands for centre + spread v. */
typedef struct {
    size_t size;
    float *centres, *spreads;
    const bool *is_scaled;
    Bounds seen; /* in the training data */
} OctoScaling;

typedef struct {
    OctoScaling state, action;
    bool is_bounded; /* by a range, and not by the mean and deviation */
} OctoStatistics;

/* The state's must have the features' size. Errors latch in the config's. */
OctoStatistics read_octo_statistics(const PolicySource *source);

void normalise_octo_state(const OctoStatistics *statistics, float *state);
void unnormalise_octo_action(const OctoStatistics *statistics, float *action);

#endif
