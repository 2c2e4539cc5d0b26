#include "server/log.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "text/text.h"

typedef struct {
    char text[400];
} Notice;

struct Notices {
    pthread_mutex_t mutex;
    Notice given[MAX_NOTICES];
    size_t count;
};

RequestOutcome outcome_of(const Error *error)
{
    switch (error->status) {
    case SINEW_OK:
        return OUTCOME_OK;
    case SINEW_OUT_OF_MEMORY:
        return OUTCOME_BUSY;
    case SINEW_CANCELLED:
        return OUTCOME_CANCELLED;
    case SINEW_NOT_FINITE:
    case SINEW_DEVICE_FAILED:
        return OUTCOME_FAILED;
    default:
        return OUTCOME_REFUSED;
    }
}

const char *outcome_name(RequestOutcome outcome)
{
    static const char *const names[] = {"ok", "refused", "busy", "cancelled", "failed"};
    return names[outcome];
}

/* A supervisor that reads the log as UTF-8 would fail at a stray byte or a character that was cut,
 * and terminals also obey the control codes from U+0080 to U+009F. */
static void make_loggable(char *line)
{
    make_printable(line);
    make_utf8(line);
    for (char *at = line; (at = strchr(at, '\xc2')); at += 2)
        if ((unsigned char)at[1] < 0xa0)
            at[0] = at[1] = '?';
}

void log_request(const Request *request, double seconds)
{
    struct timespec now;
    struct tm parts;
    char time[24];
    clock_gettime(CLOCK_REALTIME, &now);
    strftime(time, sizeof time, "%FT%T", gmtime_r(&now.tv_sec, &parts));

    char run[96] = "";
    char counts[96] = "";
    if (request->has_run)
        snprintf(run, sizeof run, " queue=%.1fms model=%.1fms", request->queued_seconds * 1e3,
                 request->run_seconds * 1e3);
    if (request->prompt_tokens > 0)
        snprintf(counts, sizeof counts, " prompt=%zu cached=%zu answer=%zu", request->prompt_tokens,
                 request->cached_tokens, request->answer_tokens);
    else if (request->overlap_rows > 0)
        snprintf(counts, sizeof counts, " overlap=%zu delay=%zu", request->overlap_rows,
                 request->delay);

    const Client *client = request->client;
    const Error *error = &request->error;
    char line[sizeof error->message + 512];
    snprintf(line, sizeof line, "%s.%03ldZ %s:%u %.100s %s total=%.1fms%s%s%s%s", time,
             now.tv_nsec / 1000000, client->host, client->port, request->action,
             outcome_name(outcome_of(error)), seconds * 1e3, run, counts, failed(error) ? ": " : "",
             failed(error) ? error->message : "");
    make_loggable(line);
    fprintf(stderr, "%s\n", line);
}

Notices *notices_create(Error *error)
{
    Notices *notices = allocate(1, sizeof *notices, error);
    if (notices)
        pthread_mutex_init(&notices->mutex, NULL);
    return notices;
}

void notices_free(Notices *notices)
{
    if (notices)
        pthread_mutex_destroy(&notices->mutex);
    free(notices);
}

void notice(Server *server, const char *format, ...)
{
    Notice fresh;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh.text, sizeof fresh.text, format, arguments);
    va_end(arguments);
    make_loggable(fresh.text);

    Notices *notices = server->notices;
    pthread_mutex_lock(&notices->mutex);
    bool is_new = notices->count < MAX_NOTICES;
    for (size_t i = 0; is_new && i < notices->count; i++)
        is_new = strcmp(notices->given[i].text, fresh.text) != 0;
    if (is_new && notices->count == MAX_NOTICES - 1)
        fresh = (Notice){"there have been too many warnings, and later ones are left out"};
    if (is_new)
        notices->given[notices->count++] = fresh;
    pthread_mutex_unlock(&notices->mutex);

    if (is_new)
        fprintf(stderr, "sinew: warning: %s\n", fresh.text);
}

const char *notice_at(Notices *notices, size_t index)
{
    pthread_mutex_lock(&notices->mutex);
    const char *text = index < notices->count ? notices->given[index].text : NULL;
    pthread_mutex_unlock(&notices->mutex);
    return text;
}
