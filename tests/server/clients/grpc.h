/* A client's side of gRPC. Any failure of the connection fails the test. */
#ifndef SINEW_TESTS_GRPC_H
#define SINEW_TESTS_GRPC_H

#include <nghttp2/nghttp2.h>

#include "server/clients/served.h"
#include "server/wire/grpc.h"

typedef struct {
    int socket;
    nghttp2_session *session;
    const char *authority;
    const char *metadata[2]; /* a name and its value for every call, or NULL */
} Channel;

/* It must stay in place until it has ended or its channel is closed. */
typedef struct {
    int32_t id;
    ProtobufBytes unsent;
    bool never_ends, has_ended;

    int status;
    char message[1024];
    uint8_t *reply; /* with its prefix. Release with free() */
    size_t size;
} Call;

Channel channel_open(int port);
Channel channel_over(int socket); /* takes over a connected one */
void channel_close(Channel *channel);

/* Returns when the whole body, which has its prefixes, is sent. The call is zeroed but for
 * `never_ends`. */
void call_begin(Channel *channel, Call *call, const char *path, const void *body, size_t size);
void call_await(Channel *channel, Call *call);
void call_cancel(Channel *channel, Call *call);

#endif
