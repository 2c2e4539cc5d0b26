/* What OpenVLA-OFT shares with the policies that grew from its code: the robot's constants, the
 * statistics, and the preparation of frames and tasks. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_PRISMATIC_PRISMATIC_H
#define SINEW_MODELS_POLICIES_PRISMATIC_PRISMATIC_H

#include "models/shared/dataset_statistics.h"
#include "nn/decoder.h"

/* Such a policy's struct starts with this, so the hooks below serve in its Architecture. */
typedef struct {
    const Features *features;
    UnitRange state, action;
    bool crops;

    /* Of the tower's frames. They are 224 and bicubic until the policy says otherwise. */
    size_t side;
    Filter filter;
} Prismatic;

/* For `prepare`. It sets all of the features, from --embodiment, the config's num_actions_chunk and
 * num_images_in_input, and the chosen one of `datasets`. */
void read_prismatic(Prismatic *p, const PolicySource *source, Json datasets, bool has_state,
                    Features *features);

/* The language model, in which every row sees every other. It gives the rows at the indices of
 * `wanted`, after the last norm. */
Value read_both_ways(Scope root, const DecoderConfig *block, size_t layers, Value x, Slot rotations,
                     Slot wanted);

PolicyTraits prismatic_traits(const Prismatic *p, const PolicySource *source);

/* The slot of pixels, the runs of the camera's stage, and the host's bytes. */
void prismatic_limit(const Prismatic *p, Slot pixels, Stage camera, SlotLimits *slots);

/* Queues the stage for each camera, with its frame in the slot as values from 0 to 1. */
void prismatic_see(const Prismatic *p, Runner *runner, const PolicyInput *input, Slot pixels,
                   Stage camera);

static inline size_t action_values(const Features *features, size_t rows)
{
    return rows * features->action_size;
}

/* Each needed value of an action is read at the row before its own, of which this is the first. */
void prismatic_fill_wanted(const Prismatic *p, Runner *runner, Slot wanted, size_t first_action);

enum {
    LOWER_CASE_BYTES = 8192 /* the most that the longest task can grow by */
};

/* Python's lower(). It writes at most half as much again. */
void append_lower_case(Prompt *prompt, const char *task);

CameraView prismatic_view(const void *policy, Easel *easel, const PolicyInput *input,
                          size_t camera);
void prismatic_normalise_state(const void *policy, float *state);
void prismatic_unnormalise(const void *policy, float *actions); /* as before_unnormalising */

#endif
