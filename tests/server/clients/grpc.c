#include "server/clients/grpc.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/sizes.h"

static int note_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
                       size_t name_size, const uint8_t *value, size_t size, uint8_t flags,
                       void *context)
{
    (void)name_size, (void)size, (void)flags, (void)context;
    Call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
    const char *text = (const char *)value;
    if (strcmp((const char *)name, "grpc-status") == 0)
        call->status = (int)strtol(text, NULL, 10);
    if (strcmp((const char *)name, "grpc-message") != 0)
        return 0;

    for (size_t i = 0; *text && i + 1 < sizeof call->message; i++) {
        bool is_escape = text[0] == '%' && text[1] && text[2];
        call->message[i] =
            (char)(is_escape ? strtol((char[]){text[1], text[2], 0}, NULL, 16) : text[0]);
        text += is_escape ? 3 : 1;
    }
    return 0;
}

static int note_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                     size_t size, void *context)
{
    (void)flags, (void)context;
    Call *call = nghttp2_session_get_stream_user_data(session, id);
    uint8_t *reply = realloc(call->reply, call->size + size);
    require(reply, "out of memory");
    memcpy(reply + call->size, bytes, size);
    call->reply = reply;
    call->size += size;
    return 0;
}

static int note_end(nghttp2_session *session, int32_t id, uint32_t cause, void *context)
{
    (void)cause, (void)context;
    ((Call *)nghttp2_session_get_stream_user_data(session, id))->has_ended = true;
    return 0;
}

static ssize_t frame_size(nghttp2_session *session, uint8_t type, int32_t id, int32_t window,
                          int32_t stream_window, uint32_t most, void *context)
{
    (void)session, (void)type, (void)id, (void)window, (void)stream_window, (void)context;
    return (ssize_t)smaller(most, 128 << 10);
}

Channel channel_open(int port)
{
    return channel_over(dial(port));
}

Channel channel_over(int socket)
{
    Channel channel = {socket, .authority = "127.0.0.1"};
    nghttp2_session_callbacks *callbacks;
    nghttp2_session_callbacks_new(&callbacks);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, note_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, note_data);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, note_end);
    nghttp2_session_callbacks_set_data_source_read_length_callback(callbacks, frame_size);
    nghttp2_session_client_new(&channel.session, callbacks, NULL);
    nghttp2_session_callbacks_del(callbacks);
    nghttp2_submit_settings(channel.session, 0, NULL, 0);
    return channel;
}

void channel_close(Channel *channel)
{
    nghttp2_session_del(channel->session);
    close(channel->socket);
}

static void flush(Channel *channel)
{
    const uint8_t *bytes;
    for (ssize_t size; (size = nghttp2_session_mem_send(channel->session, &bytes)) > 0;)
        send_all(channel->socket, bytes, (size_t)size);
}

static void exchange(Channel *channel)
{
    uint8_t bytes[1 << 16];
    ssize_t size = recv(channel->socket, bytes, sizeof bytes, 0);
    require(size > 0 && nghttp2_session_mem_recv(channel->session, bytes, (size_t)size) == size,
            "the connection was lost");
    flush(channel);
}

static ssize_t read_body(nghttp2_session *session, int32_t id, uint8_t *target, size_t room,
                         uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)session, (void)id, (void)context;
    Call *call = source->ptr;
    size_t size = smaller(room, call->unsent.size);
    if (size == 0 && call->never_ends)
        return NGHTTP2_ERR_DEFERRED;

    memcpy(target, call->unsent.bytes, size);
    call->unsent = (ProtobufBytes){call->unsent.bytes + size, call->unsent.size - size};
    *flags = call->unsent.size == 0 && !call->never_ends ? NGHTTP2_DATA_FLAG_EOF : 0;
    return (ssize_t)size;
}

void call_begin(Channel *channel, Call *call, const char *path, const void *body, size_t size)
{
    const char *const pairs[][2] = {{":method", "POST"},
                                    {":scheme", "http"},
                                    {":path", path},
                                    {":authority", channel->authority},
                                    {"content-type", "application/grpc"},
                                    {channel->metadata[0], channel->metadata[1]}};
    nghttp2_nv fields[COUNT_OF(pairs)];
    size_t count = COUNT_OF(pairs) - !channel->metadata[0];
    for (size_t i = 0; i < count; i++)
        fields[i] = (nghttp2_nv){(uint8_t *)pairs[i][0], (uint8_t *)pairs[i][1],
                                 strlen(pairs[i][0]), strlen(pairs[i][1]), 0};

    nghttp2_data_provider provider = {{.ptr = call}, read_body};
    call->unsent = (ProtobufBytes){body, size};
    call->status = -1;
    call->id = nghttp2_submit_request(channel->session, NULL, fields, count, &provider, call);
    flush(channel);
    while (call->unsent.size > 0 && !call->has_ended)
        exchange(channel);
}

void call_await(Channel *channel, Call *call)
{
    while (!call->has_ended)
        exchange(channel);
}

void call_cancel(Channel *channel, Call *call)
{
    nghttp2_submit_rst_stream(channel->session, 0, call->id, NGHTTP2_CANCEL);
    flush(channel);
}
