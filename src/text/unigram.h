/* The unigram model: of all ways to spell a word in tokens, the one whose scores sum highest. */
#ifndef SINEW_TEXT_UNIGRAM_H
#define SINEW_TEXT_UNIGRAM_H

#include "text/model.h"

/* A flag that sinew gives a model whose scores Python would have read, and not `tokenizers`. */
#define EXACT_SCORES "exact_scores"

bool unigram_load(TokenModel *model, Json json, Region *region);

/* The last step of loading, once the model has its vocabulary and its scores. */
void unigram_finish(TokenModel *model, double lowest_score);

/* The best spelling of a word up to some byte. */
typedef struct BestPath {
    double score;
    int32_t id;     /* of its last token, or NO_ID while there is no such spelling */
    uint32_t start; /* of that token */
} BestPath;

/* `paths` has one for each byte of the word, and one more. */
size_t unigram_encode(const TokenModel *model, BestPath *paths, Text word, int32_t *ids);

#endif
