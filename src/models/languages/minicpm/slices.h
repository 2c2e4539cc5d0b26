/* The sizes of MiniCPM-V's views, as transformers' PIL processor chooses them. */
#ifndef SINEW_MODELS_LANGUAGES_MINICPM_SLICES_H
#define SINEW_MODELS_LANGUAGES_MINICPM_SLICES_H

#include "models/vision.h"

typedef struct {
    size_t resolution;  /* a view has about the area of a square with this side */
    size_t most_slices; /* below 2, there is only the overview */
    size_t token_side;  /* in pixels */
} Slicing;

/* To meet the budget, it lowers most_slices, and after that the resolution. */
PicturePlan plan_slices(Slicing slicing, Extent picture, size_t budget);

/* No view has more, if neither side of the picture is over 256 times the other. */
size_t most_view_tokens(Slicing slicing);

#endif
