#include "server/clients/socket_client.h"

#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "support/temporary.h"

/* The example in RFC 6455, section 1.3. */
#define KEY "dGhlIHNhbXBsZSBub25jZQ=="
#define ACCEPTANCE "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="

enum {
    TWO_BYTE_SIZE = 126,
    EIGHT_BYTE_SIZE = 127,
    MASKED = 0x80
};

static const uint8_t MASK[] = {0x37, 0xfa, 0x21, 0x3d};

static void read_all(const SocketClient *client, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = recv(client->socket, (char *)bytes + done, size - done, 0);
        require(count > 0, "the server did not send what was expected");
        done += (size_t)count;
    }
}

Path socket_handshake(const char *headers)
{
    return path_format("GET / HTTP/1.1\r\nHost: 127.0.0.1\r\nUpgrade: websocket\r\n"
                       "Connection: Upgrade\r\nSec-WebSocket-Key: " KEY "\r\n"
                       "Sec-WebSocket-Version: 13\r\n%s\r\n",
                       headers);
}

SocketClient *socket_open(int port, const char *headers)
{
    return socket_upgrade(dial(port), headers);
}

SocketClient *socket_upgrade(int socket, const char *headers)
{
    SocketClient *client = calloc(1, sizeof *client);
    require(client, "out of memory");
    client->socket = socket;
    packed_begin(&client->writer);

    Path request = socket_handshake(headers);
    send_all(client->socket, request.text, strlen(request.text));

    char reply[1024] = "";
    for (size_t i = 0; i < sizeof reply - 1 && !strstr(reply, "\r\n\r\n"); i++)
        read_all(client, reply + i, 1);
    client->status = (int)strtol(reply + strlen("HTTP/1.1 "), NULL, 10);
    require(client->status != 101 || strstr(reply, ACCEPTANCE), "a wrong handshake: %s", reply);
    return client;
}

void socket_close(void *connection)
{
    SocketClient *client = connection;
    close(client->socket);
    msgpack_unpacked_destroy(&client->map);
    free(client->writer.bytes);
    free(client->bytes);
    free(client);
}

void socket_send_header(SocketClient *client, int first_byte, uint64_t size)
{
    size_t size_bytes = size < TWO_BYTE_SIZE ? 0 : 2;
    uint8_t header[14] = {(uint8_t)first_byte, (uint8_t)(MASKED | smaller(size, TWO_BYTE_SIZE))};
    if (size > UINT16_MAX) {
        size_bytes = sizeof size;
        header[1] = MASKED | EIGHT_BYTE_SIZE;
    }

    for (size_t i = 0; i < size_bytes; i++)
        header[1 + size_bytes - i] = (uint8_t)(size >> 8 * i);
    memcpy(header + 2 + size_bytes, MASK, sizeof MASK);
    send_all(client->socket, header, 2 + size_bytes + sizeof MASK);
}

/* In blocks, as a benchmark's times include this. */
void socket_send_part(SocketClient *client, uint8_t *bytes, size_t size, size_t offset)
{
    uint8_t block[256];
    for (size_t i = 0; i < sizeof block; i++)
        block[i] = MASK[(offset + i) % sizeof MASK];

    size_t whole = size - size % sizeof block;
    for (uint8_t *start = bytes; start < bytes + whole; start += sizeof block)
        for (size_t i = 0; i < sizeof block; i++)
            start[i] ^= block[i];
    for (size_t i = whole; i < size; i++)
        bytes[i] ^= block[i - whole];
    send_all(client->socket, bytes, size);
}

void socket_send_frame(SocketClient *client, int first_byte, const void *bytes, size_t size)
{
    uint8_t *copy = malloc(size + 1);
    require(copy, "out of memory");
    memcpy(copy, bytes, size);
    socket_send_header(client, first_byte, size);
    socket_send_part(client, copy, size, 0);
    free(copy);
}

void socket_send_malformed(void *client)
{
    socket_send_frame(client, FRAME_FINAL | FRAME_BINARY, "\x81\xc1\xc1", 3);
}

msgpack_packer *socket_begin(SocketClient *client)
{
    client->writer.size = 0;
    return &client->writer.packer;
}

void socket_send(SocketClient *client)
{
    socket_send_header(client, FRAME_FINAL | FRAME_BINARY, client->writer.size);
    socket_send_part(client, client->writer.bytes, client->writer.size, 0);
}

int socket_read(SocketClient *client)
{
    uint8_t header[10];
    read_all(client, header, 2);
    require((header[0] & 0xf0) == FRAME_FINAL && !(header[1] & MASKED), "a wrong frame");
    client->opcode = header[0] & 0xf;
    client->size = header[1];
    if (client->size >= TWO_BYTE_SIZE) {
        size_t size_bytes = client->size == TWO_BYTE_SIZE ? 2 : 8;
        read_all(client, header + 2, size_bytes);
        client->size = 0;
        for (size_t i = 0; i < size_bytes; i++)
            client->size = client->size << 8 | header[2 + i];
    }

    msgpack_unpacked_destroy(&client->map);
    free(client->bytes);
    client->bytes = calloc(client->size + 1, 1);
    require(client->bytes, "out of memory");
    read_all(client, client->bytes, client->size);

    Error error = {0};
    if (client->opcode == FRAME_BINARY)
        client->map = packed_read(client->bytes, client->size, &error);
    require(!failed(&error), "%s", error.message);
    return client->opcode;
}

