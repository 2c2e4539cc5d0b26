/* What transformers' image processors have in common. Errors latch. */
#ifndef SINEW_MODELS_SHARED_IMAGE_PROCESSOR_H
#define SINEW_MODELS_SHARED_IMAGE_PROCESSOR_H

#include "base/file.h"
#include "graph/graph.h"
#include "models/shared/settings.h"

/* A byte stands for (byte rescale - mean) / deviation. */
typedef struct {
    double rescale;
    float mean[COLOURS], deviation[COLOURS];
} PixelScaling;

/* To values from -1 to 1, and by the statistics of ImageNet. */
extern const PixelScaling CENTRED_PIXELS, IMAGENET_PIXELS;

typedef struct {
    Path paths[2];
    Json processor; /* processor_config.json, which may have no value */
    Json older;
    Json settings; /* the image processor's, from one of those */
} ProcessorFiles;

/* Close them even after an error. */
void open_processor_files(ProcessorFiles *files, const char *folder, Error *error);
void close_processor_files(ProcessorFiles *files);

/* Python's round(length / unit): a tie goes to the even count. */
size_t nearest_count(size_t length, size_t unit);

/* One number for all the colours, or one for each. `colours` holds the fallbacks. */
void read_colours(Json json, bool is_divisor, float *colours);

/* `usual` is that of the processor's class. */
PixelScaling read_pixel_scaling(Json settings, PixelScaling usual);

void fill_scaled_levels(const PixelScaling *scaling, Levels *levels);

/* The same in the graph, for pixels from 0 to 1, and the row that black becomes. */
Value standardise_pixels(Graph *g, Value pixels, const PixelScaling *scaling);
Value standardised_black(Graph *g, const PixelScaling *scaling);

#endif
