/* The decoder, which says what bytes a token's spelling stands for. */
#ifndef SINEW_TEXT_DECODING_H
#define SINEW_TEXT_DECODING_H

#include "text/model.h"

/* Checks that the stage is one that suits the model, and says whether it drops the space that
 * starts a text. A file without a decoder is read as if it had such a one. */
bool decoding_load(bool *drops_first_space, Json stage, TokenModel *model);

/* The result lives in `bytes`, which needs room for the spelling and one more. */
Text decode_spelling(const TokenModel *model, Text spelling, char *bytes);

#endif
