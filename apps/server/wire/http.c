#include "server/wire/http.h"

#include <microhttpd.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "server/access.h"
#include "server/engine.h"
#include "server/limits.h"
#include "server/log.h"
#include "server/monitor/routes.h"
#include "server/wire/websocket.h"

enum {
    GOODBYE_GLANCES = 50
};

struct HttpServer {
    Server *server;
    const Protocol *protocol;
    struct MHD_Daemon *daemon;
    atomic_size_t connections, open_requests, upgraded_connections;
};

const char *http_header(const HttpRequest *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *http_parameter(const HttpRequest *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
}

bool http_is_get(const HttpRequest *request, const char *path)
{
    return (strcmp(request->method, "GET") == 0 || strcmp(request->method, "HEAD") == 0) &&
           strcmp(request->path, path) == 0;
}

static void add_common_headers(const HttpRequest *request, unsigned status,
                               struct MHD_Response *response)
{
    MHD_add_response_header(response, "Cache-Control", "no-store");
    MHD_add_response_header(response, "X-Content-Type-Options", "nosniff");
    if (status == HTTP_UNAUTHORIZED) /* so that a browser asks for the key */
        MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"sinew\"");
    if (status == HTTP_UNAVAILABLE && !request->client->is_counted)
        MHD_add_response_header(response, "Connection", "close");

    const char *origin = http_header(request, "Origin");
    const char *asked = http_header(request, "Access-Control-Request-Headers");
    if (origin && status != HTTP_FORBIDDEN)
        MHD_add_response_header(response, "Access-Control-Allow-Origin", origin);
    if (asked && status == HTTP_NO_CONTENT)
        MHD_add_response_header(response, "Access-Control-Allow-Headers", asked);
}

void http_respond(HttpRequest *request, unsigned status, struct MHD_Response *response)
{
    if (!response)
        return;

    /* Counted first, so that either http_stop sees the count or this sees the stop. */
    request->client->is_upgraded = status == HTTP_SWITCHING;
    if (request->client->is_upgraded)
        atomic_fetch_add(&request->http->upgraded_connections, 1);

    add_common_headers(request, status, response);
    request->is_answered = !(request->client->is_upgraded && is_stopping(request->server)) &&
                           MHD_queue_response(request->connection, status, response) == MHD_YES;
    MHD_destroy_response(response);
}

void http_reply(HttpRequest *request, unsigned status, const char *type, const void *body,
                size_t size)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
    if (response)
        MHD_add_response_header(response, "Content-Type", type);
    http_respond(request, status, response);
}

/* A browser sends the key only after it has been asked for it. */
static bool is_browsers_first_try(const HttpRequest *request, unsigned status)
{
    return status == HTTP_UNAUTHORIZED && !http_header(request, "Authorization") &&
           is_for_monitor(request) && strcmp(request->path, "/metrics") != 0;
}

static void log_refusal(const HttpRequest *request, unsigned status, const char *message)
{
    char action[100];
    snprintf(action, sizeof action, "%s %s", request->method, request->path);
    Request logged = request_begin(request->client, action);
    error_set(&logged.error, status == HTTP_UNAVAILABLE ? SINEW_OUT_OF_MEMORY : SINEW_BAD_INPUT,
              "%s", message);
    logged.is_stray = !http_header(request, "Upgrade") &&
                      (status == HTTP_NOT_FOUND || http_is_get(request, request->path));
    request_end(&logged);
}

void http_refuse(HttpRequest *request, unsigned status, const char *message)
{
    if (!is_browsers_first_try(request, status))
        log_refusal(request, status, message);

    const Protocol *protocol = request->http->protocol;
    if (protocol && protocol->refuse)
        protocol->refuse(request, status, message);
    else
        http_reply(request, status, TEXT_TYPE, message, strlen(message));
}

static void refuse_size(HttpRequest *request)
{
    Error error = {0};
    refuse_as_too_long(&error);
    http_refuse(request, HTTP_TOO_LARGE, error.message);
}

static void refuse_path(HttpRequest *request)
{
    const Protocol *protocol = request->http->protocol;
    const char *paths = protocol ? protocol->paths : NULL;
    Error error = {0};
    error_set(&error, SINEW_BAD_INPUT, "there is nothing at %.20s %.200s%s%s", request->method,
              request->path, paths ? "; this server has " : "", paths ? paths : "");
    http_refuse(request, HTTP_NOT_FOUND, error.message);
}

/* Those who only watch take no client's place, and can still see why the server is full. */
static bool needs_place(const HttpRequest *request)
{
    return request->http->protocol && !request->client->is_counted && !is_for_monitor(request);
}

/* Before the body, so that a stranger's is never read. */
static bool admit(HttpRequest *request)
{
    const ServerSettings *settings = &request->server->settings;
    const char *host = http_header(request, "Host");
    const char *length = http_header(request, "Content-Length");
    Error error = {0};
    if (!check_host(settings, host, &error) ||
        !check_origin(settings, http_header(request, "Origin"), host, &error))
        http_refuse(request, HTTP_FORBIDDEN, error.message);
    else if (strcmp(request->method, "OPTIONS") == 0)
        http_reply(request, HTTP_NO_CONTENT, TEXT_TYPE, "", 0);
    else if (route_health(request))
        return false;
    else if (!check_authorization(settings, http_header(request, "Authorization"), &error))
        http_refuse(request, HTTP_UNAUTHORIZED, error.message);
    else if (needs_place(request) && !client_count(request->client, &error))
        http_refuse(request, HTTP_UNAVAILABLE, error.message);
    else if (length && strtoull(length, NULL, 10) > MAX_MESSAGE_BYTES)
        refuse_size(request);
    else
        return true;
    return false;
}

