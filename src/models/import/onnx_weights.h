/* Undoes what exporters do to a language model's tensors, so that every architecture finds them as
 * its checkpoint has them. */
#ifndef SINEW_MODELS_IMPORT_ONNX_WEIGHTS_H
#define SINEW_MODELS_IMPORT_ONNX_WEIGHTS_H

#include "format/onnx.h"
#include "models/text_model.h"

/* Fills the set, which has its source, with tensors that last as long as `onnx`. Errors latch in
 * the config's. */
bool restore_checkpoint(Onnx *onnx, Json config, TensorSet *set);

/* Every tower starts with one. A builder often exports the decoder alone. */
bool holds_patch_embedding(const TensorSet *set);

/* Stored rotations must be those of the config, as only those are used. */
bool check_onnx_rotations(const Onnx *onnx, const TextConfig *text, const char *source,
                          Error *error);

#endif
