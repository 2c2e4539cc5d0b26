#include "server/wire/websocket.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <wslay/wslay.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "server/limits.h"

enum {
    MASK_BYTES = 4,
    CODE_BYTES = 2,
    MAX_CONTROL_BYTES = 125,
    PIECE_BYTES = 256 << 10,
    MAX_KEPT_BYTES = 16 << 20,
    GOODBYE_SECONDS = 5
};

typedef struct {
    uint8_t *bytes;
    size_t size, capacity;
} Buffer;

struct WebSocket {
    Client *client;
    wslay_frame_context_ptr frames;
    WebSocketMessage early;
    double last_heard;

    /* The next message may arrive while the protocol still holds the last. */
    Buffer held, next, control;
    uint8_t next_opcode; /* 0 before it has begun */
    bool is_next_whole;

    struct wslay_frame_iocb frame; /* the header of the one that is arriving */
    size_t frame_left;
    bool asks_for_mask, reads_directly;
    uint8_t mask[MASK_BYTES]; /* for the byte at position i of `next`, modulo its length */

    bool is_over, is_broken; /* the second: nothing more can be sent */
    uint16_t close_code;
    Error reason, fault; /* for the close frame, and for the log */
};

static void end(WebSocket *socket, uint16_t code, const char *reason)
{
    if (socket->is_over)
        return;

    socket->is_over = true;
    socket->close_code = code;
    error_set(&socket->reason, SINEW_CANCELLED, "%s", reason);
}

/* For an error in `fault`. */
static void end_for_fault(WebSocket *socket, uint16_t code)
{
    end(socket, code, socket->fault.message);
}

static bool is_open(WebSocket *socket)
{
    if (is_stopping(socket->client->server))
        end(socket, WSLAY_CODE_GOING_AWAY, "the server is stopping");
    return !socket->is_over;
}

static void glance(const WebSocket *socket, short events)
{
    poll(&(struct pollfd){socket->client->socket, events, 0}, 1, GLANCE_MILLISECONDS);
}

/* 0 if nothing has come. */
static size_t read_some(WebSocket *socket, uint8_t *bytes, size_t most)
{
    size_t early = smaller(most, socket->early.size);
    if (early > 0) {
        memcpy(bytes, socket->early.bytes, early);
        socket->early = (WebSocketMessage){socket->early.bytes + early, socket->early.size - early};
        return early;
    }

    ssize_t count = recv(socket->client->socket, bytes, most, MSG_DONTWAIT);
    if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR))
        socket->is_over = socket->is_broken = true;
    if (count > 0)
        socket->last_heard = clock_seconds();
    return count > 0 ? (size_t)count : 0;
}

static ssize_t feed_wslay(uint8_t *bytes, size_t most, int flags, void *context)
{
    WebSocket *socket = context;
    (void)flags;
    if (!socket->asks_for_mask)
        return (ssize_t)read_some(socket, bytes, most);

    socket->asks_for_mask = false;
    memset(bytes, 0, MASK_BYTES);
    return MASK_BYTES;
}

/* Waiting here holds up only this client. */
static ssize_t send_for_wslay(const uint8_t *bytes, size_t size, int flags, void *context)
{
    WebSocket *socket = context;
    int options = MSG_DONTWAIT | MSG_NOSIGNAL | (flags & WSLAY_MSG_MORE ? MSG_MORE : 0);
    double deadline = clock_seconds() + MAX_SILENT_SECONDS;
    for (size_t done = 0; done < size;) {
        ssize_t sent = send(socket->client->socket, bytes + done, size - done, options);
        done += sent > 0 ? (size_t)sent : 0;
        if (sent > 0)
            continue;
        if ((errno != EAGAIN && errno != EINTR) || !is_open(socket) || clock_seconds() > deadline)
            return -1;
        glance(socket, POLLOUT);
    }
    return (ssize_t)size;
}

static bool begin_frames(WebSocket *socket)
{
    static const struct wslay_frame_callbacks callbacks = {send_for_wslay, feed_wslay, NULL};
    wslay_frame_context_ptr fresh;
    if (wslay_frame_context_init(&fresh, &callbacks, socket) != 0) {
        socket->is_over = socket->is_broken = true;
        return fail(&socket->fault, SINEW_OUT_OF_MEMORY, "out of memory for a WebSocket");
    }

    wslay_frame_context_free(socket->frames);
    socket->frames = fresh;
    return true;
}

static void send_frame(WebSocket *socket, uint8_t opcode, const void *bytes, size_t size)
{
    struct wslay_frame_iocb frame = {
        .fin = 1, .opcode = opcode, .payload_length = size, .data = bytes, .data_length = size};
    if (socket->is_broken || wslay_frame_send(socket->frames, &frame) != (ssize_t)size)
        socket->is_over = socket->is_broken = true;
}

