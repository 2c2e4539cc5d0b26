#ifndef SINEW_MODELS_LANGUAGES_LLAMA_LLAMA_H
#define SINEW_MODELS_LANGUAGES_LLAMA_LLAMA_H

#include "models/language.h"
#include "models/languages/llama/config.h"

TextConfig llama_shell(const LlamaConfig *config);

/* `body` is the scope of the embeddings and layers. The output head is at the root. */
TextModel build_llama(Scope body, const LlamaConfig *config);

/* This also makes the graph look tensors up by their GGUF names. The caller refuses the keys that
 * it does not know. */
LlamaConfig read_llama_gguf(const LanguageSource *source, const Family *family);

/* For the family that the architecture's name gives. */
LanguageBuilder build_llama_folder, build_llama_gguf;

#endif
