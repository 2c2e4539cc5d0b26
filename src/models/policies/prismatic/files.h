/* The folders that OpenVLA-OFT's training script saves, and vla.cpp's GGUF files of them. Beside
 * the backbone's tensors, a model finds "action_head.model." and perhaps "proprio_projector.".
 * Errors latch. */
#ifndef SINEW_MODELS_POLICIES_PRISMATIC_FILES_H
#define SINEW_MODELS_POLICIES_PRISMATIC_FILES_H

#include "base/file.h"
#include "models/import/gguf_keys.h"
#include "models/policies/prismatic/prismatic.h"

#define PRISMATIC_PROCESSOR "preprocessor_config.json"

/* The model_type of the config's text_config, or NULL if the import is not such a folder. */
const char *prismatic_text_type(const Import *import);

/* The folder of the config and the shards. Trained without LoRA, as BitVLA is, the whole backbone
 * is still saved in lora_adapter. */
Path prismatic_backbone_folder(const Import *import);

/* The shards and the two .pt files. It refuses a diffusion head, no head, and FiLM unless that is
 * taken. */
void import_prismatic_folder(Import *import, bool takes_film);

/* For `prepare`: read_prismatic on the checkpoint's statistics, with a state if it projects one. */
void prepare_prismatic(Prismatic *p, const PolicySource *source, Features *features);

/* For a rule's `rest`, after "aex.head.". */
extern const NameRule PRISMATIC_GGUF_HEAD[];

/* For a GGUF file with the two towers. It supplies the statistics, the processor's settings and a
 * config with a text_config, which it returns. Its tensors are named by `own` rules, which may be
 * NULL, or else by the family's. */
Json import_prismatic_gguf(Import *import, GgufKeys keys, const NameRule *own);

#endif
