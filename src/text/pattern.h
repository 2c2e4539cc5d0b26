/* Regular expressions through PCRE2, searched without allocating. */
#ifndef SINEW_TEXT_PATTERN_H
#define SINEW_TEXT_PATTERN_H

#include "text/buffers.h"
#include "text/text.h"

typedef struct Pattern Pattern;

/* `source` is in Oniguruma's syntax, and has a NUL after it. `file` is for messages. */
Pattern *pattern_compile(Text source, const char *file, Error *error);
Pattern *pattern_compile_literal(Text literal, const char *file, Error *error);
void pattern_free(Pattern *pattern);

/* The working memory of a search, for any pattern and one thread at a time. */
typedef struct Matcher Matcher;

/* Free it before the buffers. */
Matcher *matcher_create(Buffers *buffers, Error *error);
void matcher_free(Matcher *matcher);

/* Sets how far all the searches in a text of this length may backtrack together. */
void matcher_begin_text(Matcher *matcher, size_t length);

typedef struct {
    size_t start, end;
} Match;

/* Finds the first match from `offset` on in valid UTF-8. False means none, or an error. */
bool pattern_find(const Pattern *pattern, Matcher *matcher, Text text, size_t offset, Match *match,
                  Error *error);

#endif
