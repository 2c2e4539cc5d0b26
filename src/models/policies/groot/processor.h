/* The files that NVIDIA's processor saves for GR00T N1.6 and N1.7. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_PROCESSOR_H
#define SINEW_MODELS_POLICIES_GROOT_PROCESSOR_H

#include "models/policies/groot/groups.h"

typedef struct {
    Json root, statistics;
    Json indices;    /* of each embodiment's weights. It may have no value */
    Json settings;   /* the processor_kwargs */
    Json modalities; /* of the chosen embodiment, whose tag is their key */
} GrootProcessor;

/* Close them even after an error. */
void open_groot_processor(GrootProcessor *files, const PolicySource *source);
void close_groot_processor(GrootProcessor *files);

/* The index that `mapping` gives the chosen embodiment. */
size_t processor_embodiment(const GrootProcessor *files, Json mapping, size_t embodiments);

/* The files tell no sizes of frames, so the cameras declare the size that the model sees. Returns
 * the video keys. */
Json declare_video_cameras(const PolicySource *source, const GrootProcessor *files, Extent seen,
                           Features *features);

/* The chosen embodiment's statistics, for a chunk of so many rows. */
ActionGroups processor_groups(const GrootProcessor *files, size_t rows);

#endif
