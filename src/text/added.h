/* Added tokens, which are cut out of the text before the model sees it. */
#ifndef SINEW_TEXT_ADDED_H
#define SINEW_TEXT_ADDED_H

#include "text/normalizer.h"
#include "text/vocabulary.h"

typedef struct {
    Text text; /* valid UTF-8, and not empty */
    int32_t id;
    bool is_special, is_normalized;
    bool is_in_normal_form; /* already, so that normalising must leave it alone */
    bool single_word, strip_left, strip_right;
    size_t place; /* in the list that it came from */
} AddedToken;

/* Sorted by text. */
typedef struct {
    AddedToken *tokens;
    size_t count;
} AddedSet;

typedef struct {
    AddedSet raw;        /* sought before normalising */
    AddedSet normalized; /* sought after */
    Vocabulary spellings;
} AddedTokens;

/* Makes room for `count` tokens whose texts total `bytes`. Add them, and then finish. */
bool added_tokens_create(AddedTokens *added, size_t count, size_t bytes, Region *region,
                         Error *error);

/* Copies the text. Returns false if an earlier token has it too. */
bool added_tokens_add(AddedTokens *added, AddedToken token);

/* Fills an empty set from a finished one, whose texts it borrows. */
void added_tokens_copy(AddedTokens *added, const AddedTokens *source);

bool added_tokens_finish(AddedTokens *added, const Normalizer *normalizer, Region *region,
                         Error *error);

/* Start with only the first three filled in. */
typedef struct {
    const AddedSet *set;
    Text text;
    const uint8_t *is_typed; /* NULL, or for each byte whether no special token may cover it */
    size_t searched;         /* where the search goes on */
    size_t consumed; /* where plain text starts: past the spaces that a token has stripped */
    size_t stripped; /* the end of the last such run, which is not read again */
} AddedScan;

/* Finds the leftmost, longest token, and the plain text before it. When no token is left it
 * returns false, and `plain` is the rest of the text. */
bool added_scan_next(AddedScan *scan, Text *plain, int32_t *id);

#endif
