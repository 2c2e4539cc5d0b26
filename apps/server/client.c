#include "server/client.h"

#include <errno.h>
#include <limits.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/sizes.h"
#include "server/limits.h"
#include "server/log.h"
#include "server/seats.h"

static void name_peer(Client *client)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    char port[8];
    if (getpeername(client->socket, (struct sockaddr *)&address, &size) == 0 &&
        getnameinfo((struct sockaddr *)&address, size, client->host, sizeof client->host, port,
                    sizeof port, NI_NUMERICHOST | NI_NUMERICSERV) == 0)
        client->port = (unsigned)strtoul(port, NULL, 10);
    else
        client->host[0] = '\0';
}

Client *client_create(Server *server, int socket, Error *error)
{
    Client *client = allocate(1, sizeof *client, error);
    if (!client)
        return NULL;

    client->server = server;
    client->socket = socket;
    client->wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (client->wake < 0) {
        error_set(error, SINEW_OUT_OF_MEMORY, "cannot take a connection: %s", strerror(errno));
        free(client);
        return NULL;
    }

    name_peer(client);
    return client;
}

bool client_count(Client *client, Error *error)
{
    Server *server = client->server;
    size_t most = server->settings.max_connections;
    client->is_counted = atomic_fetch_add(&server->connections, 1) < most;
    if (client->is_counted)
        return true;

    atomic_fetch_sub(&server->connections, 1);
    return fail(error, SINEW_OUT_OF_MEMORY,
                "the server is busy: it has all the %zu connections of --max-connections", most);
}

size_t most_sockets(const Server *server)
{
    return smaller(server->settings.max_connections, INT_MAX) + SPARE_CONNECTIONS;
}

void notice_crowd(Server *server)
{
    notice(server, "%zu sockets are open on one port, so any more are closed with no reply",
           most_sockets(server));
}

void client_close(Client *client)
{
    if (!client)
        return;

    seat_free(client->seat);
    close(client->wake);
    if (client->is_counted)
        atomic_fetch_sub(&client->server->connections, 1);
    free(client->held_chunk);
    free(client);
}

void client_begin_episode(Client *client)
{
    client->episode++;
    client->predictions = 0;
    client->held_row = client->held_rows = 0;
}

bool refuse_as_stopping(Error *error)
{
    return fail(error, SINEW_CANCELLED, "the server is stopping");
}

bool refuse_as_gone(Error *error)
{
    return fail(error, SINEW_CANCELLED, "the client has gone");
}

bool refuse_as_too_long(Error *error)
{
    return fail(error, SINEW_BAD_INPUT, "a message may have at most %d bytes", MAX_MESSAGE_BYTES);
}

bool client_pause(Client *client, Error *error)
{
    struct pollfd watched[] = {{client->wake, POLLIN, 0}, {client->socket, POLLRDHUP, 0}};
    poll(watched, COUNT_OF(watched), GLANCE_MILLISECONDS);
    if (watched[0].revents)
        return true;

    if (watched[1].revents || (client->attend && !client->attend(client->context)))
        atomic_store(&client->is_gone, true);
    if (is_stopping(client->server))
        return refuse_as_stopping(error);
    return !atomic_load(&client->is_gone) || refuse_as_gone(error);
}

bool await_ready(Client *client, Error *error)
{
    while (atomic_load(&client->server->phase) == PHASE_LOADING)
        if (!client_pause(client, error))
            return false;
    return !is_stopping(client->server) || refuse_as_stopping(error);
}
