/* Tensors from any of the formats that a policy may come in. */
#ifndef SINEW_FORMAT_WEIGHT_FILE_H
#define SINEW_FORMAT_WEIGHT_FILE_H

#include "format/gguf.h"
#include "format/shards.h"
#include "format/torch.h"

/* Only one format's member is not zeroed. It must not be moved while it is open. */
typedef struct {
    const TensorSet *tensors; /* never NULL, but empty after an error */
    Json contents; /* a GGUF file's metadata, or all but the tensors of a torch archive */
    Shards shards;
    Safetensors safetensors;
    TorchFile torch;
    Gguf gguf;
} WeightFile;

/* Whether its extension is that of safetensors or of a torch archive. */
bool is_weight_file_name(const char *path);

/* `path` is such a file, a GGUF file, or a folder for shards_open. Close it even after an error. */
bool weight_file_open(WeightFile *file, const char *path, Error *error);
void weight_file_close(WeightFile *file);
void weight_file_release_pages(const WeightFile *file);

#endif