static void refuse_frame(WebSocket *socket)
{
    error_set(&socket->fault, SINEW_BAD_INPUT, "a frame breaks the WebSocket protocol");
    end_for_fault(socket, WSLAY_CODE_PROTOCOL_ERROR);
}

static bool begin_frame(WebSocket *socket, const struct wslay_frame_iocb *frame)
{
    bool is_control = wslay_is_ctrl_frame(frame->opcode);
    bool continues = frame->opcode == WSLAY_CONTINUATION_FRAME;
    if (!frame->mask || frame->rsv ||
        frame->opcode > (is_control ? WSLAY_PONG : WSLAY_BINARY_FRAME) ||
        (!is_control && continues != (socket->next_opcode != 0))) {
        refuse_frame(socket);
        return false;
    }
    if (!is_control && frame->payload_length > MAX_MESSAGE_BYTES - socket->next.size) {
        refuse_as_too_long(&socket->fault);
        end_for_fault(socket, WSLAY_CODE_MESSAGE_TOO_BIG);
        return false;
    }

    if (!is_control && !continues)
        socket->next_opcode = frame->opcode;
    socket->frame = *frame;
    socket->frame_left = frame->payload_length;
    socket->control.size = 0;
    return true;
}

static void end_frame(WebSocket *socket)
{
    uint8_t opcode = socket->frame.opcode;
    if (opcode == WSLAY_PING)
        send_frame(socket, WSLAY_PONG, socket->control.bytes, socket->control.size);
    else if (opcode == WSLAY_CONNECTION_CLOSE)
        end(socket, WSLAY_CODE_NORMAL_CLOSURE, "");
    else if (opcode != WSLAY_PONG)
        socket->is_next_whole = socket->frame.fin;
}

/* Memory is taken as bytes come, and not when a header claims them. */
static uint8_t *make_room(WebSocket *socket, Buffer *buffer, size_t size)
{
    uint8_t *bytes = grow(buffer->bytes, &buffer->capacity, buffer->size + size, 1, &socket->fault);
    if (!bytes) {
        end_for_fault(socket, WSLAY_CODE_INTERNAL_SERVER_ERROR);
        return NULL;
    }

    buffer->bytes = bytes;
    return bytes + buffer->size;
}

/* wslay reads 4 KiB at a time and unmasks byte by byte, which takes milliseconds for two pictures.
 * So the rest of a long frame goes round it, and a fresh context reads the next header. Zeros that
 * it unmasks show the mask, and that it asks for them shows that it holds no bytes of the frame. */
static void begin_direct_reading(WebSocket *socket)
{
    struct wslay_frame_iocb zeros;
    socket->asks_for_mask = true;
    ssize_t count = wslay_frame_recv(socket->frames, &zeros);
    if (count != MASK_BYTES || socket->asks_for_mask) {
        websocket_fail(socket, "this version of wslay does not read as the server expects");
        return;
    }

    for (size_t i = 0; i < MASK_BYTES; i++)
        socket->mask[(socket->next.size + i) % MASK_BYTES] = zeros.data[i];
    socket->reads_directly = begin_frames(socket);
}

static void unmask(uint8_t *bytes, size_t size, const uint8_t *mask, size_t position)
{
    uint8_t pattern[CACHE_LINE];
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = mask[(position + i) % MASK_BYTES];

    for (; size >= sizeof pattern; bytes += sizeof pattern, size -= sizeof pattern)
        for (size_t i = 0; i < sizeof pattern; i++)
            bytes[i] ^= pattern[i];
    for (size_t i = 0; i < size; i++)
        bytes[i] ^= pattern[i];
}

/* Each of these two returns whether it got anywhere. */

static bool read_directly(WebSocket *socket)
{
    size_t most = smaller(socket->frame_left, PIECE_BYTES);
    uint8_t *room = make_room(socket, &socket->next, most);
    size_t count = room ? read_some(socket, room, most) : 0;
    unmask(room, count, socket->mask, socket->next.size);
    socket->next.size += count;
    socket->frame_left -= count;

    socket->reads_directly = socket->frame_left > 0;
    if (socket->frame_left == 0)
        end_frame(socket);
    return count > 0;
}

