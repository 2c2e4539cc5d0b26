#ifndef SINEW_MODELS_LANGUAGES_QWEN35_QWEN35_H
#define SINEW_MODELS_LANGUAGES_QWEN35_QWEN35_H

#include "models/language.h"

/* The decoder of a folder whose config nests it as text_config. */
TextModel build_qwen35_within(const LanguageSource *source);

LanguageBuilder build_qwen35_folder, build_qwen35_text_folder, build_qwen35_gguf;

#endif
