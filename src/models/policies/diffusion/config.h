/* The options of Diffusion Policy's config.json. */
#ifndef SINEW_MODELS_POLICIES_DIFFUSION_CONFIG_H
#define SINEW_MODELS_POLICIES_DIFFUSION_CONFIG_H

#include "models/policy.h"
#include "nn/denoising.h"
#include "nn/unet.h"

typedef struct {
    /* A frame is resized and then cropped. Zeros stand for a step that is left out. */
    Grid resize, crop;
    ResnetConfig backbone;
    Grid map; /* the backbone's, which the checkpoint fixes */
    size_t keypoints;
    bool shares_encoder;

    size_t step_width; /* of the embedding of a step's time */
    UnetConfig unet;
    DenoisingConfig denoising;
    size_t trained_steps;
} DiffusionConfig;

/* Also sets the features' history and chunk. Errors latch in the config's. */
DiffusionConfig read_diffusion_config(const PolicySource *source, Features *features);

extern const char *const DIFFUSION_OPTIONS[];

#endif
