#include <stdio.h>

#include "server/clients/socket_client.h"

msgpack_packer *vla_eval_begin(SocketClient *client, const char *type)
{
    msgpack_packer *packer = socket_begin(client);
    msgpack_pack_map(packer, 4);
    pack_text(packer, "type");
    pack_text(packer, type);
    pack_text(packer, "seq");
    msgpack_pack_uint64(packer, ++client->sequence);
    pack_text(packer, "timestamp");
    msgpack_pack_double(packer, 0);
    pack_text(packer, "payload");
    return packer;
}

void pack_sent_file(msgpack_packer *packer, SentFile file)
{
    msgpack_pack_map(packer, 5);
    pack_text(packer, "__image__");
    msgpack_pack_true(packer);
    pack_text(packer, "format");
    pack_text(packer, file.format);
    pack_text(packer, "dtype");
    pack_text(packer, "|u1");
    pack_text(packer, "data");
    msgpack_pack_bin_with_body(packer, file.bytes, file.size);
    pack_text(packer, "shape");
    msgpack_pack_array(packer, 3);
    for (size_t i = 0; i < COUNT_OF(file.shape); i++)
        msgpack_pack_uint64(packer, file.shape[i]);
}

static void *connect_robot(const Served *served, const sinew_model *model, const char *folder)
{
    (void)model;
    (void)folder;
    SocketClient *client = socket_open(served->port, "");
    assert_int_equal(client->status, 101);

    msgpack_packer *packer = vla_eval_begin(client, "hello");
    msgpack_pack_map(packer, 1);
    pack_text(packer, "protocol_version");
    msgpack_pack_int(packer, 1);
    socket_send(client);
    socket_read(client);
    assert_true(packed_equals(packed_find(&client->map.data, "type"), "hello"));
    return client;
}

static void send_observation(void *client, const sinew_observation *observation)
{
    pack_observation(vla_eval_begin(client, "observation"), pack_text, "task_description",
                     observation, 0);
    socket_send(client);
}

static RobotReply receive(void *connection)
{
    SocketClient *client = connection;
    assert_int_equal(socket_read(client), FRAME_BINARY);
    const Packed *message = &client->map.data;
    const Packed *payload = packed_find(message, "payload");
    const Packed *sequence = packed_find(message, "seq");
    require(sequence && packed_find(message, "timestamp"), "the reply lacks a required key");
    if (packed_equals(packed_find(message, "type"), "action")) {
        assert_int_equal(sequence->via.u64, client->sequence);
        return reply_of_actions(payload, 1);
    }

    RobotReply reply = {0};
    PackedBytes text = packed_bytes(packed_find(payload, "error"));
    require(packed_equals(packed_find(message, "type"), "error") && text.bytes, "a wrong reply");
    snprintf(reply.error, sizeof reply.error, "%.*s", (int)text.size, (const char *)text.bytes);
    return reply;
}

const RobotClient VLA_EVAL_CLIENT = {
    "vla-eval",   connect_robot,           send_observation, receive, socket_send_malformed,
    socket_close, .gives_one_action = true};
