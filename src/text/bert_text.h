/* What BERT's normaliser does before and after NFD, and what its pre-tokenizer cuts at. */
#ifndef SINEW_TEXT_BERT_TEXT_H
#define SINEW_TEXT_BERT_TEXT_H

#include "text/text.h"

enum {
    BERT_GROWTH = 2 /* in bytes, of either step */
};

/* A zeroed one changes nothing. */
typedef struct {
    bool cleans;       /* controls are dropped, and any white space becomes a space */
    bool isolates_han; /* between spaces */
    bool strips_accents;
    bool lowers;
} BertSteps;

/* The first two, and then the last two. Each result is the text itself, or lives in `copy`. */
Text bert_clean(BertSteps steps, Text text, char *copy);
Text bert_fold(BertSteps steps, Text text, char *copy);

bool is_bert_punctuation(int32_t character);

#endif
