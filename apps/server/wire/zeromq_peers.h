/* A thread and a Client for each peer of a ZeroMQ socket. Only the socket's thread calls. */
#ifndef SINEW_SERVER_WIRE_ZEROMQ_PEERS_H
#define SINEW_SERVER_WIRE_ZEROMQ_PEERS_H

#include <pthread.h>
#include <zmq.h>

#include "server/protocol.h"
#include "server/wire/zeromq_links.h"

enum {
    MAX_KEPT_FRAMES = 8 /* the peer's name, a proxy's, a request's number, a delimiter, the body */
};

/* A request, and then its reply. */
typedef struct Exchange {
    struct Exchange *next;
    struct Peer *peer;
    Client *client;
    uint64_t link; /* its serial */

    zmq_msg_t frames[MAX_KEPT_FRAMES];
    size_t frame_count; /* with those that were dropped */
    size_t envelope;    /* the frames that go back before the reply */
    size_t size;
    ZeromqReply reply;
} Exchange;

void exchange_free(Exchange *exchange);

typedef struct {
    Links *links;
    struct Peer *list;
    int wake; /* readable once there is a reply */

    pthread_mutex_t mutex;
    Exchange *answered;
} Peers;

/* Close them even if it fails, and only once none is left. */
bool peers_open(Peers *peers, Links *links);
void peers_close(Peers *peers);

/* Takes a request over for its peer's thread, or else cuts the link. */
bool peers_submit(Peers *peers, Link *link, Exchange *exchange);

/* A list of those that have their replies, oldest first. The caller takes them over, and their
 * clients last until the next peers_drop. */
Exchange *peers_collect(Peers *peers);

/* Ends each peer that has no open request and will have no more. */
void peers_drop(Peers *peers, bool is_ending);

#endif
