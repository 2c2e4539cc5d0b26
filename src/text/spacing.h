/* A vocabulary in SentencePiece's style spells a space as U+2581, the mark. */
#ifndef SINEW_TEXT_SPACING_H
#define SINEW_TEXT_SPACING_H

#include "text/text.h"

#define MARK "\xE2\x96\x81"

enum {
    MARK_BYTES = sizeof MARK - 1
};

/* A zeroed one changes nothing. */
typedef struct {
    bool marks;    /* each space becomes the mark */
    bool prepends; /* a mark goes before a text that is not empty */
    bool squeezes; /* spaces at the ends are dropped, and a run of them becomes one */
} Spacing;

bool starts_with_mark(Text text);

/* The most bytes that a text of `length` bytes can turn into. */
size_t spacing_bound(Spacing spacing, size_t length);

/* The result is the text itself, or lives in `copy`. */
Text respace(Spacing spacing, Text text, char *copy);

/* Turns marks back into spaces. The result lives in `copy`. */
Text unmark(Text text, char *copy);

#endif
