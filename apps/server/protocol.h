/* What a protocol gives the server. */
#ifndef SINEW_SERVER_PROTOCOL_H
#define SINEW_SERVER_PROTOCOL_H

#include "server/request.h"

struct GrpcService;
struct HttpRequest;
struct WebSocket;

/* The transport releases the bytes with free(). Without any, it cuts the peer off. */
typedef struct {
    void *bytes;
    size_t size;
} ZeromqReply;

typedef struct Protocol {
    const char *name, *scheme;
    int usual_port;
    bool serves_language;

    /* It has one of the next four, which chooses its transport. */

    /* HTTP. Called on the connection's own thread, once the body is whole and access is granted.
     * False for a path that it does not know. */
    bool (*route)(struct HttpRequest *request);

    /* A WebSocket, at whatever path. The connection closes when this returns. */
    void (*converse)(struct WebSocket *socket, Client *client);

    /* ZeroMQ. Called between request_begin and request_end, so it should set the request's action.
     * The request may have failed already, as when the server is full, and then it only words the
     * refusal. */
    ZeromqReply (*answer)(Request *request, const uint8_t *message, size_t size);

    /* gRPC. */
    const struct GrpcService *service;

    /* The rest may be NULL. */

    /* With `route`: its paths, for the error about any other, and its form of a refusal. */
    const char *paths;
    void (*refuse)(struct HttpRequest *request, unsigned status, const char *message);

    /* Refuses the user's choices before the model is loaded. */
    bool (*check)(const ServerSettings *settings, Error *error);

    /* Sees the model before any client does. It may refuse it, or set protocol_state. */
    bool (*prepare)(Server *server, Error *error);
    void (*release)(void *protocol_state);

    /* The line that supervisors of the original server wait for. */
    const char *ready_before_url, *ready_after_url;
} Protocol;

extern const Protocol VLA_PROTOCOL, OPENPI_PROTOCOL, LEROBOT_PROTOCOL, GROOT_PROTOCOL,
    VLA_EVAL_PROTOCOL, OPENAI_PROTOCOL;

/* NULL for PROTOCOL_NONE. */
const Protocol *find_protocol(ProtocolKind kind);

#endif
