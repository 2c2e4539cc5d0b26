/* What the GGUF files of vla.cpp's converters have in common. Errors latch in the import's. */
#ifndef SINEW_MODELS_IMPORT_VLA_CPP_H
#define SINEW_MODELS_IMPORT_VLA_CPP_H

#include "format/json_write.h"
#include "models/import/gguf_keys.h"
#include "models/policy.h"

/* An import's document that takes the place of the backbone's config.json. */
#define BACKBONE_DOCUMENT "the backbone's config.json"

/* The keys under the architecture's name. Call it first: it refuses FoldQuant. */
GgufKeys vla_cpp_keys(Import *import, const char *architecture);

/* A required dimension, which is 1 after an error. */
size_t vla_cpp_size(GgufKeys keys, const char *name);

/* Gives an object of a document the values of required keys. A row without `ours` ends them. */
void vla_cpp_copy(Json object, GgufKeys keys, const Renaming *fields);

/* Supplies the document `name` from a required key that holds JSON as text. */
Json vla_cpp_document(Import *import, GgufKeys keys, const char *key, const char *name);

/* Takes the SentencePiece model of the key tokenizer.spm_model, if there is one and the user chose
 * no other. `settings` is the text of a tokenizer_config.json. */
void vla_cpp_tokenizer(Import *import, GgufKeys keys, const char *settings);

/* A tensor of the file, by its own name, which must have floats in this shape. All zeros
 * after an error. */
Tensor vla_cpp_tensor(Import *import, const char *name, Shape shape);

/* For a rule's `rest`, onto the names of transformers. */
extern const NameRule VLA_CPP_SIGLIP[];        /* after "vit.", onto a vision_model's */
extern const NameRule VLA_CPP_SIGLIP_LAYER[];  /* after "blk.#." */
extern const NameRule VLA_CPP_DECODER[];       /* after "vlm." or "lm.": layers and the last norm */
extern const NameRule VLA_CPP_DECODER_LAYER[]; /* after "blk.#.", with Qwen3's norms of heads */

#endif
