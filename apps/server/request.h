/* One request: its memory, its first error, and its line in the log. */
#ifndef SINEW_SERVER_REQUEST_H
#define SINEW_SERVER_REQUEST_H

#include "base/memory.h"
#include "server/engine.h"

typedef struct {
    Client *client;
    const char *action; /* such as "get_action". It may change until the end */
    Region region;
    Error error;
    bool is_stray; /* refused, and not a client's work, such as a browser's look for an icon */

    double start;
    size_t pixels, decoded_pixels; /* taken so far; the second also from the server's share */
    bool has_run;
    double queued_seconds, run_seconds;
    size_t prompt_tokens, cached_tokens, answer_tokens;
    size_t overlap_rows, delay; /* of real-time chunking */
} Request;

Request request_begin(Client *client, const char *action);

/* Adds an ended job's times. */
void request_count_job(Request *request, const Job *job);

/* Logs it, counts it and frees its memory. Call it just before the reply leaves, so that a client
 * which has its reply also finds it in the metrics. */
void request_end(Request *request);

static inline void *request_allocate(Request *request, size_t count, size_t size)
{
    return region_allocate(&request->region, count, size, &request->error);
}

/* A terminated copy of a client's text. NULL, with an error, if it holds a zero byte. */
const char *request_text(Request *request, const char *what, const void *bytes, size_t length);

#endif
