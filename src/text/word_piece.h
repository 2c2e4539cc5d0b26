/* BERT's WordPiece model: the longest token at each step, or one unknown token for the word. */
#ifndef SINEW_TEXT_WORD_PIECE_H
#define SINEW_TEXT_WORD_PIECE_H

#include "text/model.h"

bool word_piece_load(TokenModel *model, Json json, Region *region);

/* Gives a model that has its vocabulary BERT's options. False if it lacks the unknown token. */
bool word_piece_finish(TokenModel *model, Text unknown);

/* `spelling` has room for the longest token. */
size_t word_piece_encode(const TokenModel *model, char *spelling, Text word, int32_t *ids);

#endif
