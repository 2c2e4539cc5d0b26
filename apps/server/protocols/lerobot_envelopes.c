#include "server/protocols/lerobot_envelopes.h"

#include <inttypes.h>
#include <string.h>

enum {
    TRANSFER_BEGIN = 1,
    TRANSFER_END = 3
};

/* Field 1 of bytes, or else field 2 behind a number. */
static ProtobufBytes read_fields(ProtobufBytes message, uint64_t data_field, uint64_t *number,
                                 Error *error)
{
    ProtobufBytes data = {message.bytes, 0};
    ProtobufCursor cursor = {.rest = message};
    for (*number = 0; protobuf_next(&cursor);) {
        if (cursor.number == data_field)
            data = cursor.content;
        else if (cursor.number == 1)
            *number = cursor.value;
    }

    if (cursor.is_damaged)
        error_set(error, SINEW_BAD_INPUT, "the message is not valid protobuf");
    return data;
}

ProtobufBytes unwrap_instructions(const GrpcCall *call, Error *error)
{
    uint64_t unused;
    ProtobufBytes message = {0};
    grpc_next_message(&(ProtobufBytes){call->body, call->size}, &message, error);
    return read_fields(message, 1, &unused, error);
}

/* A large pickle comes in pieces, which are moved together where they lie. */
static ProtobufBytes join_pieces(uint8_t *body, size_t size, Error *error)
{
    ProtobufBytes rest = {body, size};
    ProtobufBytes whole = {0};
    uint64_t state = 0;
    for (ProtobufBytes message;
         state != TRANSFER_END && grpc_next_message(&rest, &message, error);) {
        ProtobufBytes piece = read_fields(message, 2, &state, error);
        if (state < TRANSFER_BEGIN || state > TRANSFER_END) {
            error_set(error, SINEW_BAD_INPUT, "the transfer state %" PRIu64 " is unknown", state);
        } else if (state == TRANSFER_BEGIN || !whole.bytes) {
            whole = piece;
        } else {
            memmove(body + (whole.bytes - body) + whole.size, piece.bytes, piece.size);
            whole.size += piece.size;
        }
    }

    if (state != TRANSFER_END || rest.size > 0)
        error_set(error, SINEW_BAD_INPUT, "a call must hold one observation, to its last piece");
    return whole;
}

ProtobufBytes unwrap_observation(GrpcCall *call, Region *region, Error *error)
{
    uint8_t *body = call->body;
    call->body = NULL;
    return region_adopt(region, body, error) ? join_pieces(body, call->size, error)
                                             : (ProtobufBytes){0};
}
