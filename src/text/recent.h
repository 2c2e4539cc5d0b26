/* Characters on which our libraries and `tokenizers` disagree, as they follow other versions of
 * Unicode. Its patterns follow version 16, and Debian 12's PCRE2 has 14. Its normal forms follow 9,
 * and utf8proc has at least 15. BERT's steps have the categories of 8 and the cases of 17. */
#ifndef SINEW_TEXT_RECENT_H
#define SINEW_TEXT_RECENT_H

#include "text/text.h"

/* For a character from Unicode 15 or 16, an old one of its category and its length in UTF-8.
 * Any other stands for itself. */
int32_t stand_in_for(int32_t character);

/* The text with those replaced. It is the text itself, or lives in `copy`. */
Text with_stand_ins(Text text, char *copy);

/* Whether normalising must leave the character alone, and take it for a base. */
bool is_too_recent_to_normalize(int32_t character);

/* The categories of Unicode 8 that BERT's steps ask about. */
typedef enum {
    OLD_OTHER,
    OLD_CONTROL, /* Cc, Cf and Co */
    OLD_ACCENT,  /* Mn */
    OLD_PUNCTUATION
} OldClass;

OldClass old_class_of(int32_t character);

int32_t lower_case_of(int32_t character);

#endif
