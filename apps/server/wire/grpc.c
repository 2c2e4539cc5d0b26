/* One connection: the bytes between its socket and its calls. */
#include "server/wire/grpc.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "server/limits.h"
#include "server/protocol.h"
#include "server/wire/grpc_calls.h"

enum {
    BUFFER_BYTES = 256 << 10
};

typedef struct {
    GrpcCalls calls;
    int socket;
    double opened, last_heard;
    uint8_t *buffer;
} Connection;

static bool must_wait(void)
{
    return errno == EAGAIN || errno == EINTR;
}

static bool refuse_silence(Error *error)
{
    return fail(error, SINEW_CANCELLED, "the client has been silent for %d seconds",
                MAX_SILENT_SECONDS);
}

static bool send_bytes(const Connection *connection, const uint8_t *bytes, size_t size,
                       Error *error)
{
    for (double last_taken = clock_seconds(); size > 0;) {
        ssize_t sent = send(connection->socket, bytes, size, MSG_NOSIGNAL);
        if (sent > 0) {
            bytes += sent;
            size -= (size_t)sent;
            last_taken = clock_seconds();
        } else if (!must_wait() || is_stopping(connection->calls.client->server)) {
            return false;
        } else if (clock_seconds() - last_taken > MAX_SILENT_SECONDS) {
            return refuse_silence(error);
        } else {
            poll(&(struct pollfd){connection->socket, POLLOUT, 0}, 1, GLANCE_MILLISECONDS);
        }
    }
    return true;
}

/* A reply is three frames, which are gathered so that they leave together. */
static bool send_frames(Connection *connection, Error *error)
{
    size_t held = 0;
    const uint8_t *bytes;
    ssize_t size;
    while ((size = nghttp2_session_mem_send(connection->calls.session, &bytes)) > 0) {
        if (held + (size_t)size <= BUFFER_BYTES) {
            memcpy(connection->buffer + held, bytes, (size_t)size);
            held += (size_t)size;
        } else if (send_bytes(connection, connection->buffer, held, error) &&
                   send_bytes(connection, bytes, (size_t)size, error)) {
            held = 0;
        } else {
            return false;
        }
    }
    return size == 0 && send_bytes(connection, connection->buffer, held, error);
}

static bool receive_frames(Connection *connection, Error *error)
{
    GrpcCalls *calls = &connection->calls;
    ssize_t size = recv(connection->socket, connection->buffer, BUFFER_BYTES, 0);
    if (size <= 0)
        return size < 0 && must_wait();

    connection->last_heard = clock_seconds();
    ssize_t taken = nghttp2_session_mem_recv(calls->session, connection->buffer, (size_t)size);
    return taken >= 0 ||
           fail(error, SINEW_BAD_INPUT, "this port speaks gRPC over HTTP/2, without TLS: %s",
                nghttp2_strerror((int)taken));
}

/* A client that has been let in may rest between calls. Any other may not keep its place. */
static bool check_patience(const Connection *connection, Error *error)
{
    double now = clock_seconds();
    if (!connection->calls.client->is_counted)
        return now - connection->opened < MAX_MUTE_SECONDS;
    return now - connection->last_heard < MAX_SILENT_SECONDS ||
           !grpc_calls_are_arriving(&connection->calls) || refuse_silence(error);
}

static bool take_turn(Connection *connection, Error *error)
{
    GrpcCalls *calls = &connection->calls;
    struct pollfd watched[] = {{connection->socket, POLLIN, 0}, {calls->client->wake, POLLIN, 0}};
    poll(watched, COUNT_OF(watched), GLANCE_MILLISECONDS);
    if (watched[0].revents && !receive_frames(connection, error))
        return false;

    bool is_last = is_stopping(calls->client->server);
    grpc_calls_attend(calls);
    return send_frames(connection, error) && !is_last && check_patience(connection, error) &&
           nghttp2_session_want_read(calls->session);
}

void grpc_run(Client *client)
{
    Request request = request_begin(client, "connection");
    Connection connection = {.calls = {client, .service = client->server->protocol->service},
                             .socket = client->socket,
                             .opened = request.start,
                             .last_heard = request.start,
                             .buffer = allocate(BUFFER_BYTES, 1, &request.error)};
    if (connection.buffer && grpc_calls_open(&connection.calls, &request.error) &&
        send_frames(&connection, &request.error))
        while (take_turn(&connection, &request.error))
            continue;

    atomic_store(&client->is_gone, true);
    grpc_calls_close(&connection.calls);
    free(connection.buffer);
    if (failed(&request.error))
        request_end(&request);
}
