/* MiniCPM-V 4.7's positions, which lay all the views of a picture on one canvas. */
#ifndef SINEW_MODELS_LANGUAGES_MINICPM_CANVAS_H
#define SINEW_MODELS_LANGUAGES_MINICPM_CANVAS_H

#include "models/vision.h"

typedef enum {
    OVERVIEW_START,
    OVERVIEW_END,
    SLICE_START,
    SLICE_END,
    NEWLINE,
    MARKER_KINDS
} MarkerKind;

/* As VisionFamily's `locate`. `markers` has the id of each kind. */
size_t locate_on_canvases(const int32_t *markers, MarkedPrompt prompt, Coordinates *coordinates);

#endif
