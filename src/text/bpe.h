/* The "model" of a BPE tokenizer, which turns one word into ids. */
#ifndef SINEW_TEXT_BPE_H
#define SINEW_TEXT_BPE_H

#include "format/json.h"
#include "text/alphabet.h"
#include "text/merges.h"
#include "text/vocabulary.h"

enum {
    NO_ID = -1,
    BYTE_TOKEN_LENGTH = sizeof "<0x0A>" - 1
};

typedef struct {
    Vocabulary vocabulary;
    Merges merges;

    /* A word starts as characters, and not as bytes. One that the vocabulary lacks may fall back
     * to a token for each of its bytes. SentencePiece lets it take part in merges first. */
    bool has_characters, byte_fallback, merges_unknown;

    int32_t byte_ids[BYTE_VALUES]; /* NO_ID for a byte that the vocabulary lacks */
    int32_t unknown_id;            /* stands for what has no token; NO_ID drops that */
    bool fuse_unknown;
    bool ignore_merges; /* a word that is in the vocabulary is taken whole */
} Bpe;

/* Set has_characters first. */
bool bpe_load(Bpe *bpe, Json model, Region *region);

/* From an object of spellings and their ids. */
bool bpe_load_vocabulary(Vocabulary *vocabulary, Json table, Region *region);

/* Gives a model its bytes and merges, once it has its vocabulary. */
typedef struct {
    Bpe *bpe;
    const Vocabulary *others; /* NULL, or more tokens that bytes and merges may be */
    char *joined;
} BpeBuilder;

bool bpe_start(BpeBuilder *builder, size_t merge_count, Region *region, Error *error);

/* These add the next merge, and return NULL or what is wrong with it. A line is "left right". */
const char *bpe_add_pair(const BpeBuilder *builder, Text left, Text right);
const char *bpe_add_line(const BpeBuilder *builder, Text line);

typedef struct {
    MergeScratch merging;
    char *spelling;
} BpeScratch;

bool bpe_scratch_create(BpeScratch *scratch, const Bpe *bpe, size_t max_word_bytes,
                        Buffers *buffers, Error *error);

/* Writes at most one id a byte, and returns their count. */
size_t bpe_encode(const Bpe *bpe, const BpeScratch *scratch, Text word, int32_t *ids);

/* The same for a model that has characters. */
size_t bpe_encode_characters(const Bpe *bpe, const BpeScratch *scratch, Text word, int32_t *ids);

/* A token's id, or else a number past all ids for a single character. It needs valid UTF-8. */
bool bpe_find_symbol(const Bpe *bpe, Text spelling, int32_t *symbol);

#endif