/* No reply may start in the middle of a body, so the rest of one that is too long is dropped. */
static bool add_to_body(HttpRequest *request, const char *bytes, size_t size)
{
    request->is_too_large |= size > MAX_MESSAGE_BYTES - request->body_size;
    if (request->is_too_large)
        return true;

    Error error = {0};
    char *body = grow(request->body, &request->capacity, request->body_size + size + 1, 1, &error);
    if (!body)
        return false;

    memcpy(body + request->body_size, bytes, size);
    request->body = body;
    request->body_size += size;
    body[request->body_size] = '\0';
    return true;
}

static bool route_protocol(HttpRequest *request)
{
    const Protocol *protocol = request->http->protocol;
    return protocol && (protocol->converse ? websocket_route(request) : protocol->route(request));
}

static void route(HttpRequest *request)
{
    if (request->is_too_large)
        refuse_size(request);
    else if (!route_protocol(request) && !route_monitor(request))
        refuse_path(request);
}

static enum MHD_Result handle(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **state)
{
    HttpServer *http = context;
    HttpRequest *request = *state;
    (void)version;
    if (!request) {
        Error error = {0};
        Client *client =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        request = *state = client ? allocate(1, sizeof *request, &error) : NULL;
        if (!request)
            return MHD_NO;

        *request = (HttpRequest){http->server, client,       method,
                                 path,         .http = http, .connection = connection};
        atomic_fetch_add(&http->open_requests, 1);
        MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                                  (unsigned)MAX_SILENT_SECONDS);
        return (admit(request) ? add_to_body(request, "", 0) : request->is_answered) ? MHD_YES
                                                                                     : MHD_NO;
    }

    size_t size = *upload_size;
    *upload_size = 0;
    if (size > 0)
        return add_to_body(request, upload, size) ? MHD_YES : MHD_NO;

    route(request);
    return request->is_answered ? MHD_YES : MHD_NO;
}

static void end_request(void *context, struct MHD_Connection *connection, void **state,
                        enum MHD_RequestTerminationCode reason)
{
    HttpServer *http = context;
    HttpRequest *request = *state;
    (void)connection;
    (void)reason;
    if (!request)
        return;

    free(request->body);
    free(request);
    *state = NULL;
    atomic_fetch_sub(&http->open_requests, 1);
}

static void follow_connection(void *context, struct MHD_Connection *connection, void **state,
                              enum MHD_ConnectionNotificationCode event)
{
    HttpServer *http = context;
    Error ignored = {0};
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        Client *client = *state;
        if (client && client->is_upgraded)
            atomic_fetch_sub(&http->upgraded_connections, 1);
        client_close(client);
        atomic_fetch_sub(&http->connections, 1);
        return;
    }

    if (atomic_fetch_add(&http->connections, 1) + 1 == most_sockets(http->server))
        notice_crowd(http->server);
    MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              (unsigned)MAX_MUTE_SECONDS);

    int socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *state = client_create(http->server, socket, &ignored);
}

HttpServer *http_start(Server *server, int listener, const Protocol *protocol, Error *error)
{
    HttpServer *http = allocate(1, sizeof *http, error);
    if (!http) {
        close(listener);
        return NULL;
    }

    bool listens = listener != NO_SOCKET;
    unsigned flags = MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD |
                     MHD_ALLOW_UPGRADE | (listens ? 0 : MHD_USE_NO_LISTEN_SOCKET);
    http->server = server;
    http->protocol = protocol;
    http->daemon = MHD_start_daemon(
        flags, 0, NULL, NULL, handle, http, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)most_sockets(server), MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)MAX_SILENT_SECONDS,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_HEADER_BYTES, MHD_OPTION_NOTIFY_COMPLETED,
        end_request, http, MHD_OPTION_NOTIFY_CONNECTION, follow_connection, http,
        listens ? MHD_OPTION_LISTEN_SOCKET : MHD_OPTION_END, listener, MHD_OPTION_END);
    if (http->daemon)
        return http;

    error_set(error, SINEW_OUT_OF_MEMORY, "cannot start the HTTP server");
    free(http);
    return NULL;
}

bool http_adopt(HttpServer *http, int socket)
{
    struct sockaddr peer = {.sa_family = AF_UNSPEC};
    return MHD_add_connection(http->daemon, socket, &peer, sizeof peer) == MHD_YES;
}

void http_stop(HttpServer *http)
{
    if (!http)
        return;

    /* A cancelled job ends with its present operation, which may take longer than any goodbye. */
    while (engine_job_counts(http->server->engine).running > 0)
        poll(NULL, 0, GLANCE_MILLISECONDS);

    for (int i = 0; i < GOODBYE_GLANCES && atomic_load(&http->open_requests) > 0; i++)
        poll(NULL, 0, GLANCE_MILLISECONDS);

    /* libmicrohttpd would free itself under the thread of one of these. */
    while (atomic_load(&http->upgraded_connections) > 0)
        poll(NULL, 0, GLANCE_MILLISECONDS);
    MHD_stop_daemon(http->daemon);
    free(http);
}
