/* The statistics of GR00T N1.6 and N1.7, by modality and by group of joints. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_GROUPS_H
#define SINEW_MODELS_POLICIES_GROOT_GROUPS_H

#include "models/policies/groot/actions.h"

/* One embodiment's part of statistics.json and of modality_configs. */
typedef struct {
    Json statistics, modalities;
    bool uses_percentiles;
    bool may_standardise; /* the groups of mean_std_embedding_keys, which LeRobot passes over */
} Groups;

/* Whether one of a modality's lists of keys has this one. */
bool lists_group(Groups groups, const char *modality, const char *list, const char *key);

/* The bounds of such a group lie a deviation from its mean, and its values are never clipped. */
bool is_standardised(Groups groups, const char *modality, const char *key);

Bounds read_state_groups(const PolicySource *source, Groups groups);

/* From the minima and maxima, or else the percentiles. Without either it has no size, and that is
 * no error. Its actions are absolute. */
Bounds read_group_range(const PolicySource *source, Groups groups, const char *modality);

typedef struct {
    Groups actions, state; /* LeRobot saves them with different steps */
    bool allows_relative, converts_gripper;
    size_t rows;
} ActionGroups;

ActionDecoder read_action_groups(const PolicySource *source, ActionGroups groups);

/* Gives the features the groups' names and sizes, and the task's key. */
void name_groups(const PolicySource *source, ActionGroups groups, Features *features);

/* How many frames, states or actions of a modality the model was trained on, or 0 if unknown. */
size_t modality_horizon(Json modalities, const char *modality);

#endif
