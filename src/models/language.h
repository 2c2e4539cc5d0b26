/* What a language model gives the API, and what it is given. */
#ifndef SINEW_MODELS_LANGUAGE_H
#define SINEW_MODELS_LANGUAGE_H

#include "image/tiles.h"
#include "models/common.h"

/* It lasts only while the model is built. */
typedef struct {
    Scope weights;
    const Tokenizer *tokenizer;
    Json config;        /* config.json, or a GGUF file's metadata */
    const char *folder; /* NULL for a GGUF file */
    Json mmproj;        /* the metadata of a GGUF file's tower, if one is given */
} LanguageSource;

typedef struct {
    Stage embedding_stage, stage;
    Slot tokens, embeddings, rotations, visible, wanted, logits;
    size_t width, head_size, vocabulary, context_length;
    const float *frequencies;
} TextModel;

/* A picture becomes views, and each of those becomes view_tokens embeddings. */
typedef struct {
    Stage stage;
    Slot pixels, embeddings;
    size_t view_tokens; /* 0 if the model sees no pictures */
    int32_t token;      /* in a prompt, a picture; once that is marked up, one of its embeddings */
    TileConfig tiles;
    Levels levels;
} Vision;

typedef struct {
    const char *architecture;
    TextModel text;
    Vision vision;
    bool lacks_tower; /* it could see, with an mmproj file */
} Language;

/* Refuses what build_language will, as far as that can be told before other files are read. */
bool check_language_known(Json config, bool is_gguf);

/* Describes the graph of the architecture that the config names. Errors latch in the graph's. */
void build_language(Language *language, const LanguageSource *source);

/* ---- Requests. Errors latch in the runner's. ---- */

enum {
    MOST_EMBEDDED_TOKENS = 8 /* by one text_embed */
};

void text_limit(const TextModel *text, size_t chunk, size_t context_length, SlotLimits *limits);

/* Adds tokens to the `embeddings` slot, as the host may add those of a picture. */
void text_embed(const TextModel *text, Runner *runner, const int32_t *tokens, size_t count);

/* Runs and empties that slot, after the first `position` rows of the cache. Returns the last row's
 * logits if they are wanted and there is no error, and else NULL. */
const float *text_run(const TextModel *text, Runner *runner, size_t position, bool wants_logits);

void vision_limit(const Vision *vision, SlotLimits *limits);

/* The text that takes a picture's place in the prompt, to release with free(), or NULL. */
char *vision_markup(const Vision *vision, const TilePlan *plan, Error *error);

/* Returns the view's embeddings, which last until the next one's, or NULL. */
const float *vision_see(const Vision *vision, Runner *runner, Picture view);

#endif
