/* The pre-tokenizer, which cuts text into the words that no token may cross. */
#ifndef SINEW_TEXT_SPLIT_H
#define SINEW_TEXT_SPLIT_H

#include "text/fields.h"
#include "text/pattern.h"

#define GPT2_PATTERN                                                                               \
    "'s|'t|'re|'ve|'m|'ll|'d| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+"

/* The Digits step asks Rust, which has the numerals of Unicode 17 too. */
#define DIGIT_PATTERN "[\\p{N}\\x{11DE0}-\\x{11DE9}\\x{16FF4}-\\x{16FF6}]"

/* What becomes of the matches of a pattern. */
typedef enum {
    SPLIT_ISOLATED,
    SPLIT_REMOVED,
    SPLIT_CONTIGUOUS,
    SPLIT_MERGED_WITH_PREVIOUS,
    SPLIT_MERGED_WITH_NEXT
} SplitBehavior;

typedef struct {
    Pattern *pattern;                    /* without either, the text stays whole */
    bool (*is_match)(int32_t character); /* in place of a pattern for one character */
    SplitBehavior behavior;
    bool invert;
    bool is_literal;
} SplitRule;

/* Each rule cuts the pieces that the one before it made. The last may be ByteLevel's or
 * Metaspace's, and these say what happens to each piece that reaches it. */
typedef struct {
    SplitRule rules[MAX_STEPS];
    size_t count;
    bool add_prefix_space; /* unless it starts with one */
    bool marks_spaces;
    Prefixing prefixing; /* with a mark, if spaces are marked */
} Splitter;

/* Whether the stage hands the model bytes, and not characters. */
bool splits_into_bytes(Json stage);

/* The most bytes that a word of a text of `length` bytes can have. */
size_t splitter_bound(const Splitter *splitter, size_t length);

/* Free the splitter even after an error. */
bool splitter_load(Splitter *splitter, Json stage);
void splitter_free(Splitter *splitter);

/* BERT's and T5's own, for files that do not hold their steps. */
void splitter_follow_bert(Splitter *splitter);
void splitter_follow_t5(Splitter *splitter);

/* A match, or the stretch between two. */
typedef struct {
    size_t start, end;
    bool is_match;
} Segment;

/* One rule's progress through one piece. */
typedef struct {
    Text text;
    const char *masked; /* the same with stand-ins, for regular expressions to search */
    size_t offset;      /* the end of the last segment */
    Match match;        /* the last one found */
    bool has_matched;   /* `match` is set */
    bool match_waits;   /* it follows the last segment */
    Segment lookahead;  /* read, but not yet part of a piece */
    bool has_lookahead;
} Cut;

/* Walks the words of a text:
 *     for (words_start(&words, text, true); words_next(&words, &word, error);) use(word); */
typedef struct {
    const Splitter *splitter;
    Matcher *matcher;
    char *masked;      /* room for the longest text */
    char *prefixed;    /* twice the longest word */
    const char *start; /* of the text, if that is where all of the caller's starts */
    Cut cuts[MAX_STEPS];
    size_t depth;
} Words;

void words_start(Words *words, Text text, bool is_start);

/* No word is empty. False means the end, or an error. */
bool words_next(Words *words, Text *word, Error *error);

#endif
