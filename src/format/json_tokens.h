/* The strings, numbers and words of JSON's text, for json_syntax.c. */
#ifndef SINEW_FORMAT_JSON_TOKENS_H
#define SINEW_FORMAT_JSON_TOKENS_H

#include "format/json.h"

typedef struct {
    const char *start, *at, *end;
    const char *file;
    Error *error;

    /* The last string or fraction, terminated. */
    char *token;
    size_t length, capacity;

    size_t value_count, object_count;
} JsonReader;

/* The next byte, or a zero at the end. */
static inline char json_peek(const JsonReader *reader)
{
    return (char)(reader->at < reader->end ? *reader->at : 0);
}

/* Both latch an error and return false. */
bool json_expected(const JsonReader *reader, const char *what);
bool json_lacks_memory(const JsonReader *reader);

/* Skips spaces and comments, and gives json_peek. */
char json_skip_blanks(JsonReader *reader);

/* From its opening quote, into the token. */
bool json_read_string(JsonReader *reader);

/* Any value but a list or an object. It needs the plain locale. */
bool json_read_scalar(JsonReader *reader, json_object **value);

#endif
