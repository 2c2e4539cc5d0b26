/* A vocabulary as SentencePiece and GGUF hold it: each token has a type and a score. */
#ifndef SINEW_TEXT_PIECES_H
#define SINEW_TEXT_PIECES_H

#include "text/bpe.h"

/* Numbered as in both formats. */
typedef enum {
    TOKEN_NORMAL = 1,
    TOKEN_UNKNOWN,
    TOKEN_CONTROL,
    TOKEN_USER_DEFINED,
    TOKEN_UNUSED,
    TOKEN_BYTE
} TokenType;

typedef struct {
    Text text;
    int32_t id;
    float score;
    TokenType type;
} Piece;

/* Gives a model that has its vocabulary all the rest. There is no list of merges: any two symbols
 * that spell a normal piece may join, the best score first, and then the leftmost. It reorders the
 * pieces. `file` is for messages. */
bool bpe_from_pieces(TokenModel *bpe, Piece *pieces, size_t count, const char *file, Region *region,
                     Error *error);

/* The same for a unigram model. To `tokenizers`, a text may give a piece of any type. */
bool unigram_from_pieces(TokenModel *model, const Piece *pieces, size_t count, bool as_tokenizers,
                         const char *file, Region *region, Error *error);

#endif
