/* The dataset_statistics.json of Open X-Embodiment's data loader, which has for each dataset the
 * statistics of "action" and of "proprio". Errors latch. */
#ifndef SINEW_MODELS_SHARED_DATASET_STATISTICS_H
#define SINEW_MODELS_SHARED_DATASET_STATISTICS_H

#include "format/published.h"
#include "models/policy.h"

/* The field that --statistics names, or the only one. Its key is the dataset's name. */
Json choose_dataset(const PolicySource *source, Json datasets);

/* Two statistics of one vector, such as "q01" and "q99", or "mean" and "std". */
Bounds read_statistic_pair(const PolicySource *source, Json vector, const char *first,
                           const char *second);

/* For each of the vector's values, whether it is scaled. Without a mask, all are. */
bool *read_statistic_mask(const PolicySource *source, Json vector, size_t size);

/* What training mapped to -1 and 1. */
typedef struct {
    Bounds ends;
    const bool *is_scaled;
    Bounds seen; /* the least and the most */
} UnitRange;

/* The ends are the first and last percentiles, or else the least and the most. */
UnitRange read_unit_range(const PolicySource *source, Json vector, bool uses_percentiles);

/* In place, on one vector. The first clips every value, scaled or not, and the second none. */
void scale_to_unit(const UnitRange *range, float *values);
void scale_from_unit(const UnitRange *range, float *values);

#endif
