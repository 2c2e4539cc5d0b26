/* BERT's encoder, under the names of transformers. */
#ifndef SINEW_NN_BERT_H
#define SINEW_NN_BERT_H

#include "graph/scope.h"

typedef struct {
    size_t width, hidden, heads, layers;
    size_t vocabulary, positions, token_types;
    MapOp activation;
    float epsilon;
} BertConfig;

/* Takes every size from the tensors, but the count of heads. */
void measure_bert(Scope s, BertConfig *c);

/* Each has a row for each token. All tokens are of the first type. */
typedef struct {
    Value tokens, positions;
    Value visible; /* attention()'s ranges */
} BertInput;

Value bert(Scope s, const BertConfig *c, BertInput input);

enum {
    SENTENCE_MARKS = 4
};

/* The ids of [CLS], [SEP], "." and "?". */
typedef struct {
    int32_t ids[SENTENCE_MARKS];
} SentenceMarks;

/* Grounding DINO's sub-sentences. The tokens up to and with a mark see only each other, and count
 * their positions from 0. A mark in the first or the last row ends none, and a token outside every
 * sub-sentence sees only itself, at position 0. `positions` may be NULL. */
void fill_sub_sentences(const float *tokens, size_t count, const SentenceMarks *marks,
                        float *visible, float *positions);

#endif
