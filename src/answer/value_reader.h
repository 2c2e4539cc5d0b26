/* Reads one value as its text comes, and writes it as plain JSON. json-c cannot do this: it
 * allocates, takes more than JSON, and in 0.16 misreads some escaped surrogate pairs. */
#ifndef SINEW_ANSWER_VALUE_READER_H
#define SINEW_ANSWER_VALUE_READER_H

#include "answer/json_output.h"
#include "answer/scanner.h"

enum {
    MAX_VALUE_DEPTH = 60
};

/* The types of JSON Schema, as bits. */
typedef enum {
    JSON_STRING = 1 << 0,
    JSON_INTEGER = 1 << 1,
    JSON_FRACTION = 1 << 2,
    JSON_BOOLEAN = 1 << 3,
    JSON_NULL = 1 << 4,
    JSON_LIST = 1 << 5,
    JSON_OBJECT = 1 << 6,
    JSON_ANY = (1 << 7) - 1
} JsonKind;

typedef enum {
    VALUE_STARTS,
    VALUE_IN_STRING,
    VALUE_IN_RAW_STRING,
    VALUE_IN_BARE_KEY,
    VALUE_IN_WORD,
    VALUE_FOLLOWED,
    VALUE_READ
} ValuePhase;

/* Zeroed, it reads strict JSON. Only the first three fields are the caller's to set. */
typedef struct {
    bool takes_python;  /* True, None and single quotes, which is how templates print values */
    Marker raw_quote;   /* around a string that has no escapes. With it, keys may be bare */
    size_t outer_depth; /* of the brackets that the caller writes around it */

    JsonKind kind; /* of the outermost value, once that is read */

    ValuePhase phase;
    size_t depth;
    uint64_t objects; /* a bit for each open bracket, the innermost lowest */
    bool is_key, may_close;
    char quote;
    size_t start; /* of a word or a bare key */
} ValueReader;

/* Goes on from where it last waited. */
Verdict value_reader_read(ValueReader *reader, Scanner *scanner, JsonOutput *output);

/* Whether the rest of a whole text is one value. */
bool value_reader_read_all(ValueReader *reader, Scanner *scanner, JsonOutput *output);

#endif
