/* The norm_stats.json of Evo-1's authors, which has statistics for each arm, or for each of an
 * arm's datasets. Errors latch in the config's. */
#ifndef SINEW_MODELS_POLICIES_EVO1_STATISTICS_H
#define SINEW_MODELS_POLICIES_EVO1_STATISTICS_H

#include "models/shared/dataset_statistics.h"

/* How one vector is normalised: by its mean and deviation if there are any, or else by its range.
 */
typedef struct {
    Bounds moments;
    UnitRange range;
    size_t size;
} Evo1Scaling;

typedef struct {
    Evo1Scaling state, action;
} Evo1Statistics;

/* Those that --statistics names, or the only ones. */
Evo1Statistics read_evo1_statistics(const PolicySource *source);

/* In place, on one vector. */
void evo1_normalise(const Evo1Scaling *scaling, float *values);
void evo1_unnormalise(const Evo1Scaling *scaling, float *values);

#endif
