/* A WebSocket client that speaks msgpack, for openpi and vla-eval. Any failure fails the test. */
#ifndef SINEW_TESTS_SOCKET_CLIENT_H
#define SINEW_TESTS_SOCKET_CLIENT_H

#include "server/clients/robot.h"
#include "server/wire/packed.h"

/* A frame's first byte is its opcode, plus FRAME_FINAL unless more of its message follows. */
enum {
    FRAME_CONTINUATION = 0,
    FRAME_TEXT = 1,
    FRAME_BINARY = 2,
    FRAME_CLOSE = 8,
    FRAME_PING = 9,
    FRAME_PONG = 10,
    FRAME_FINAL = 0x80
};

typedef struct {
    int socket;
    int status; /* of the handshake */
    PackedWriter writer;
    uint64_t sequence;

    /* The last frame read. Its bytes are terminated, and `map` is a binary one's. */
    int opcode;
    char *bytes;
    size_t size;
    msgpack_unpacked map;
} SocketClient;

/* `headers` are whole lines, each with its ending. Check `status` for 101. */
SocketClient *socket_open(int port, const char *headers);
SocketClient *socket_upgrade(int socket, const char *headers); /* takes over a connected one */
Path socket_handshake(const char *headers);
void socket_close(void *connection);

/* Empties the writer, and then sends what it holds as one message. */
msgpack_packer *socket_begin(SocketClient *client);
void socket_send(SocketClient *client);

/* These two mask the bytes in place. A frame's payload may be sent in parts, each from `offset`. */
void socket_send_header(SocketClient *client, int first_byte, uint64_t size);
void socket_send_part(SocketClient *client, uint8_t *bytes, size_t size, size_t offset);

void socket_send_frame(SocketClient *client, int first_byte, const void *bytes, size_t size);
void socket_send_malformed(void *client);

/* Returns the opcode. */
int socket_read(SocketClient *client);
void expect_closed(SocketClient *client, int code, const char *mention);

typedef void KeyPacker(msgpack_packer *packer, const char *key);

typedef struct {
    const char *dtype;
    const void *data;
    size_t shape[5]; /* up to the first 0 */
} SentArray;

void pack_sent_array(msgpack_packer *packer, KeyPacker *pack_key, SentArray array);

/* vla-eval's encoded picture. */
typedef struct {
    const char *format;
    const void *bytes;
    size_t size, shape[3];
} SentFile;

void pack_sent_file(msgpack_packer *packer, SentFile file);

/* A map of the images, the states and the task, with room for `more` pairs. */
void pack_observation(msgpack_packer *packer, KeyPacker *pack_key, const char *task_key,
                      const sinew_observation *observation, size_t more);

/* From a map whose "actions" have this rank. */
RobotReply reply_of_actions(const Packed *map, size_t rank);

/* A fixture's policy, both served and loaded. */
typedef struct {
    Fixture *fixture;
    sinew_model *model;
    Served served;
} ServedFixture;

ServedFixture serve_fixture(const char *name, const char *protocol, Command options);
void stop_serving_fixture(ServedFixture served);

/* Requires that the reply starts the library's chunk for the observation. */
void expect_prediction(const ServedFixture *served, const sinew_observation *observation,
                       RobotReply reply);
void expect_error_with(RobotReply reply, Command mentions);

/* A vla-eval message up to its payload, which comes next. */
msgpack_packer *vla_eval_begin(SocketClient *client, const char *type);

#endif
