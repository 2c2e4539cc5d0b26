/* vla.cpp's files of ACT. */
#ifndef SINEW_MODELS_POLICIES_ACT_GGUF_H
#define SINEW_MODELS_POLICIES_ACT_GGUF_H

#include "models/import/import.h"

void import_act_gguf(Import *import);

#endif