void expect_closed(SocketClient *client, int code, const char *mention)
{
    assert_int_equal(socket_read(client), FRAME_CLOSE);
    assert_true(client->size >= 2);
    assert_int_equal((uint8_t)client->bytes[0] << 8 | (uint8_t)client->bytes[1], code);
    require(strstr(client->bytes + 2, mention), "'%s' lacks '%s'", client->bytes + 2, mention);
}

void pack_sent_array(msgpack_packer *packer, KeyPacker *pack_key, SentArray array)
{
    size_t rank = 0;
    size_t size = strtoul(array.dtype + 2, NULL, 10);
    for (; rank < COUNT_OF(array.shape) && array.shape[rank] > 0; rank++)
        size *= array.shape[rank];

    msgpack_pack_map(packer, 4);
    pack_key(packer, "__ndarray__");
    msgpack_pack_true(packer);
    pack_key(packer, "data");
    msgpack_pack_bin_with_body(packer, array.data, size);
    pack_key(packer, "dtype");
    pack_text(packer, array.dtype);
    pack_key(packer, "shape");
    msgpack_pack_array(packer, rank);
    for (size_t i = 0; i < rank; i++)
        msgpack_pack_uint64(packer, array.shape[i]);
}

void pack_observation(msgpack_packer *packer, KeyPacker *pack_key, const char *task_key,
                      const sinew_observation *o, size_t more)
{
    msgpack_pack_map(packer, 1 + more + (o->state_size > 0) + (o->environment_state_size > 0) +
                                 (o->task != NULL));
    pack_text(packer, "images");
    msgpack_pack_map(packer, o->frame_count);
    for (size_t i = 0; i < o->frame_count; i++) {
        const sinew_frame *frame = &o->frames[i];
        pack_text(packer, frame->camera);
        pack_sent_array(packer, pack_key,
                        (SentArray){"|u1", frame->pixels, {frame->height, frame->width, 3}});
    }

    if (o->state_size > 0) {
        pack_text(packer, "state");
        pack_sent_array(packer, pack_key, (SentArray){"<f4", o->state, {o->state_size}});
    }
    if (o->environment_state_size > 0) {
        pack_text(packer, "environment_state");
        pack_sent_array(packer, pack_key,
                        (SentArray){"<f4", o->environment_state, {o->environment_state_size}});
    }
    if (o->task) {
        pack_text(packer, task_key);
        pack_text(packer, o->task);
    }
}

RobotReply reply_of_actions(const Packed *map, size_t rank)
{
    RobotReply reply = {0};
    const Packed *actions = packed_find(map, "actions");
    const Packed *shape = packed_find(actions, "shape");
    PackedBytes data = packed_bytes(packed_find(actions, "data"));
    require(shape && shape->via.array.size == rank && data.bytes && data.size <= sizeof reply.chunk,
            "the reply has no actions of rank %zu", rank);
    assert_true(packed_equals(packed_find(actions, "dtype"), "<f4"));

    reply.rows = rank == 1 ? 1 : shape->via.array.ptr[0].via.u64;
    assert_int_equal(data.size,
                     reply.rows * shape->via.array.ptr[rank - 1].via.u64 * sizeof(float));
    memcpy(reply.chunk.values, data.bytes, data.size);
    return reply;
}

ServedFixture serve_fixture(const char *name, const char *protocol, Command options)
{
    Fixture *fixture = fixture_open(name);
    fixture->observation.noise = NULL;
    fixture->observation.noise_size = 0;
    return (ServedFixture){fixture, load_model(fixture, (sinew_load_options){0}),
                           serve(fixture->folder.text, protocol, options)};
}

void stop_serving_fixture(ServedFixture served)
{
    stop_serving(served.served);
    sinew_model_free(served.model);
    fixture_close(served.fixture);
}

void expect_prediction(const ServedFixture *served, const sinew_observation *observation,
                       RobotReply reply)
{
    Chunk expected = predict_in_new_session(served->model, (sinew_session_options){0}, observation);
    require(reply.rows > 0, "refused: %s", reply.error);
    assert_true(starts_chunk(&reply, &expected, sinew_model_describe(served->model)->action_size));
}

void expect_error_with(RobotReply reply, Command mentions)
{
    assert_int_equal(reply.rows, 0);
    for (const char **mention = mentions.words; *mention; mention++)
        require(strstr(reply.error, *mention), "'%s' lacks '%s'", reply.error, *mention);
}
