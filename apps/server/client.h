/* One connection, which belongs to one thread at a time. */
#ifndef SINEW_SERVER_CLIENT_H
#define SINEW_SERVER_CLIENT_H

#include "server/server.h"

enum {
    NO_SOCKET = -1
};

typedef struct Client {
    Server *server;
    char host[48]; /* the peer's address, in digits */
    unsigned port;

    /* Borrowed. While a job waits, its hanging up is taken for the client's leaving. */
    int socket;

    /* Any thread may set it, and the client's waiting job is then cancelled. */
    atomic_bool is_gone;

    /* Optional. It is called every few milliseconds while the client waits, to answer pings, and
     * returns false if the peer has left. */
    bool (*attend)(void *context);
    void *context;

    int wake; /* readable once one of its jobs has ended; job_has_ended clears it */

    uint64_t episode, predictions; /* the second counts within the first */
    struct Seat *seat;             /* its own session, which only the engine touches */
    float *held_chunk;             /* for next_action */
    size_t held_row, held_rows;
    bool is_counted, is_upgraded;
} Client;

/* The socket may be NO_SOCKET. */
Client *client_create(Server *server, int socket, Error *error);

/* Counts it as a connection until it is closed, unless the server has all that it may. */
bool client_count(Client *client, Error *error);

/* On one port, with those that are not counted. Any more are closed at once. */
size_t most_sockets(const Server *server);
void notice_crowd(Server *server);

/* Its jobs must have ended. NULL is allowed. */
void client_close(Client *client);

/* Forgets its history and its held actions, and counts seeds from 0 again. */
void client_begin_episode(Client *client);

/* Waits for `wake` or for one glance. False, with SINEW_CANCELLED, if the client has gone or the
 * server is stopping. */
bool client_pause(Client *client, Error *error);

/* A request that comes early waits, as few robot clients would retry. It fails as a pause does. */
bool await_ready(Client *client, Error *error);

bool refuse_as_stopping(Error *error);
bool refuse_as_gone(Error *error);
bool refuse_as_too_long(Error *error);

#endif
