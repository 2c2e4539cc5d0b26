/* The framing of messages, and the replies to calls. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "server/log.h"
#include "server/wire/grpc_stream.h"

enum {
    MAX_NUMBER_BYTES = 10,
    FIRST_FIELD_OF_BYTES = 1 << 3 | 2
};

void drop_body(Stream *stream)
{
    free(stream->call.body);
    stream->call.body = NULL;
    stream->call.size = stream->capacity = 0;
}

size_t claimed_size(const uint8_t *prefix)
{
    return (size_t)prefix[1] << 24 | (size_t)prefix[2] << 16 | (size_t)prefix[3] << 8 | prefix[4];
}

bool grpc_next_message(ProtobufBytes *rest, ProtobufBytes *message, Error *error)
{
    if (rest->size == 0 || failed(error))
        return false;
    if (rest->size < GRPC_PREFIX_BYTES ||
        claimed_size(rest->bytes) > rest->size - GRPC_PREFIX_BYTES)
        return fail(error, SINEW_BAD_INPUT, "a gRPC message is cut short");
    if (rest->bytes[0] != 0)
        return fail(error, SINEW_UNSUPPORTED, "a gRPC message is compressed, which is not read");

    *message = (ProtobufBytes){rest->bytes + GRPC_PREFIX_BYTES, claimed_size(rest->bytes)};
    rest->bytes = message->bytes + message->size;
    rest->size -= GRPC_PREFIX_BYTES + message->size;
    return true;
}

static nghttp2_nv field(const char *name, const char *value)
{
    return (nghttp2_nv){(uint8_t *)name, (uint8_t *)value, strlen(name), strlen(value), 0};
}

static ssize_t read_reply(nghttp2_session *session, int32_t id, uint8_t *target, size_t room,
                          uint32_t *flags, nghttp2_data_source *source, void *context)
{
    (void)context;
    Stream *stream = source->ptr;
    size_t size = smaller(room, stream->call.size - stream->sent);
    memcpy(target, stream->call.body + stream->sent, size);
    stream->sent += size;
    if (stream->sent < stream->call.size)
        return (ssize_t)size;

    nghttp2_nv trailer = field("grpc-status", "0");
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    return nghttp2_submit_trailer(session, id, &trailer, 1) == 0
               ? (ssize_t)size
               : NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
}

/* A refusal has no body, and its status comes with the first headers. */
static void respond(Stream *stream, GrpcStatus status, const char *message)
{
    char number[4];
    char escaped[3 * sizeof stream->refusal.message] = "";
    snprintf(number, sizeof number, "%d", (int)status);
    for (char *end = escaped; *message; message++) {
        uint8_t byte = (uint8_t)*message;
        bool is_plain = byte != '%' && byte <= '~' && (byte > ' ' || (byte == ' ' && message[1]));
        end += sprintf(end, is_plain ? "%c" : "%%%02X", byte);
    }

    nghttp2_nv fields[] = {field(":status", "200"), field("content-type", "application/grpc"),
                           field("grpc-status", number), field("grpc-message", escaped)};
    nghttp2_data_provider body = {{.ptr = stream}, read_reply};
    nghttp2_session *session = stream->calls->session;
    stream->stage = STAGE_ANSWERED;
    if (!stream->call.is_cancelled &&
        nghttp2_submit_response(session, stream->id, fields, status ? COUNT_OF(fields) : 2,
                                status ? NULL : &body) != 0)
        nghttp2_session_terminate_session(session, NGHTTP2_INTERNAL_ERROR);
}

void grpc_reply(GrpcCall *call, const void *bytes, size_t size)
{
    Stream *stream = (Stream *)call;
    Error error = {0};
    drop_body(stream);
    uint8_t *end = call->body =
        allocate(GRPC_PREFIX_BYTES + 1 + MAX_NUMBER_BYTES + size, 1, &error);
    if (!end) {
        respond(stream, GRPC_RESOURCE_EXHAUSTED, error.message);
        return;
    }

    end += GRPC_PREFIX_BYTES;
    if (size > 0) {
        *end++ = FIRST_FIELD_OF_BYTES;
        for (size_t rest = size; rest > 0; rest >>= 7)
            *end++ = (uint8_t)((rest & 0x7F) | (rest > 0x7F ? 0x80 : 0));
        memcpy(end, bytes, size);
    }

    call->size = (size_t)(end - call->body) + size;
    for (size_t i = 1; i < GRPC_PREFIX_BYTES; i++)
        call->body[GRPC_PREFIX_BYTES - i] =
            (uint8_t)((call->size - GRPC_PREFIX_BYTES) >> 8 * (i - 1));
    respond(stream, GRPC_OK, "");
}

void grpc_conclude(GrpcCall *call, Request *request, const void *bytes, size_t size)
{
    /* Clients quietly repeat a call that is UNAVAILABLE, so only a stop gives that. */
    static const GrpcStatus statuses[] = {[OUTCOME_REFUSED] = GRPC_INVALID_ARGUMENT,
                                          [OUTCOME_BUSY] = GRPC_RESOURCE_EXHAUSTED,
                                          [OUTCOME_CANCELLED] = GRPC_CANCELLED,
                                          [OUTCOME_FAILED] = GRPC_INTERNAL};
    Stream *stream = (Stream *)call;
    GrpcStatus status = stream->status ? stream->status : statuses[outcome_of(&request->error)];
    if (status == GRPC_OK) {
        grpc_reply(call, bytes, size);
    } else {
        drop_body(stream);
        respond(stream, is_stopping(request->client->server) ? GRPC_UNAVAILABLE : status,
                request->error.message);
    }

    /* The reply has only been queued. */
    request_end(request);
}
