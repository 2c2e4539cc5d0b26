/* What GR00T N1.6 and N1.7 do to their frames. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_GROOT_VIEWS_H
#define SINEW_MODELS_POLICIES_GROOT_VIEWS_H

#include "models/policies/groot/cameras.h"

/* A frame is resized, cropped about its centre, and resized again. */
typedef struct {
    Extent target;    /* zeros leave frames as they are */
    size_t edge;      /* the shorter side after the first resize */
    double crop;      /* the part of each side that is kept */
    bool keeps_shape; /* as albumentations does, with OpenCV's area resize */
    bool pads_to_square;
    Extent kept; /* N1.6's torchvision path has this for `edge` and `crop`, and is bilinear */
} ViewSteps;

/* From the config of the encoding step. */
ViewSteps read_view_steps(Json config);

/* From NVIDIA's processor_kwargs, which have the same keys but other defaults. */
ViewSteps read_nvidia_view_steps(const PolicySource *source, Json settings);

/* From N1.6's processor_kwargs. */
ViewSteps read_n16_view_steps(const PolicySource *source, Json settings);

/* No frame that the session is for gives a larger view than this, or than this on its side. */
Extent largest_view(const ViewSteps *steps, const Features *features, Grid largest_frame);

/* On an easel, for a view within that size. */
size_t view_room(const ViewSteps *steps, Extent largest);

Picture make_view(const ViewSteps *steps, Easel *easel, const Picture *frame);

/* For a frame whose view has more tokens than the session has room for. */
void refuse_large_view(const Picture *frame, bool is_resized, Error *error);

#endif
