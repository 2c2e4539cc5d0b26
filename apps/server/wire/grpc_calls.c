/* nghttp2's callbacks only note what has come. The service hears of it afterwards, in order. */
#include "server/wire/grpc_calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "base/strings.h"
#include "server/access.h"
#include "server/limits.h"
#include "server/wire/grpc_stream.h"

enum {
    /* So that a client never waits for leave to send the rest of its frames. */
    WINDOW_BYTES = 16 << 20,
    FRAME_BYTES = 1 << 20
};

static const char *header(const Stream *stream, size_t which)
{
    nghttp2_rcbuf *value = stream->headers[which];
    return value ? (const char *)nghttp2_rcbuf_get_buf(value).base : NULL;
}

static Stream *find_stream(const GrpcCalls *calls, int32_t id)
{
    return nghttp2_session_get_stream_user_data(calls->session, id);
}

static int begin_stream(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    GrpcCalls *calls = context;
    if (frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;

    Error ignored = {0};
    Stream *stream = allocate(1, sizeof *stream, &ignored);
    if (!stream)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;

    Stream **last = &calls->streams;
    while (*last)
        last = &(*last)->next;
    *last = stream;
    *stream = (Stream){.call.start = clock_seconds(), .calls = calls, .id = frame->hd.stream_id};
    return nghttp2_session_set_stream_user_data(session, stream->id, stream);
}

static int keep_header(nghttp2_session *session, const nghttp2_frame *frame, nghttp2_rcbuf *name,
                       nghttp2_rcbuf *value, uint8_t flags, void *context)
{
    static const char *const names[] = {":path",  ":authority",    "host",
                                        "origin", "authorization", "content-type"};
    (void)session, (void)flags;
    Stream *stream = find_stream(context, frame->hd.stream_id);
    for (size_t i = 0; stream && i < HEADER_COUNT; i++) {
        if (!stream->headers[i] && !strcmp((char *)nghttp2_rcbuf_get_buf(name).base, names[i])) {
            nghttp2_rcbuf_incref(value);
            stream->headers[i] = value;
        }
    }
    return 0;
}

static bool find_method(Stream *stream)
{
    const GrpcService *service = stream->calls->service;
    const char *path = header(stream, PATH) ? header(stream, PATH) : "";
    const char *type = header(stream, CONTENT_TYPE);
    Listing known = {0};
    for (size_t i = 0; service->methods[i]; i++) {
        char own[200];
        snprintf(own, sizeof own, "/%s/%s", service->name, service->methods[i]);
        listing_add(&known, "%s", service->methods[i]);
        stream->call.method = i;
        if (strcmp(path, own) == 0 && type && starts_with(type, "application/grpc"))
            return true;
    }
    return fail(&stream->refusal, SINEW_UNSUPPORTED,
                "%.200s is not a gRPC call of this server, whose %s has: %s", path, service->name,
                known.text);
}

/* Before the body, so that a stranger's is never kept. */
static GrpcStatus admit(Stream *stream)
{
    Client *client = stream->calls->client;
    const ServerSettings *settings = &client->server->settings;
    const char *host = header(stream, header(stream, AUTHORITY) ? AUTHORITY : HOST);
    Error *error = &stream->refusal;
    if (!check_host(settings, host, error) ||
        !check_origin(settings, header(stream, ORIGIN), host, error))
        return GRPC_PERMISSION_DENIED;
    if (!check_authorization(settings, header(stream, AUTHORIZATION), error))
        return GRPC_UNAUTHENTICATED;
    if (!find_method(stream))
        return GRPC_UNIMPLEMENTED;
    return client->is_counted || client_count(client, error) ? GRPC_OK : GRPC_RESOURCE_EXHAUSTED;
}

static int note_frame(nghttp2_session *session, const nghttp2_frame *frame, void *context)
{
    (void)session;
    bool is_headers = frame->hd.type == NGHTTP2_HEADERS;
    Stream *stream = find_stream(context, frame->hd.stream_id);
    if (!stream || stream->stage != STAGE_ARRIVING)
        return 0;

    if (is_headers && frame->headers.cat == NGHTTP2_HCAT_REQUEST)
        stream->status = admit(stream);
    if ((is_headers || frame->hd.type == NGHTTP2_DATA) && frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        stream->stage = STAGE_WHOLE;
    return 0;
}

/* The first prefix tells how much room to make, which saves moving a large body as it grows. */
static bool make_room(Stream *stream, const uint8_t *bytes, size_t size)
{
    size_t held = 0;
    for (const Stream *other = stream->calls->streams; other; other = other->next)
        held += other->stage == STAGE_ANSWERED ? 0 : other->call.size;
    if (held + size > MAX_MESSAGE_BYTES)
        return refuse_as_too_long(&stream->refusal);

    GrpcCall *call = &stream->call;
    if (call->size + size <= stream->capacity)
        return true;

    size_t hint = !call->body && size >= GRPC_PREFIX_BYTES
                      ? smaller(GRPC_PREFIX_BYTES + claimed_size(bytes), WINDOW_BYTES / 4)
                      : 2 * stream->capacity;
    stream->capacity = larger(call->size + size, hint);
    uint8_t *body = realloc(call->body, stream->capacity);
    call->body = body ? body : call->body;
    return body || fail(&stream->refusal, SINEW_OUT_OF_MEMORY, "there is no memory for a message");
}

static int add_to_body(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *bytes,
                       size_t size, void *context)
{
    (void)session, (void)flags;
    Stream *stream = find_stream(context, id);
    if (!stream || stream->status != GRPC_OK || size == 0)
        return 0;

    if (make_room(stream, bytes, size)) {
        memcpy(stream->call.body + stream->call.size, bytes, size);
        stream->call.size += size;
    } else {
        stream->status = GRPC_RESOURCE_EXHAUSTED;
        drop_body(stream);
    }
    return 0;
}

static int note_end(nghttp2_session *session, int32_t id, uint32_t cause, void *context)
{
    (void)session, (void)cause;
    Stream *stream = find_stream(context, id);
    if (stream)
        stream->call.is_cancelled = true;
    return 0;
}

bool grpc_calls_open(GrpcCalls *calls, Error *error)
{
    static const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_OPEN_REQUESTS},
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, FRAME_BYTES}};

    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *option = NULL;
    int problem = nghttp2_session_callbacks_new(&callbacks) || nghttp2_option_new(&option);
    if (!problem) {
        nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, begin_stream);
        nghttp2_session_callbacks_set_on_header_callback2(callbacks, keep_header);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, note_frame);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, add_to_body);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, note_end);
        nghttp2_option_set_no_closed_streams(option, true);
        problem = nghttp2_session_server_new2(&calls->session, callbacks, calls, option) ||
                  nghttp2_submit_settings(calls->session, 0, settings, COUNT_OF(settings)) ||
                  nghttp2_session_set_local_window_size(calls->session, 0, 0, WINDOW_BYTES);
    }

    nghttp2_option_del(option);
    nghttp2_session_callbacks_del(callbacks);
    return !problem || fail(error, SINEW_OUT_OF_MEMORY, "there is no memory for a connection");
}

