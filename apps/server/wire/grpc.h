/* gRPC over plain HTTP/2, with a thread for each connection. A call is answered with one message
 * once the client has sent all of its own, and any number of calls may wait meanwhile. */
#ifndef SINEW_SERVER_WIRE_GRPC_H
#define SINEW_SERVER_WIRE_GRPC_H

#include "format/protobuf.h"
#include "server/request.h"

typedef enum {
    GRPC_OK = 0,
    GRPC_CANCELLED = 1,
    GRPC_INVALID_ARGUMENT = 3,
    GRPC_PERMISSION_DENIED = 7,
    GRPC_RESOURCE_EXHAUSTED = 8,
    GRPC_UNIMPLEMENTED = 12,
    GRPC_INTERNAL = 13,
    GRPC_UNAVAILABLE = 14,
    GRPC_UNAUTHENTICATED = 16
} GrpcStatus;

enum {
    GRPC_PREFIX_BYTES = 5
};

/* The service answers each call that it is given, even a cancelled one, and then forgets it. */
typedef struct {
    size_t method; /* its place in the service's list */
    double start;  /* when its first bytes came */
    bool is_cancelled;

    /* Its messages, each behind its prefix. The service may take them, to release with free(). */
    uint8_t *body;
    size_t size;
} GrpcCall;

/* The functions run on the connection's thread, once the server is ready, and never wait. */
typedef struct GrpcService {
    const char *name;           /* such as "transport.AsyncInference" */
    const char *const *methods; /* up to a NULL */

    void *(*open)(Client *client, Error *error);
    void (*take)(void *state, GrpcCall *call);

    /* Follows whatever happens, such as the end of a job, and comes at least every glance. */
    void (*attend)(void *state);

    /* Follows an `attend` with every call cancelled. */
    void (*close)(void *state);
} GrpcService;

typedef struct GrpcServer GrpcServer;

/* Takes over the listening socket, even if it fails. */
GrpcServer *grpc_start(Server *server, int listener, Error *error);

/* Once the server has begun stopping. It waits for every client. NULL is allowed. */
void grpc_stop(GrpcServer *grpc);

/* Serves one connection to its end. The client's socket must not block. */
void grpc_run(Client *client);

/* Takes the next message off a body. False at its end, or with an error. */
bool grpc_next_message(ProtobufBytes *rest, ProtobufBytes *message, Error *error);

/* Answers with a message that has only field 1, of bytes. */
void grpc_reply(GrpcCall *call, const void *bytes, size_t size);

/* Ends the request, and answers with its error or else as grpc_reply does. */
void grpc_conclude(GrpcCall *call, Request *request, const void *bytes, size_t size);

#endif
