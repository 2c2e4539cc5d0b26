/* vla.cpp's files of VLA-Adapter, which hold only the Pro head. Errors latch. */
#ifndef SINEW_MODELS_POLICIES_VLA_ADAPTER_GGUF_H
#define SINEW_MODELS_POLICIES_VLA_ADAPTER_GGUF_H

#include "models/import/import.h"

#define VLA_ADAPTER_GGUF_NAME "vla_adapter"

void import_vla_adapter_gguf(Import *import);

#endif
