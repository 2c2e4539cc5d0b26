/* The settings and tensor names of the files that llama.cpp's converter writes. Errors latch. */
#ifndef SINEW_MODELS_LANGUAGES_GGUF_H
#define SINEW_MODELS_LANGUAGES_GGUF_H

#include "models/import/gguf_keys.h"
#include "models/language.h"
#include "models/shared/image_processor.h"
#include "nn/vit.h"

/* ---- A decoder ---- */

/* Those under the file's architecture. */
GgufKeys decoder_keys(const LanguageSource *source);

/* Any but those that Llama has, which the family must honour, and its own, which NULL ends. */
void refuse_unknown_decoder_keys(GgufKeys keys, const char *const *own);

/* From now on, tensors are looked up by their GGUF names. A family's own renamings come first, and
 * then Llama's, which expect the scope "model". */
void use_decoder_names(const LanguageSource *source, const Renaming *own, size_t count);

/* Half of `size` frequencies, from rope.freq_base, any linear scaling and any rope_freqs tensor. */
float *read_gguf_frequencies(const LanguageSource *source, size_t size);

/* Interleaved M-RoPE's, from rope.dimension_sections. */
Sections read_gguf_sections(GgufKeys keys);

/* ---- An mmproj. Its projector type and projection_dim are checked before its builder runs. ----
 */

/* Those under "clip.vision". */
GgufKeys tower_keys(const LanguageSource *source);

Json projector_type(const LanguageSource *source);

/* Any but a family's own, image_size, and those that the next two read. */
void refuse_unknown_tower_keys(GgufKeys keys, const char *const *own);

/* Sizes, epsilon and activation, but not the position table's side. */
VitConfig read_mmproj_vit(GgufKeys keys);
PixelScaling read_mmproj_scaling(GgufKeys keys);

/* As use_decoder_names, with SigLIP's names after the family's own. Its scope is "v". */
void use_tower_names(const LanguageSource *source, const Renaming *own, size_t count);

#endif
