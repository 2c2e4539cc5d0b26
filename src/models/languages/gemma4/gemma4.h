/* Gemma 4's rows in languages/table.c. */
#ifndef SINEW_MODELS_LANGUAGES_GEMMA4_GEMMA4_H
#define SINEW_MODELS_LANGUAGES_GEMMA4_GEMMA4_H

#include "models/language.h"

#define GEMMA4_PICTURE_TOKEN "<|image|>"

LanguageBuilder build_gemma4, build_gemma4_text, build_gemma4_gguf;
MmprojBuilder build_gemma4_mmproj;

#endif
