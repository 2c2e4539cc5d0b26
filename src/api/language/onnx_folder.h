/* A folder whose weights are in .onnx files. */
#ifndef SINEW_API_LANGUAGE_ONNX_FOLDER_H
#define SINEW_API_LANGUAGE_ONNX_FOLDER_H

#include "api/location.h"
#include "base/warnings.h"
#include "models/import/onnx_weights.h"

/* Whether the user named such a file, or the folder has them and no safetensors. */
bool takes_onnx(const Location *location, Error *error);

/* Errors latch in the config's. Close `onnx` even after one. */
bool open_onnx_folder(Onnx *onnx, TensorSet *set, const Location *location, Json config,
                      Warnings *warnings);

#endif
