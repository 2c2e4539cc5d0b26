/* A policy's tensors, under the names that its architecture knows. */
#ifndef SINEW_API_POLICY_WEIGHTS_H
#define SINEW_API_POLICY_WEIGHTS_H

#include "format/json.h"
#include "format/shards.h"
#include "models/import/import.h"

typedef struct {
    TensorSet set;
    Shards shards;       /* the folder's own, or those of an adapter's base */
    Safetensors adapter; /* zeroed without one */
    Import import;       /* zeroed unless it takes the place of both */
    Region region;
} PolicyWeights;

/* `base` is NULL, or the user's choice of an adapter's base. Close the weights even after an
 * error. */
bool open_policy_weights(PolicyWeights *weights, const char *folder, Json config, const char *base);
void close_policy_weights(PolicyWeights *weights);

/* Takes torch.compile's wrappers out of the names. */
bool unwrap_names(TensorSet *set, Region *region, Error *error);

/* file_release_pages for each file. */
void release_policy_pages(const PolicyWeights *weights);

#endif
