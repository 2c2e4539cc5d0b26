/* An answer's text as it grows: whole characters, held back while they could start a stop text. */
#ifndef SINEW_API_LANGUAGE_TRANSCRIPT_H
#define SINEW_API_LANGUAGE_TRANSCRIPT_H

#include "base/error.h"
#include "text/utf8_stream.h"

typedef struct {
    const sinew_request *request;
    char *text;
    size_t length, streamed;
    Utf8Stream stream;
    bool has_stopped;
    bool drops_space; /* if the next bytes start with one */
} Transcript;

/* The room that `text` needs for this many tokens of at most `longest` bytes. */
size_t transcript_bytes(size_t tokens, size_t longest);

bool check_stop_texts(const sinew_request *request, Error *error);

Transcript transcript_begin(const sinew_request *request, char *text);

/* These two return false if the request's on_text cancels. */
bool transcript_add(Transcript *transcript, const char *bytes, size_t length);
bool transcript_end(Transcript *transcript);

#endif
