/* Requests and replies over ZeroMQ. It looks like a REP socket, but serves each peer on a thread of
 * its own, as a Client of its own. A client that makes a new socket is a new peer. */
#ifndef SINEW_SERVER_WIRE_ZEROMQ_H
#define SINEW_SERVER_WIRE_ZEROMQ_H

#include "server/server.h"

typedef struct ZeromqServer ZeromqServer;

/* Takes over the listening socket, even if it fails. */
ZeromqServer *zeromq_start(Server *server, int listener, Error *error);

/* Once the server has begun stopping. It waits for every client. NULL is allowed. */
void zeromq_stop(ZeromqServer *zeromq);

#endif
