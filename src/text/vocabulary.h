/* A table from the spelling of a token to its id. */
#ifndef SINEW_TEXT_VOCABULARY_H
#define SINEW_TEXT_VOCABULARY_H

#include "text/bounds.h"
#include "text/slots.h"
#include "text/text.h"

typedef struct {
    uint32_t start; /* of the spelling, which ends where the next entry's starts */
    int32_t id;
} VocabularyEntry;

typedef struct {
    VocabularyEntry *entries; /* in the order of their adding */
    size_t count;
    char *spellings;
    size_t longest; /* in bytes */
    Slots slots;
} Vocabulary;

/* Makes room for `count` tokens whose spellings total `bytes`. */
bool vocabulary_create(Vocabulary *vocabulary, size_t count, size_t bytes, Region *region,
                       Error *error);

/* Copies the spelling. If it is there already, the earlier id is still the one to be found, and the
 * result is false. */
bool vocabulary_add(Vocabulary *vocabulary, Text spelling, int32_t id);

bool vocabulary_find(const Vocabulary *vocabulary, Text spelling, int32_t *id);

/* How much of a spelling has been read. Starts zeroed. */
typedef struct {
    size_t length;
    uint64_t hash;
} Lookup;

/* vocabulary_find for a spelling that starts with the last one of this lookup. Only the rest is
 * read, so all the prefixes of a text cost little more than the longest. */
bool vocabulary_find_longer(const Vocabulary *vocabulary, Text spelling, Lookup *lookup,
                            int32_t *id);

/* A NUL follows it. */
Text vocabulary_spelling(const Vocabulary *vocabulary, size_t entry);

#endif
