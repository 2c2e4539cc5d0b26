#ifndef SINEW_MODELS_LANGUAGES_MINICPM_MINICPM_H
#define SINEW_MODELS_LANGUAGES_MINICPM_MINICPM_H

#include "models/language.h"

#define MINICPM_PICTURE_TOKEN "<|image_pad|>"

LanguageBuilder build_minicpm_folder;
MmprojBuilder build_minicpm_mmproj;

#endif
