#ifndef SINEW_MODELS_LANGUAGES_QWEN3_VL_QWEN3_VL_H
#define SINEW_MODELS_LANGUAGES_QWEN3_VL_QWEN3_VL_H

#include "models/language.h"
#include "models/languages/qwen3_vl/processor.h"

LanguageBuilder build_qwen_vl, build_qwen_vl_gguf;
MmprojBuilder build_qwen_mmproj;

/* The tower without deepstack, from a folder's vision_config and image processor. */
Vision build_qwen_vision(const LanguageSource *source, Scope visual, const TextConfig *text);

/* For the files of both formats. `s` is the scope "visual". */
Vision qwen_vision(const LanguageSource *source, Scope s, const QwenTowerConfig *config,
                   const QwenProcessor *processor, size_t decoder_layers);

#endif
