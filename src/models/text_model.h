/* What every decoder has around its layers: embeddings, positions and logits. */
#ifndef SINEW_MODELS_TEXT_MODEL_H
#define SINEW_MODELS_TEXT_MODEL_H

#include "models/shared/settings.h"
#include "models/shared/slots.h"
#include "nn/positions.h"

enum {
    MAX_ROTARIES = 2,
    MAX_DEEPSTACK = 6,
    MOST_EMBEDDED_TOKENS = 8 /* by one text_embed */
};

typedef struct {
    size_t size;              /* the channels of rope()'s table; 0 if there is none */
    const float *frequencies; /* half as many */
    Sections sections;        /* zeros: every pair turns with time */
} Rotary;

/* What a family chooses. Zeros leave a part out. */
typedef struct {
    size_t width, vocabulary, context_length;
    bool may_tie_head; /* to the embeddings, where the file holds only one of the two */
    float token_scale; /* of a token's embedding, but not of a picture's */
    Rotary rotaries[MAX_ROTARIES];
    size_t window;          /* the keys that a row sees through one, with its own */
    size_t deepstack_count; /* further rows that come with each of a picture's */

    /* A second stored table with a row for each token. A picture's rows look up `picture_id`. */
    Value side_table;
    int32_t picture_id;
} TextConfig;

typedef struct {
    TextConfig config;
    Stage embedding_stage, side_stage, stage;
    Slot tokens, embeddings, side_rows, deepstack[MAX_DEEPSTACK];
    Slot rotations[MAX_ROTARIES], visible, visible_in_window, wanted, logits;
} TextModel;

/* ---- The graph ---- */

/* Each has a row for each row of the run, but for the last two. */
typedef struct {
    Value embeddings, side_rows;
    Value deepstack[MAX_DEEPSTACK]; /* zeros for text */
    Value rotations[MAX_ROTARIES], visible, visible_in_window;
    Value wanted; /* the index of the row whose logits are wanted, or no row */
    Value head;   /* the weight that project() takes */
} TextInputs;

/* Builds the stages that embed, from `body`'s embed_tokens, and begins the decoder's. The head is
 * the root's lm_head. */
TextInputs begin_decoder(TextModel *text, Scope body, const TextConfig *config);
void end_decoder(const TextModel *text, Graph *graph, Value logits);

/* ---- Requests. Errors latch in the runner's. ---- */

void text_limit(const TextModel *text, size_t chunk, size_t context_length, SlotLimits *limits);

/* These two add rows to the next run. `deepstack` has the config's count of arrays. */
void text_embed(const TextModel *text, Runner *runner, const int32_t *tokens, size_t count);
void text_add_picture_rows(const TextModel *text, Runner *runner, const float *embeddings,
                           const float *const *deepstack, size_t count);

/* Runs those rows, each with its coordinates, after the first `kept` rows of the caches. Returns
 * the last row's logits if they are wanted and there is no error, and else NULL. */
const float *text_run(const TextModel *text, Runner *runner, size_t kept,
                      const Coordinates *coordinates, bool wants_logits);

#endif
