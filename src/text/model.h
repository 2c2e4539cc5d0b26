/* The "model" of a tokenizer, which turns one word into ids. */
#ifndef SINEW_TEXT_MODEL_H
#define SINEW_TEXT_MODEL_H

#include "format/json.h"
#include "text/alphabet.h"
#include "text/merges.h"
#include "text/vocabulary.h"

enum {
    NO_ID = -1,
    BYTE_TOKEN_LENGTH = sizeof "<0x0A>" - 1
};

typedef enum {
    MODEL_BPE,
    MODEL_UNIGRAM,
    MODEL_WORD_PIECE
} TokenModelKind;

typedef struct {
    TokenModelKind kind;
    Vocabulary vocabulary;

    /* A word starts as characters, and not as bytes. One that the vocabulary lacks may fall back
     * to a token for each of its bytes. */
    bool has_characters, byte_fallback;
    int32_t byte_ids[BYTE_VALUES]; /* NO_ID for a byte that the vocabulary lacks */
    int32_t unknown_id;            /* stands for what has no token; NO_ID drops that */

    /* BPE */
    Merges merges;
    bool merges_unknown; /* SentencePiece lets a character without a token take part in merges */
    bool fuse_unknown;
    bool ignore_merges; /* a word that is in the vocabulary is taken whole */

    /* Unigram */
    double *scores; /* by id; minus infinity for a token that no text gives */
    double unknown_score;
    bool sums_floats; /* as SentencePiece does, which decides ties */

    /* WordPiece */
    Text continuation; /* the prefix of a piece that does not start its word */
    size_t max_characters;
    bool joins_punctuation; /* decoding puts no space before a comma, and the like */
} TokenModel;

/* From a tokenizer.json. Set has_characters first. */
bool token_model_load(TokenModel *model, Json json, Region *region);

/* From an object of spellings and their ids. */
bool load_vocabulary_table(Vocabulary *vocabulary, Json table, Region *region);

/* Refuses a token of more than MAX_SOUGHT_BYTES. `file` is for messages. */
bool check_sought_length(size_t length, const char *file, Error *error);

/* Fills in byte_ids. `others` is NULL, or more tokens that a byte may be. */
void token_model_find_bytes(TokenModel *model, const Vocabulary *others);

typedef struct {
    MergeScratch merging;
    struct BestPath *paths;
    char *spelling;
} TokenModelScratch;

bool token_model_scratch_create(TokenModelScratch *scratch, const TokenModel *model,
                                size_t max_word_bytes, Buffers *buffers, Error *error);

/* Writes at most one id a byte, and returns their count. */
size_t token_model_encode(const TokenModel *model, const TokenModelScratch *scratch, Text word,
                          int32_t *ids);

#endif
