/* A server's life: it listens at once, is given its model later, and answers once that is warm. */
#ifndef SINEW_SERVER_SERVER_H
#define SINEW_SERVER_SERVER_H

#include <stdatomic.h>

#include "base/error.h"
#include "server/settings.h"

typedef enum {
    PHASE_LOADING,
    PHASE_READY,
    PHASE_STOPPING
} Phase;

enum {
    /* How often a thread that waits looks for a stop, or for a client that has gone. */
    GLANCE_MILLISECONDS = 20
};

typedef struct Server {
    ServerSettings settings; /* with the ports that are really in use */
    const struct Protocol *protocol;
    _Atomic Phase phase;
    atomic_size_t connections, decoded_pixels;

    /* Read these only after seeing PHASE_READY. */
    const sinew_model *model;
    const sinew_model_info *info;
    size_t threads;
    void *protocol_state;

    struct Engine *engine;
    struct Metrics *metrics;
    struct Snapshot *snapshot;
    struct Notices *notices;
    struct HttpServer *http, *monitor;
    struct GrpcServer *grpc;
    struct ZeromqServer *zeromq;
    bool is_loopback;
} Server;

Server *server_start(const ServerSettings *settings, Error *error);

/* All of that but its ports, for a caller that brings the connections. */
Server *server_create(const ServerSettings *settings, Error *error);

/* Warms the model up, a policy with `sample`, and begins to answer. It borrows the model. */
bool server_take_model(Server *server, const sinew_model *model, const sinew_observation *sample,
                       Error *error);

/* Cancels all work. A signal handler may call it. */
static inline void server_begin_stopping(Server *server)
{
    atomic_store(&server->phase, PHASE_STOPPING);
}

static inline bool is_stopping(const Server *server)
{
    return atomic_load(&server->phase) == PHASE_STOPPING;
}

/* Stops it first. NULL is allowed. */
void server_free(Server *server);

typedef struct {
    char text[300];
} Url;

Url server_url(const Server *server);
Url monitor_url(const Server *server);

#endif
