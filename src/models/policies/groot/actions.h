/* How GR00T N1.6 and N1.7 turn a normalised chunk into the robot's units. */
#ifndef SINEW_MODELS_POLICIES_GROOT_ACTIONS_H
#define SINEW_MODELS_POLICIES_GROOT_ACTIONS_H

#include "models/policies/groot/scaling.h"

enum {
    POSITION_SIZE = 3,
    POSE_SIZE = 9 /* a position, then the first two rows of a rotation matrix */
};

/* Columns that are offsets from the state, or a pose in the frame of the state's. */
typedef struct {
    Span columns;
    size_t state_column;
    bool is_pose;
} RelativeGroup;

typedef struct {
    size_t width;
    Bounds bounds; /* a row of `width` for each row of the chunk, or only one, or none */
    bool clips;
    const bool *is_standardised; /* NULL, or for each column whether it is spared that */

    RelativeGroup *relative;
    size_t relative_count;

    /* LIBERO's simulator closes its gripper at 1 and opens it at -1. */
    bool converts_gripper;
    size_t gripper;
} ActionDecoder;

/* `state` is the robot's own, and is read only if there are relative groups. */
void decode_actions(const ActionDecoder *decoder, const float *state, size_t rows, float *actions);

/* On decoded actions. It does nothing unless the decoder converts_gripper. */
void convert_gripper(const ActionDecoder *decoder, size_t rows, float *actions);

/* The middle of the state's ranges, but upright wherever a pose is read from it. */
float *typical_pose(const PolicySource *source, Bounds state, const ActionDecoder *decoder);

#endif
