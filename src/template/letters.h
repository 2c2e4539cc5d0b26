/* Python's cases of whole strings. */
#ifndef SINEW_TEMPLATE_LETTERS_H
#define SINEW_TEMPLATE_LETTERS_H

#include "template/characters.h"
#include "template/heap.h"

typedef enum {
    CASE_NONE,
    CASE_LOWER,
    CASE_UPPER,
    CASE_TITLE,
    CASE_CAPITALIZED
} LetterCase;

Value string_in_case(Render *render, Value string, LetterCase wanted);

/* Whether there are cased characters, and all of them are in this case. */
bool string_has_case(Render *render, Value string, LetterCase wanted);

#endif
