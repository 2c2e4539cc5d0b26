/* Which cameras a GR00T looks through, and in what order. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_CAMERAS_H
#define SINEW_MODELS_POLICIES_GROOT_CAMERAS_H

#include "models/policy.h"

#define CAMERA_PREFIX "observation.images."

typedef struct {
    size_t cameras[MAX_CAMERAS]; /* in the prompt's order */
    size_t count;
    size_t repeats; /* of them all, for a model that was trained on a history of frames */
} ViewOrder;

/* `keys` are the checkpoint's video modalities, if it has any. */
ViewOrder order_views(const PolicySource *source, Json keys, size_t repeats);

/* Sorts the cameras into the order's, followed by those that it lacks, and renumbers it. */
void put_views_first(ViewOrder *order, Features *features);

/* For a model with no video modalities: leaves only the cameras that it sees, in their order. */
void sort_groot_cameras(const PolicySource *source, Features *features);

#endif
