/* Finds a feature's statistics in each layout that LeRobot has saved:
 *
 *     action.mean                                       a processor step's
 *     so100.buffer.action.mean                          the same, for one of several datasets
 *     unnormalize_outputs.buffer_action.mean            among the weights, before LeRobot 0.4
 *     unnormalize_outputs.so100_buffer_action.mean      the same, for one of several datasets */
#ifndef SINEW_API_STATISTICS_H
#define SINEW_API_STATISTICS_H

#include "base/tensor.h"

#define INPUT_MODULE "normalize_inputs."
#define TARGET_MODULE "normalize_targets."
#define OUTPUT_MODULE "unnormalize_outputs."

enum {
    MAX_SETS = 32,
    MAX_SET_NAME = 128
};

/* The named ones of a whole checkpoint. */
typedef struct {
    char names[MAX_SETS][MAX_SET_NAME];
    size_t count;
    const char *chosen; /* or NULL */
    bool are_declined;  /* a feature that has no others is then left as it is */
} StatisticsSets;

typedef struct {
    const TensorSet *tensors;
    const char *module; /* empty, unless they are among the weights */
    const StatisticsSets *sets;
} Statistics;

void collect_sets(StatisticsSets *sets, const TensorSet *tensors, const char *module, Error *error);
Listing set_listing(const StatisticsSets *sets);

/* `choice` is a set's name, "none" or NULL. */
bool choose_set(StatisticsSets *sets, const char *choice, const char *folder, Error *error);

/* From the chosen set, or else from the one without a name, or else from the only one. */
const Tensor *find_statistic(const Statistics *statistics, const char *feature,
                             const char *statistic);

#endif
