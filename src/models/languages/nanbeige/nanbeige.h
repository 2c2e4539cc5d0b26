#ifndef SINEW_MODELS_LANGUAGES_NANBEIGE_NANBEIGE_H
#define SINEW_MODELS_LANGUAGES_NANBEIGE_NANBEIGE_H

#include "models/language.h"

LanguageBuilder build_nanbeige_folder, build_nanbeige_gguf;

#endif
