#include "server/wire/zeromq.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/sizes.h"
#include "server/limits.h"
#include "server/wire/zeromq_peers.h"

enum {
    MAX_UNREAD_REPLIES = 4 * MAX_OPEN_REQUESTS,
    GOODBYE_MILLISECONDS = 200
};

/* Only its own thread uses the sockets and the links. */
struct ZeromqServer {
    void *context, *socket;
    Links links;
    Peers peers;
    pthread_t thread;
    atomic_bool must_stop;
};

static bool read_frames(void *socket, Exchange *exchange)
{
    for (bool has_more = true; has_more; exchange->frame_count++) {
        zmq_msg_t dropped;
        size_t index = exchange->frame_count;
        zmq_msg_t *frame = index < MAX_KEPT_FRAMES ? &exchange->frames[index] : &dropped;
        zmq_msg_init(frame);
        if (zmq_msg_recv(frame, socket, ZMQ_DONTWAIT) < 0)
            return false;

        has_more = zmq_msg_more(frame);
        exchange->size += zmq_msg_size(frame);
        if (frame == &dropped)
            zmq_msg_close(frame);
        else if (exchange->envelope <= 1 && (index == 0 || (has_more && !zmq_msg_size(frame))))
            exchange->envelope = index + 1;
    }
    return true;
}

/* ZeroMQ's oldest wire, which a web page could imitate, gives no descriptor and so no link. */
static bool hand_over(ZeromqServer *zeromq, Exchange *exchange)
{
    Links *links = &zeromq->links;
    links_update(links);
    peers_drop(&zeromq->peers, false);
    Link *link = link_of_message(links, zmq_msg_get(&exchange->frames[1], ZMQ_SRCFD));
    return link && peers_submit(&zeromq->peers, link, exchange);
}

static void receive_request(ZeromqServer *zeromq)
{
    Error ignored = {0};
    Exchange *exchange = allocate(1, sizeof *exchange, &ignored);
    if (exchange && !(read_frames(zeromq->socket, exchange) && hand_over(zeromq, exchange)))
        exchange_free(exchange);
}

static void send_reply(ZeromqServer *zeromq, Exchange *exchange)
{
    Link *link = link_by_serial(&zeromq->links, exchange->link);
    if (!link || !exchange->reply.bytes) {
        link_cut(&zeromq->links, link, "there was no room for its reply");
        return;
    }

    bool is_sent = true;
    for (size_t i = 0; is_sent && i < exchange->envelope; i++)
        is_sent =
            zmq_msg_send(&exchange->frames[i], zeromq->socket, ZMQ_SNDMORE | ZMQ_DONTWAIT) >= 0;
    if (is_sent)
        zmq_send(zeromq->socket, exchange->reply.bytes, exchange->reply.size, ZMQ_DONTWAIT);
    else if (zmq_errno() == EAGAIN)
        link_cut(&zeromq->links, link, "it did not read its replies");
    else
        atomic_store(&exchange->client->is_gone, true);
}

static void send_replies(ZeromqServer *zeromq)
{
    for (Exchange *exchange = peers_collect(&zeromq->peers), *next; exchange; exchange = next) {
        next = exchange->next;
        send_reply(zeromq, exchange);
        exchange_free(exchange);
    }
}

static void *route(void *argument)
{
    ZeromqServer *zeromq = argument;
    for (bool is_ending = false; !is_ending || zeromq->peers.list;) {
        zmq_pollitem_t watched[] = {
            {.socket = zeromq->socket, .events = is_ending ? 0 : ZMQ_POLLIN},
            {.socket = zeromq->links.events, .events = ZMQ_POLLIN},
            {.fd = zeromq->peers.wake, .events = ZMQ_POLLIN}};
        zmq_poll(watched, COUNT_OF(watched), GLANCE_MILLISECONDS);
        send_replies(zeromq);
        if (watched[0].revents & ZMQ_POLLIN)
            receive_request(zeromq);

        is_ending = atomic_load(&zeromq->must_stop);
        links_update(&zeromq->links);
        peers_drop(&zeromq->peers, is_ending);
    }
    return NULL;
}

static bool open_socket(ZeromqServer *zeromq, int listener)
{
    zeromq->context = zmq_ctx_new();
    zeromq->socket = zeromq->context ? zmq_socket(zeromq->context, ZMQ_ROUTER) : NULL;
    if (!zeromq->socket)
        return false;

    const int options[][2] = {{ZMQ_USE_FD, listener},
                              {ZMQ_ROUTER_MANDATORY, 1},
                              {ZMQ_RCVHWM, 2},
                              {ZMQ_SNDHWM, MAX_UNREAD_REPLIES},
                              {ZMQ_LINGER, GOODBYE_MILLISECONDS}};
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (zmq_setsockopt(zeromq->socket, options[i][0], &options[i][1], sizeof(int)) != 0)
            return false;

    /* With a listener of our own, libzmq ignores the address. */
    int64_t most = MAX_MESSAGE_BYTES;
    return zmq_setsockopt(zeromq->socket, ZMQ_MAXMSGSIZE, &most, sizeof most) == 0 &&
           links_watch(&zeromq->links, zeromq->context, zeromq->socket) &&
           zmq_bind(zeromq->socket, "tcp://127.0.0.1:*") == 0;
}

static void zeromq_free(ZeromqServer *zeromq)
{
    links_free(&zeromq->links, zeromq->socket);
    if (zeromq->socket)
        zmq_close(zeromq->socket);
    while (zeromq->context && zmq_ctx_term(zeromq->context) != 0 && zmq_errno() == EINTR)
        continue;
    peers_close(&zeromq->peers);
    free(zeromq);
}

ZeromqServer *zeromq_start(Server *server, int listener, Error *error)
{
    ZeromqServer *zeromq = allocate(1, sizeof *zeromq, error);
    if (!zeromq) {
        close(listener);
        return NULL;
    }

    zeromq->links.server = server;
    bool is_bound = peers_open(&zeromq->peers, &zeromq->links) && open_socket(zeromq, listener);
    int cause = is_bound ? pthread_create(&zeromq->thread, NULL, route, zeromq) : zmq_errno();
    if (is_bound && cause == 0)
        return zeromq;

    error_set(error, SINEW_OUT_OF_MEMORY, "cannot start ZeroMQ: %s", zmq_strerror(cause));
    if (!is_bound)
        close(listener);
    zeromq_free(zeromq);
    return NULL;
}

void zeromq_stop(ZeromqServer *zeromq)
{
    if (!zeromq)
        return;

    atomic_store(&zeromq->must_stop, true);
    eventfd_write(zeromq->peers.wake, 1);
    pthread_join(zeromq->thread, NULL);
    zeromq_free(zeromq);
}
