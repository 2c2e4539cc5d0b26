/* A call as the transport knows it. */
#ifndef SINEW_SERVER_WIRE_GRPC_STREAM_H
#define SINEW_SERVER_WIRE_GRPC_STREAM_H

#include "server/wire/grpc_calls.h"

enum {
    PATH,
    AUTHORITY,
    HOST,
    ORIGIN,
    AUTHORIZATION,
    CONTENT_TYPE,
    HEADER_COUNT
};

typedef enum {
    STAGE_ARRIVING,
    STAGE_WHOLE,
    STAGE_TAKEN,
    STAGE_ANSWERED
} Stage;

typedef struct Stream {
    GrpcCall call; /* first, so that each stands for the other */
    struct Stream *next;
    GrpcCalls *calls;
    int32_t id;
    Stage stage;
    nghttp2_rcbuf *headers[HEADER_COUNT];
    size_t capacity, sent; /* of the body, which at last holds the reply */

    /* Once there is a refusal, the rest of the body is dropped. */
    Error refusal;
    GrpcStatus status;
} Stream;

void drop_body(Stream *stream);

/* Of the message that follows a prefix. */
size_t claimed_size(const uint8_t *prefix);

#endif
