#include "server/wire/zeromq_peers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/sizes.h"
#include "server/limits.h"

enum {
    MAX_NAME_BYTES = 255
};

typedef struct Peer {
    struct Peer *next;
    Peers *peers;
    Client *client;
    uint8_t name[MAX_NAME_BYTES];
    size_t name_size;
    uint64_t link;
    size_t open_count, open_bytes;
    pthread_t thread;

    /* Under the mutex of all the peers. */
    pthread_cond_t has_work;
    Exchange *waiting;
    bool must_end;
} Peer;

static size_t kept_frames(const Exchange *exchange)
{
    return smaller(exchange->frame_count, MAX_KEPT_FRAMES);
}

void exchange_free(Exchange *exchange)
{
    for (size_t i = 0; i < kept_frames(exchange); i++)
        zmq_msg_close(&exchange->frames[i]);
    free(exchange->reply.bytes);
    free(exchange);
}

static void append(Exchange **list, Exchange *exchange)
{
    while (*list)
        list = &(*list)->next;
    exchange->next = NULL;
    *list = exchange;
}

static void answer(Peer *peer, Exchange *exchange)
{
    Client *client = peer->client;
    Request request = request_begin(client, "request");
    size_t parts = exchange->frame_count - exchange->envelope;
    if (atomic_load(&client->is_gone))
        refuse_as_gone(&request.error);
    if (!client->is_counted)
        client_count(client, &request.error);
    if (parts != 1 || exchange->frame_count > MAX_KEPT_FRAMES)
        error_set(&request.error, SINEW_BAD_INPUT,
                  "a request must be one ZeroMQ frame, and this one has %zu", parts);

    zmq_msg_t *body = &exchange->frames[smaller(exchange->envelope, kept_frames(exchange) - 1)];
    exchange->reply =
        client->server->protocol->answer(&request, zmq_msg_data(body), zmq_msg_size(body));
    request_end(&request);
}

static void *serve_peer(void *argument)
{
    Peer *peer = argument;
    Peers *peers = peer->peers;
    pthread_mutex_lock(&peers->mutex);
    while (!peer->must_end) {
        Exchange *exchange = peer->waiting;
        if (!exchange) {
            pthread_cond_wait(&peer->has_work, &peers->mutex);
            continue;
        }

        peer->waiting = exchange->next;
        pthread_mutex_unlock(&peers->mutex);
        answer(peer, exchange);

        pthread_mutex_lock(&peers->mutex);
        append(&peers->answered, exchange);
        eventfd_write(peers->wake, 1);
    }
    pthread_mutex_unlock(&peers->mutex);
    return NULL;
}

static void peer_free(Peer *peer)
{
    client_close(peer->client);
    pthread_cond_destroy(&peer->has_work);
    free(peer);
}

static Peer *add_peer(Peers *peers, const Link *link, zmq_msg_t *name)
{
    Error ignored = {0};
    Peer *peer = allocate(1, sizeof *peer, &ignored);
    if (!peer)
        return NULL;

    *peer = (Peer){peers->list, peers, client_create(peers->links->server, link->socket, &ignored),
                   .name_size = smaller(zmq_msg_size(name), MAX_NAME_BYTES), .link = link->serial};
    memcpy(peer->name, zmq_msg_data(name), peer->name_size);
    pthread_cond_init(&peer->has_work, NULL);
    if (peer->client)
        peer->client->socket = NO_SOCKET; /* the link may close first */
    if (!peer->client || pthread_create(&peer->thread, NULL, serve_peer, peer) != 0) {
        peer_free(peer);
        return NULL;
    }

    peers->list = peer;
    return peer;
}

/* A dead connection's last message may be taken for that of a new one with its descriptor. The name
 * keeps the two apart. */
static Peer *find_peer(Peers *peers, const Link *link, zmq_msg_t *name)
{
    for (Peer *peer = peers->list; peer; peer = peer->next)
        if (peer->link == link->serial && peer->name_size == zmq_msg_size(name) &&
            memcmp(peer->name, zmq_msg_data(name), peer->name_size) == 0)
            return peer;
    return add_peer(peers, link, name);
}

void peers_drop(Peers *peers, bool is_ending)
{
    for (Peer **place = &peers->list; *place;) {
        Peer *peer = *place;
        if (!link_by_serial(peers->links, peer->link))
            atomic_store(&peer->client->is_gone, true);
        if (peer->open_count > 0 || !(is_ending || atomic_load(&peer->client->is_gone))) {
            place = &peer->next;
            continue;
        }

        pthread_mutex_lock(&peers->mutex);
        peer->must_end = true;
        pthread_cond_signal(&peer->has_work);
        pthread_mutex_unlock(&peers->mutex);
        pthread_join(peer->thread, NULL);
        *place = peer->next;
        peer_free(peer);
    }
}

bool peers_submit(Peers *peers, Link *link, Exchange *exchange)
{
    Peer *peer = find_peer(peers, link, &exchange->frames[0]);
    if (!peer) {
        link_cut(peers->links, link, "there was no room for its thread");
        return false;
    }
    if (peer->open_count == MAX_OPEN_REQUESTS ||
        (peer->open_count > 0 && peer->open_bytes + exchange->size > MAX_MESSAGE_BYTES)) {
        link_cut(peers->links, link, "it sent too many requests without waiting for replies");
        return false;
    }

    exchange->peer = peer;
    exchange->client = peer->client;
    exchange->link = peer->link;
    peer->open_count++;
    peer->open_bytes += exchange->size;
    pthread_mutex_lock(&peers->mutex);
    append(&peer->waiting, exchange);
    pthread_cond_signal(&peer->has_work);
    pthread_mutex_unlock(&peers->mutex);
    return true;
}

Exchange *peers_collect(Peers *peers)
{
    eventfd_t ignored;
    pthread_mutex_lock(&peers->mutex);
    eventfd_read(peers->wake, &ignored);
    Exchange *answered = peers->answered;
    peers->answered = NULL;
    pthread_mutex_unlock(&peers->mutex);

    for (const Exchange *exchange = answered; exchange; exchange = exchange->next) {
        exchange->peer->open_count--;
        exchange->peer->open_bytes -= exchange->size;
    }
    return answered;
}

bool peers_open(Peers *peers, Links *links)
{
    *peers = (Peers){links, .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    pthread_mutex_init(&peers->mutex, NULL);
    return peers->wake >= 0;
}

void peers_close(Peers *peers)
{
    if (peers->wake >= 0)
        close(peers->wake);
    pthread_mutex_destroy(&peers->mutex);
}
