/* The settings of Qwen3-VL's image processor, and the sizes that it gives pictures. Errors latch.
 */
#ifndef SINEW_MODELS_LANGUAGES_QWEN3_VL_PROCESSOR_H
#define SINEW_MODELS_LANGUAGES_QWEN3_VL_PROCESSOR_H

#include "models/languages/qwen3_vl/config.h"
#include "models/shared/image_processor.h"

typedef struct {
    bool resizes;
    Filter filter;
    size_t token_side; /* in pixels, as the areas are */
    size_t least_area, most_area;
    PixelScaling scaling;
} QwenProcessor;

/* `settings` is a preprocessor_config.json, or what a processor_config.json nests. */
QwenProcessor read_qwen_processor(Json settings, const QwenTowerConfig *tower);

/* The size at which the tower sees a picture: whole tokens, an area within the limits, and nearly
 * the same shape. Returns zeros, with an error, for a picture that upstream refuses. */
Extent qwen_fit(const QwenProcessor *processor, Extent picture, Error *error);

/* The same, but a picture that would have more tokens is scaled to the area of so many. */
Extent qwen_fit_within(const QwenProcessor *processor, Extent picture, size_t tokens, Error *error);

size_t qwen_tokens_of(const QwenProcessor *processor, Extent fitted);

/* No picture within `largest` has more tokens once fitted. A smaller one may have the most. */
size_t qwen_most_tokens(const QwenProcessor *processor, Extent largest);

/* What picture_resize needs to fit any picture of so many tokens. */
size_t qwen_resize_room(const QwenProcessor *processor, size_t tokens);

#endif
