/* The normaliser. Its steps come in one order: a character map or BERT's cleaning; one of NFC, NFD,
 * NFKC and NFKD; BERT's folding of accents and case; and SentencePiece's marks for spaces. */
#ifndef SINEW_TEXT_NORMALIZER_H
#define SINEW_TEXT_NORMALIZER_H

#include "format/json.h"
#include "text/bert_text.h"
#include "text/buffers.h"
#include "text/character_map.h"
#include "text/spacing.h"

/* Any sequence of forms equals one form. */
typedef struct {
    CharacterMap map;
    BertSteps bert;
    bool has_form;
    bool compatibility;
    bool compose;
    Spacing spacing;
} Normalizer;

bool normalizer_load(Normalizer *normalizer, Json stage, Region *region);

/* As transformers' BertTokenizer sets it from a tokenizer_config.json, which may have no value. */
void normalizer_follow_bert(Normalizer *normalizer, Json settings);

/* The most bytes that a text of `length` bytes can turn into. */
size_t normalizer_bound(const Normalizer *normalizer, size_t length);

typedef struct {
    int32_t *decomposed, *ordered;
    size_t capacity;
    char *mapped, *bytes, *finished;
} NormalizerScratch;

bool normalizer_scratch_create(NormalizerScratch *scratch, const Normalizer *normalizer,
                               size_t max_text_bytes, Buffers *buffers, Error *error);

/* The result is the text itself, or lives in the scratch. */
Text normalize(const Normalizer *normalizer, const NormalizerScratch *scratch, Text text);

/* Carries a flag for each byte of `text` over to the bytes of its normal form. A character there is
 * flagged if any that went into it was. */
void normalize_flags(const Normalizer *normalizer, Text text, const uint8_t *flags, Text normal,
                     uint8_t *normal_flags);

#endif
