/* HTTP through libmicrohttpd, with a thread for each connection. */
#ifndef SINEW_SERVER_WIRE_HTTP_H
#define SINEW_SERVER_WIRE_HTTP_H

#include "server/client.h"
#include "server/protocol.h"

#define TEXT_TYPE "text/plain; charset=utf-8"
#define JSON_TYPE "application/json"

enum {
    HTTP_SWITCHING = 101,
    HTTP_OK = 200,
    HTTP_NO_CONTENT = 204,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_TOO_LARGE = 413,
    HTTP_FAILED = 500,
    HTTP_UNAVAILABLE = 503
};

struct MHD_Response;
typedef struct HttpServer HttpServer;

typedef struct HttpRequest {
    Server *server;
    Client *client; /* lasts as long as the connection */
    const char *method, *path;
    char *body; /* terminated, and never NULL in a route */
    size_t body_size;

    /* The transport's own. */
    HttpServer *http;
    struct MHD_Connection *connection;
    size_t capacity;
    bool is_answered, is_too_large;
} HttpRequest;

/* Takes over the listening socket, which may be NO_SOCKET. With no protocol, it has only the paths
 * of every server. */
HttpServer *http_start(Server *server, int listener, const Protocol *protocol, Error *error);

/* Takes over a socket that is connected already, even if it fails. */
bool http_adopt(HttpServer *http, int socket);

/* Once the server has begun stopping. Open requests get a second to end, from when the model has
 * stopped. NULL is allowed. */
void http_stop(HttpServer *http);

/* NULL if absent. */
const char *http_header(const HttpRequest *request, const char *name);
const char *http_parameter(const HttpRequest *request, const char *name);

/* HEAD counts. */
bool http_is_get(const HttpRequest *request, const char *path);

/* Copies the body. */
void http_reply(HttpRequest *request, unsigned status, const char *type, const void *body,
                size_t size);

/* For a stream or an upgrade. It takes over the response; NULL closes the connection. */
void http_respond(HttpRequest *request, unsigned status, struct MHD_Response *response);

/* Logs a request of its own, and replies in the protocol's form. */
void http_refuse(HttpRequest *request, unsigned status, const char *message);

#endif
