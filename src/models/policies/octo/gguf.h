/* The GGUF files that vla.cpp converts Octo to, by way of its PyTorch port. */
#ifndef SINEW_MODELS_POLICIES_OCTO_GGUF_H
#define SINEW_MODELS_POLICIES_OCTO_GGUF_H

#include "models/import/import.h"

void import_octo_gguf(Import *import);

#endif
