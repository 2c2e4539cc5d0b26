/* The settings of Eagle 2.5 and 3, the backbones of GR00T N1.5 and N1.6. Errors latch. */
#ifndef SINEW_MODELS_BACKBONES_EAGLE_CONFIG_H
#define SINEW_MODELS_BACKBONES_EAGLE_CONFIG_H

#include "image/resample.h"
#include "models/languages/llama/config.h"
#include "models/policy.h"
#include "nn/vit.h"

enum {
    EAGLE3_SIZE_STEP = 28 /* each side of a picture is a multiple of it */
};

typedef struct {
    VitConfig tower;
    size_t shuffle_factor; /* 1: none */
    bool has_mlp_connector;
    size_t picture_tokens;
    int32_t picture_token;
    LlamaConfig text;
} EagleConfig;

/* The text around the task, with the tokens of every picture. */
typedef struct {
    const char *before, *after;
} EagleTurn;

typedef struct {
    size_t tile_side; /* these two are Eagle 2.5's */
    Filter filter;
    Levels levels;
    EagleTurn turns[MAX_CAMERAS + 1]; /* by the number of pictures */
} EagleProcessor;

/* Each `name` is a path or a Hugging Face name. */
EagleConfig find_eagle_config(const PolicySource *source, const char *name);
void find_eagle_processor(EagleProcessor *processor, const PolicySource *source, const char *name,
                          const EagleConfig *model);

/* Eagle 3's turns have one token for a picture. Whichever of its files cannot be found has the
 * settings of EAGLE3_NAME. */
EagleConfig find_eagle3(const PolicySource *source, const char *name, EagleProcessor *processor);
const char *eagle3_tokenizer_name(const PolicySource *source, const char *name);

/* ---- For both versions ---- */

/* The connector has two layers, and with `shuffles` it first joins squares of patches. */
EagleConfig read_eagle_config(Graph *graph, Json root, VitConfig tower, bool shuffles);

/* `settings` are the image processor's. */
void read_eagle_levels(Json settings, Levels *levels);

typedef struct {
    const char *placeholder, *start, *row, *end;
    size_t rows;
} PictureMarks;

/* From a processor_config.json, which must outlive them. They have one row. */
PictureMarks read_picture_marks(const PolicySource *source, Json settings,
                                const EagleConfig *model);

/* A template writes <image-1> and so on, and this turns each into a picture's tokens. */
const char *expand_pictures(const PolicySource *source, const char *text, const PictureMarks *marks,
                            size_t pictures);

#endif
