/* Runs the parser of answers on a text. Any failure fails the test. */
#ifndef SINEW_TESTS_PARSING_H
#define SINEW_TESTS_PARSING_H

#include "support/fixture_test.h"

#include "answer/parser.h"

/* In the order of the table of formats. */
typedef enum {
    ENVELOPE,
    PARAMETERS,
    CDATA,
    BRACES,
    BARE
} FormatName;

/* In a text, this goes before each special token. BRACES has such markers. */
#define SPECIAL "\x01"

typedef struct {
    FormatName format;
    const char *tools; /* JSON, or NULL */
    bool starts_in_thought;
} ParsingSetup;

/* Calls are written as name(arguments), one after another. Release each text with free(). */
typedef struct {
    char *content, *reasoning, *calls;
} Parsed;

/* Gives the parser `first` bytes, and then `step` at a time. What streams must be what results. */
Parsed parse_in_pieces(ParsingSetup setup, const char *text, size_t first, size_t step);
void parsed_free(Parsed parsed);
bool same_parts(Parsed a, Parsed b);

/* Requires the same result for a cut at every byte, and for cuts at all of them. */
Parsed parse_at_every_cut(ParsingSetup setup, const char *text);

#endif