static bool read_through_wslay(WebSocket *socket)
{
    struct wslay_frame_iocb piece;
    ssize_t count = wslay_frame_recv(socket->frames, &piece);
    if (count < 0 && count != WSLAY_ERR_WANT_READ)
        refuse_frame(socket);
    if (count < 0 || (socket->frame_left == 0 && !begin_frame(socket, &piece)))
        return false;

    Buffer *buffer = wslay_is_ctrl_frame(piece.opcode) ? &socket->control : &socket->next;
    uint8_t *room = make_room(socket, buffer, piece.data_length);
    if (!room)
        return false;

    memcpy(room, piece.data, piece.data_length);
    buffer->size += piece.data_length;
    socket->frame_left -= piece.data_length;
    if (socket->frame_left == 0)
        end_frame(socket);
    else if (socket->frame_left > MAX_CONTROL_BYTES)
        begin_direct_reading(socket);
    return true;
}

/* Reads what has come, up to the end of the next message. */
static bool attend(void *context)
{
    WebSocket *socket = context;
    bool has_read = true;
    while (has_read && !socket->is_next_whole && is_open(socket))
        has_read = socket->reads_directly ? read_directly(socket) : read_through_wslay(socket);
    return !socket->is_over;
}

static void swap_buffers(WebSocket *socket)
{
    Buffer held = socket->held;
    socket->held = socket->next;
    socket->next = held;
}

bool websocket_receive(WebSocket *socket, WebSocketMessage *message, Request *request)
{
    /* Fresh pages are slow, so one buffer serves a client that waits for each reply. */
    socket->held.size = 0;
    if (socket->held.capacity > MAX_KEPT_BYTES) {
        free(socket->held.bytes);
        socket->held = (Buffer){0};
    }
    if (socket->next_opcode == 0)
        swap_buffers(socket);

    socket->last_heard = clock_seconds();
    while (attend(socket) && !socket->is_next_whole) {
        if (socket->next_opcode != 0 && clock_seconds() > socket->last_heard + MAX_SILENT_SECONDS) {
            error_set(&socket->fault, SINEW_BAD_INPUT,
                      "nothing came for %d seconds in the middle of a message", MAX_SILENT_SECONDS);
            end_for_fault(socket, WSLAY_CODE_POLICY_VIOLATION);
        }
        glance(socket, POLLIN);
    }
    if (!is_open(socket))
        return false;

    *request = request_begin(socket->client, "message");
    if (socket->next_opcode != WSLAY_BINARY_FRAME)
        error_set(&request->error, SINEW_BAD_INPUT, "the message is text, and not binary msgpack");

    swap_buffers(socket);
    socket->next_opcode = 0;
    socket->is_next_whole = false;
    *message = (WebSocketMessage){socket->held.bytes, socket->held.size};
    return true;
}

void websocket_send(WebSocket *socket, const void *bytes, size_t size)
{
    send_frame(socket, WSLAY_BINARY_FRAME, bytes, size);
}

void websocket_send_text(WebSocket *socket, const char *utf8)
{
    send_frame(socket, WSLAY_TEXT_FRAME, utf8, strlen(utf8));
}

void websocket_fail(WebSocket *socket, const char *reason)
{
    end(socket, WSLAY_CODE_INTERNAL_SERVER_ERROR, reason);
}

/* Closing on unread bytes would reset the connection, and the client might never see the reason. */
static void say_goodbye(WebSocket *socket)
{
    if (is_open(socket))
        end(socket, WSLAY_CODE_NORMAL_CLOSURE, "");

    uint8_t bytes[16 << 10] = {(uint8_t)(socket->close_code >> 8), (uint8_t)socket->close_code};
    size_t length = smaller(strlen(socket->reason.message), MAX_CONTROL_BYTES - CODE_BYTES);
    memcpy(bytes + CODE_BYTES, socket->reason.message, length);
    send_frame(socket, WSLAY_CONNECTION_CLOSE, bytes, CODE_BYTES + length);
    shutdown(socket->client->socket, SHUT_WR);

    double deadline = clock_seconds() + GOODBYE_SECONDS;
    while (!socket->is_broken && !is_stopping(socket->client->server) && clock_seconds() < deadline)
        if (read_some(socket, bytes, sizeof bytes) == 0)
            glance(socket, POLLIN);
}

void websocket_run(Client *client, WebSocketMessage early)
{
    WebSocket socket = {client, .early = early};
    client->attend = attend;
    client->context = &socket;
    if (begin_frames(&socket))
        client->server->protocol->converse(&socket, client);
    client->attend = NULL;
    client->context = NULL;

    if (failed(&socket.fault)) {
        Request request = request_begin(client, "message");
        request.error = socket.fault;
        request_end(&request);
    }

    say_goodbye(&socket);
    wslay_frame_context_free(socket.frames);
    free(socket.held.bytes);
    free(socket.next.bytes);
    free(socket.control.bytes);
}
