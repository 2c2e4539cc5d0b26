#include "server/request.h"

#include <string.h>

#include "base/clock.h"
#include "server/log.h"
#include "server/metrics.h"
#include "server/monitor/snapshot.h"

Request request_begin(Client *client, const char *action)
{
    return (Request){.client = client, .action = action, .start = clock_seconds()};
}

void request_count_job(Request *request, const Job *job)
{
    request->has_run |= job->run_seconds > 0;
    request->queued_seconds += job->queued_seconds;
    request->run_seconds += job->run_seconds;
}

void request_end(Request *request)
{
    Server *server = request->client->server;
    double seconds = clock_seconds() - request->start;
    log_request(request, seconds);
    metrics_count(server->metrics, request, seconds);
    snapshot_note_request(server->snapshot, request, seconds);
    region_free(&request->region);
    atomic_fetch_sub(&server->decoded_pixels, request->decoded_pixels);
}

const char *request_text(Request *request, const char *what, const void *bytes, size_t length)
{
    if (length > 0 && memchr(bytes, '\0', length)) {
        error_set(&request->error, SINEW_BAD_INPUT, "%s holds a zero byte", what);
        return NULL;
    }

    char *text = request_allocate(request, length + 1, 1);
    if (text && length > 0)
        memcpy(text, bytes, length);
    return text;
}
