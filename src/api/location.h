/* Finds what a user's path or name stands for. */
#ifndef SINEW_API_LOCATION_H
#define SINEW_API_LOCATION_H

#include "base/file.h"
#include "format/json.h"

typedef struct {
    Path path; /* a folder, or a GGUF file */
    bool is_gguf;
    bool is_weight_file; /* a torch archive, or safetensors that are not a folder's own */
    Path onnx;           /* the .onnx file that the user named, from the folder; or else empty */
} Location;

bool locate_model(const char *name, Location *location, Error *error);

/* Whether a folder's config.json is one of transformers, and not of a policy. */
bool is_language_config(const char *folder, Json config);

/* A GGUF file's tower, if the hub's cache has one from the same repository. Elsewhere a neighbour
 * could belong to any model, and a wrong tower of the right width gives fluent nonsense. */
bool find_mmproj(const char *model, Path *mmproj);

#endif
