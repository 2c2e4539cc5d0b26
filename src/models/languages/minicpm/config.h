/* The settings of MiniCPM-V's tower and processor. Errors latch. */
#ifndef SINEW_MODELS_LANGUAGES_MINICPM_CONFIG_H
#define SINEW_MODELS_LANGUAGES_MINICPM_CONFIG_H

#include "models/languages/minicpm/canvas.h"
#include "models/languages/minicpm/minicpm.h"
#include "models/languages/minicpm/slices.h"
#include "models/shared/image_processor.h"
#include "nn/vit.h"

enum {
    MERGED_SIDE = 2, /* of the square that either merger makes one row of */
    MERGED_ROWS = MERGED_SIDE * MERGED_SIDE
};

typedef struct {
    VitConfig tower;
    bool merges_windows; /* downsample_mode "16x", not "4x" */
    size_t early_layers; /* before the window merger, or 0 */

    Slicing slicing;
    Filter filter;
    PixelScaling scaling;

    bool numbers_pictures, has_canvas;
    int32_t token, markers[MARKER_KINDS];
} MiniCpmConfig;

/* The second makes the graph look tensors up by their GGUF names. */
MiniCpmConfig read_minicpm_folder(const LanguageSource *source);
MiniCpmConfig read_minicpm_mmproj(const LanguageSource *source);

#endif
