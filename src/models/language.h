/* What a language model gives the API, and what it is given. */
#ifndef SINEW_MODELS_LANGUAGE_H
#define SINEW_MODELS_LANGUAGE_H

#include "base/memory.h"
#include "models/vision.h"
#include "text/tokenizer.h"

/* It lasts only while the model is built. */
typedef struct {
    Scope weights;
    const Tokenizer *tokenizer;
    Json config;        /* config.json, or a GGUF file's metadata */
    const char *folder; /* NULL for a GGUF file */
    Json mmproj;        /* the metadata of a GGUF file's tower, if one is given */
    Region *region;     /* the model's */
    bool lacks_tower;   /* the folder's weights are only a decoder's, whatever its config says */
} LanguageSource;

/* A copy that lives as long as the model, or NULL with an error. */
void *keep_with_model(const LanguageSource *source, const void *bytes, size_t size);

/* The id of a token that the tower's markup needs. It is an error if the tokenizer lacks it, or if
 * `declared` is present and gives another. */
int32_t markup_token(const LanguageSource *source, const char *spelling, Json declared);

typedef struct {
    const char *architecture;
    TextModel text;
    Vision vision;
    bool lacks_tower;           /* it could see, with an mmproj file or an ONNX one */
    const char *spare_template; /* for a GGUF file that has no chat template, or NULL */
} Language;

/* The two kinds of row in languages/table.c. From a folder, the first builds the decoder and any
 * tower. From a GGUF file it builds only the decoder, and the mmproj's projector type picks the
 * second. */
typedef void LanguageBuilder(Language *language, const LanguageSource *source);
typedef Vision MmprojBuilder(const LanguageSource *source, const TextConfig *text);

/* Refuses what build_language will, as far as that can be told before other files are read. */
bool check_language_known(Json config, bool is_gguf);

/* Describes the graph of the architecture that the config names. Errors latch in the graph's. */
void build_language(Language *language, const LanguageSource *source);

#endif
