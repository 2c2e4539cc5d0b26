/* The BPE model: a word's symbols are joined by a ranked list of merges. */
#ifndef SINEW_TEXT_BPE_H
#define SINEW_TEXT_BPE_H

#include "text/model.h"

bool bpe_load(TokenModel *bpe, Json model, Region *region);

/* Gives a model its bytes and merges, once it has its vocabulary. */
typedef struct {
    TokenModel *bpe;
    const Vocabulary *others; /* NULL, or more tokens that bytes and merges may be */
    char *joined;
} BpeBuilder;

bool bpe_start(BpeBuilder *builder, size_t merge_count, Region *region, Error *error);

/* These add the next merge, and return NULL or what is wrong with it. A line is "left right". */
const char *bpe_add_pair(const BpeBuilder *builder, Text left, Text right);
const char *bpe_add_line(const BpeBuilder *builder, Text line);

size_t bpe_encode(const TokenModel *bpe, const TokenModelScratch *scratch, Text word, int32_t *ids);

/* The same for a model that has characters. */
size_t bpe_encode_characters(const TokenModel *bpe, const TokenModelScratch *scratch, Text word,
                             int32_t *ids);

/* A token's id, or else a number past all ids for a single character. It needs valid UTF-8. */
bool bpe_find_symbol(const TokenModel *bpe, Text spelling, int32_t *symbol);

#endif