static void hand_over(Stream *stream)
{
    GrpcCalls *calls = stream->calls;
    Error *error = &stream->refusal;
    if (is_stopping(calls->client->server))
        refuse_as_stopping(error);
    if (stream->call.is_cancelled)
        refuse_as_gone(error);
    if (!failed(error) && !calls->state)
        calls->state = calls->service->open(calls->client, error);

    stream->stage = STAGE_TAKEN;
    if (!failed(error)) {
        calls->service->take(calls->state, &stream->call);
        return;
    }

    const char *path = header(stream, PATH) ? header(stream, PATH) : "";
    Request request =
        request_begin(calls->client, strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
    request.start = stream->call.start;
    request.error = *error;
    grpc_conclude(&stream->call, &request, NULL, 0);
}

static void free_ended_streams(GrpcCalls *calls)
{
    for (Stream **place = &calls->streams; *place;) {
        Stream *stream = *place;
        if (stream->stage != STAGE_ANSWERED || !stream->call.is_cancelled) {
            place = &stream->next;
            continue;
        }

        *place = stream->next;
        for (size_t i = 0; i < HEADER_COUNT; i++)
            if (stream->headers[i])
                nghttp2_rcbuf_decref(stream->headers[i]);
        free(stream->call.body);
        free(stream);
    }
}

void grpc_calls_attend(GrpcCalls *calls)
{
    /* A call that comes early waits, as the client would not try again. */
    bool is_loading = atomic_load(&calls->client->server->phase) == PHASE_LOADING;
    for (Stream *stream = calls->streams; stream; stream = stream->next) {
        bool is_due = stream->stage == STAGE_WHOLE && (!is_loading || failed(&stream->refusal));
        if (is_due || (stream->stage < STAGE_TAKEN && stream->call.is_cancelled))
            hand_over(stream);
    }

    if (calls->state)
        calls->service->attend(calls->state);
    free_ended_streams(calls);
}

bool grpc_calls_are_arriving(const GrpcCalls *calls)
{
    const Stream *stream = calls->streams;
    while (stream && stream->stage != STAGE_ARRIVING)
        stream = stream->next;
    return stream;
}

void grpc_calls_close(GrpcCalls *calls)
{
    for (Stream *stream = calls->streams; stream; stream = stream->next)
        stream->call.is_cancelled = true;
    grpc_calls_attend(calls);
    if (calls->state)
        calls->service->close(calls->state);
    nghttp2_session_del(calls->session);
}
