/* Accepts connections, and gives each a thread. */
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "server/wire/grpc.h"

typedef struct Connection {
    struct Connection *next;
    Client *client;
    pthread_t thread;
    atomic_bool has_ended;
} Connection;

/* Only its own thread uses the list. */
struct GrpcServer {
    Server *server;
    int listener;
    pthread_t thread;
    Connection *connections;
    size_t count;
};

static void *serve_connection(void *argument)
{
    Connection *connection = argument;
    int socket = connection->client->socket;
    grpc_run(connection->client);
    client_close(connection->client);
    close(socket);
    atomic_store(&connection->has_ended, true);
    return NULL;
}

static void join_connections(GrpcServer *grpc, bool waits)
{
    for (Connection **place = &grpc->connections; *place;) {
        Connection *connection = *place;
        if (!waits && !atomic_load(&connection->has_ended)) {
            place = &connection->next;
            continue;
        }

        pthread_join(connection->thread, NULL);
        *place = connection->next;
        grpc->count--;
        free(connection);
    }
}

static bool start_connection(GrpcServer *grpc, int socket)
{
    Error ignored = {0};
    if (grpc->count >= most_sockets(grpc->server)) {
        notice_crowd(grpc->server);
        return false;
    }

    Connection *connection = allocate(1, sizeof *connection, &ignored);
    Client *client = connection ? client_create(grpc->server, socket, &ignored) : NULL;
    if (client)
        connection->client = client;
    if (!client || pthread_create(&connection->thread, NULL, serve_connection, connection) != 0) {
        client_close(client);
        free(connection);
        return false;
    }

    connection->next = grpc->connections;
    grpc->connections = connection;
    grpc->count++;
    return true;
}

static void *accept_connections(void *argument)
{
    GrpcServer *grpc = argument;
    while (!is_stopping(grpc->server)) {
        poll(&(struct pollfd){grpc->listener, POLLIN, 0}, 1, GLANCE_MILLISECONDS);
        join_connections(grpc, false);
        int socket = accept4(grpc->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (socket >= 0 && !start_connection(grpc, socket))
            close(socket);

        /* Without a free descriptor, the listener stays readable. */
        if (socket < 0 && errno != EAGAIN)
            poll(NULL, 0, GLANCE_MILLISECONDS);
    }

    join_connections(grpc, true);
    return NULL;
}

GrpcServer *grpc_start(Server *server, int listener, Error *error)
{
    GrpcServer *grpc = allocate(1, sizeof *grpc, error);
    if (grpc) {
        *grpc = (GrpcServer){.server = server, .listener = listener};
        int cause = pthread_create(&grpc->thread, NULL, accept_connections, grpc);
        if (cause == 0)
            return grpc;
        error_set(error, SINEW_OUT_OF_MEMORY, "cannot start a thread: %s", strerror(cause));
    }

    close(listener);
    free(grpc);
    return NULL;
}

void grpc_stop(GrpcServer *grpc)
{
    if (!grpc)
        return;

    pthread_join(grpc->thread, NULL);
    close(grpc->listener);
    free(grpc);
}
