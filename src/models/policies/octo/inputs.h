/* The cameras and the state of an observation, each of which Octo turns into a group of tokens. */
#ifndef SINEW_MODELS_POLICIES_OCTO_INPUTS_H
#define SINEW_MODELS_POLICIES_OCTO_INPUTS_H

#include "models/policy.h"
#include "nn/stem.h"

enum {
    MAX_OCTO_CAMERAS = 8,
    MAX_OCTO_INPUTS = MAX_OCTO_CAMERAS + 1
};

typedef struct {
    const char *name; /* of its tokenizer */
    Grid grid;        /* a picture, or a row for each value of the state */
    size_t channels, tokens;

    /* Of a camera. */
    const char *encoder_name;
    StemConfig stem;
    bool has_imagenet_levels;
    float crop_area; /* the share that a resized frame keeps, or 0 for no crop */
} OctoInput;

/* Each value of the state is a token: as it is, or as a one in the channel of its bin. */
typedef struct {
    const float *edges; /* NULL without bins */
    bool clips;
    float low, high;
} OctoBins;

typedef struct {
    OctoInput items[MAX_OCTO_INPUTS]; /* the cameras, and then any state */
    size_t count, camera_count;
    OctoBins bins;
    Levels levels;
} OctoInputs;

/* Also fills in the features' cameras and the size of the state. Errors latch in the config's. */
OctoInputs read_octo_inputs(const PolicySource *source, Features *features);

/* `s` holds the tokenizers and their projections, and `x` is what write_octo_input wrote. */
Value octo_tokens(Scope s, const OctoInputs *inputs, size_t index, Value x, size_t width);

CameraView view_for_octo(const OctoInputs *inputs, Easel *easel, const PolicyInput *observation,
                         size_t camera);

/* Returns false for an absent camera, or once there is an error. */
bool write_octo_input(const OctoInputs *inputs, size_t index, Easel easel,
                      const PolicyInput *observation, float *values);

#endif
