/* The weights of a Hugging Face folder: one safetensors file, or several and their index. */
#ifndef SINEW_FORMAT_SHARDS_H
#define SINEW_FORMAT_SHARDS_H

#include "format/safetensors.h"

typedef struct {
    TensorSet set; /* of all the files */
    Safetensors *files;
    size_t file_count;
    Region region;
} Shards;

bool holds_weights(const char *folder);

/* Opens model.safetensors, or else the files that model.safetensors.index.json lists.
 * Close the shards even after an error. */
bool shards_open(Shards *shards, const char *folder, Error *error);
void shards_close(Shards *shards);

/* file_release_pages for each file. */
void shards_release_pages(const Shards *shards);

#endif
