/* From a request to the tokens and pictures that the model reads. */
#ifndef SINEW_API_LANGUAGE_PROMPT_H
#define SINEW_API_LANGUAGE_PROMPT_H

#include "base/digest.h"
#include "base/sizes.h"
#include "image/tiles.h"

typedef struct {
    Picture source; /* borrowed from the request, and stale after it */
    TileConfig tiles;
    Span rows;     /* its markup's place among the tokens */
    Digest digest; /* of everything that decides its embeddings */
} PlacedPicture;

typedef struct {
    int32_t *tokens; /* with room for a whole context */
    size_t count;
    PlacedPicture *pictures;
    size_t picture_count, picture_capacity;
    size_t reduced_count; /* of the pictures, by the budget */
} TokenPrompt;

/* Refuses a prompt that leaves no room for an answer. */
bool build_prompt(TokenPrompt *prompt, const sinew_model *model, const sinew_request *request,
                  size_t context_length, Error *error);

/* How many tokens at the start of both stand for the same thing. */
size_t shared_prefix(const TokenPrompt *a, const TokenPrompt *b);

bool check_tokens(const int32_t *tokens, size_t count, size_t vocabulary, const char *name,
                  Error *error);

#endif
