/* What vla.cpp's files of GR00T and VLA-JEPA have in common: a backbone whose config is in their
 * keys, and a DiT. Errors latch in the import's. */
#ifndef SINEW_MODELS_IMPORT_VLA_CPP_BACKBONE_H
#define SINEW_MODELS_IMPORT_VLA_CPP_BACKBONE_H

#include "models/import/vla_cpp.h"

/* Supplies BACKBONE_DOCUMENT from the text of one with a vision_config, and gives it the
 * text_config of the file's Qwen3. `layers` is the key that counts those. */
Json vla_cpp_backbone(Import *import, GgufKeys keys, const char *layers, const char *text);

/* Once the tensors are imported: supplies a Qwen3-VL's document for find_qwen_vl_config, and gives
 * the patch kernel its shape again. `visual` is the tower's name, without a last dot. */
void vla_cpp_qwen3_vl(Import *import, GgufKeys keys, const char *layers, const char *visual);

/* For a rule's `rest`. */
extern const NameRule VLA_CPP_QWEN_TOWER[]; /* after "vit.", onto those of "visual." */
extern const NameRule VLA_CPP_DIT_BLOCK[];  /* after "dit.#.", onto "transformer_blocks.#." */

#endif
