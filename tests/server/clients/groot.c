#include "server/clients/groot.h"

#include <stdio.h>
#include <string.h>
#include <zmq.h>

#include "format/npy.h"
#include "server/wire/numpy.h"

enum {
    PATIENCE_MILLISECONDS = 60000
};

GrootPeer groot_dial(const Served *served, int type)
{
    GrootPeer peer = {.context = zmq_ctx_new()};
    peer.socket = zmq_socket(peer.context, type);
    zmq_setsockopt(peer.socket, ZMQ_LINGER, &(int){0}, sizeof(int));
    zmq_setsockopt(peer.socket, ZMQ_RCVTIMEO, &(int){PATIENCE_MILLISECONDS}, sizeof(int));
    Path address = path_format("tcp://127.0.0.1:%d", served->port);
    require(zmq_connect(peer.socket, address.text) == 0, "cannot connect to %s", address.text);
    return peer;
}

void groot_hang_up(GrootPeer peer)
{
    zmq_close(peer.socket);
    zmq_ctx_term(peer.context);
}

/* ---- Requests ---- */

static void free_sent_bytes(void *bytes, void *unused)
{
    (void)unused;
    free(bytes);
}

static void send_packed(const GrootPeer *peer, PackedBytes packed)
{
    zmq_msg_t message;
    zmq_msg_init_data(&message, (void *)packed.bytes, packed.size, free_sent_bytes, NULL);
    require(zmq_msg_send(&message, peer->socket, 0) >= 0, "cannot send");
}

static size_t observation_count(GrootForm form)
{
    return larger(form.batch, 1) * larger(form.moments, 1);
}

/* All but the data, which is `bytes` for each observation. */
static void begin_array(msgpack_packer *packer, GrootForm form, const char *dtype, Shape one,
                        size_t bytes)
{
    Shape shape = form.lacks_batch_axis ? SHAPE(larger(form.moments, 1))
                                        : SHAPE(larger(form.batch, 1), larger(form.moments, 1));
    for (size_t i = 0; i < one.rank; i++)
        shape.sides[shape.rank++] = one.sides[i];

    msgpack_pack_map(packer, form.as_npy ? 2 : 4);
    pack_text(packer, form.as_npy ? "__ndarray_class__" : "nd");
    msgpack_pack_true(packer);
    if (form.as_npy) {
        Path header = path_format("{'descr': '%s', 'fortran_order': False, 'shape': (%s), }\n",
                                  dtype, shape_listing(shape).text);
        size_t length = strlen(header.text);
        const uint8_t start[] = {0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, (uint8_t)length, 0};
        pack_text(packer, "as_npy");
        msgpack_pack_bin(packer, sizeof start + length + bytes * observation_count(form));
        msgpack_pack_bin_body(packer, start, sizeof start);
        msgpack_pack_bin_body(packer, header.text, length);
        return;
    }

    pack_text_as_bytes(packer, "type");
    pack_text(packer, dtype);
    pack_text_as_bytes(packer, "shape");
    msgpack_pack_array(packer, shape.rank);
    for (size_t i = 0; i < shape.rank; i++)
        msgpack_pack_uint64(packer, shape.sides[i]);
    pack_text_as_bytes(packer, "data");
    msgpack_pack_bin(packer, bytes * observation_count(form));
}

static void begin_modality(msgpack_packer *packer, GrootForm form, const char *name, size_t count)
{
    if (!form.is_flat) {
        pack_text(packer, name);
        msgpack_pack_map(packer, count);
    }
}

static void pack_key(msgpack_packer *packer, GrootForm form, const char *prefix, const char *name)
{
    pack_text(packer, path_format("%s%s", form.is_flat ? prefix : "", name).text);
}

static void pack_videos(msgpack_packer *packer, GrootForm form, const sinew_observation *all)
{
    begin_modality(packer, form, "video", all->frame_count);
    for (size_t camera = 0; camera < all->frame_count; camera++) {
        const sinew_frame *frame = &all->frames[camera];
        const char *dot = strrchr(frame->camera, '.');
        size_t bytes = frame->height * frame->width * 3;
        pack_key(packer, form, "video.", dot ? dot + 1 : frame->camera);
        begin_array(packer, form, "|u1", SHAPE(frame->height, frame->width, 3), bytes);
        for (size_t i = 0; i < observation_count(form); i++)
            msgpack_pack_bin_body(packer, all[i].frames[camera].pixels, bytes);
    }
}

/* The last group goes first, as the order of the keys must not matter. */
static void pack_states(msgpack_packer *packer, GrootForm form, const sinew_observation *all)
{
    size_t extra = all->environment_state_size;
    begin_modality(packer, form, "state", form.group_count + (extra > 0));
    size_t end = all->state_size;
    for (size_t group = form.group_count; group-- > 0;) {
        size_t size = group > 0 ? smaller(form.groups[group].size, end) : end;
        end -= size;
        pack_key(packer, form, "state.", form.groups[group].name);
        begin_array(packer, form, "<f4", SHAPE(size), size * sizeof(float));
        for (size_t i = 0; i < observation_count(form); i++)
            msgpack_pack_bin_body(packer, all[i].state + end, size * sizeof(float));
    }
    if (extra == 0)
        return;

    pack_key(packer, form, "state.", "environment_state");
    begin_array(packer, form, "<f4", SHAPE(extra), extra * sizeof(float));
    for (size_t i = 0; i < observation_count(form); i++)
        msgpack_pack_bin_body(packer, all[i].environment_state, extra * sizeof(float));
}

static void pack_tasks(msgpack_packer *packer, GrootForm form, const sinew_observation *all)
{
    begin_modality(packer, form, "language", all->task != NULL);
    if (!all->task)
        return;

    pack_text(packer, "annotation.human.task_description");
    msgpack_pack_array(packer, larger(form.batch, 1));
    for (size_t i = 0; i < observation_count(form); i += larger(form.moments, 1)) {
        if (!form.is_flat)
            msgpack_pack_array(packer, 1);
        pack_text(packer, all[i].task);
    }
}

PackedBytes groot_request(GrootForm form, const sinew_observation *observations)
{
    const sinew_observation *first = observations;
    sinew_group whole = {"state", first->state_size};
    if (form.group_count == 0) {
        form.groups = &whole;
        form.group_count = whole.size > 0;
    }

    PackedWriter writer;
    msgpack_packer *packer = packed_begin(&writer);
    msgpack_pack_map(packer, 2);
    pack_text(packer, "endpoint");
    pack_text(packer, "get_action");
    pack_text(packer, "data");
    if (!form.is_unwrapped) {
        msgpack_pack_map(packer, 2);
        pack_text(packer, "options");
        msgpack_pack_nil(packer);
        pack_text(packer, "observation");
    }

    size_t flat_keys = first->frame_count + form.group_count + (first->environment_state_size > 0) +
                       (first->task != NULL);
    msgpack_pack_map(packer, form.is_flat ? flat_keys : 3);
    pack_videos(packer, form, observations);
    pack_states(packer, form, observations);
    pack_tasks(packer, form, observations);
    return (PackedBytes){writer.bytes, writer.size};
}

void groot_send(const GrootPeer *peer, const sinew_observation *observations)
{
    send_packed(peer, groot_request(peer->form, observations));
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void pack_json(msgpack_packer *packer, json_object *value, bool is_data)
{
    if (json_object_is_type(value, json_type_object)) {
        msgpack_pack_map(packer, (size_t)json_object_object_length(value));
        for (struct lh_entry *field = json_object_get_object(value)->head; field;
             field = field->next) {
            pack_text(packer, field->k);
            pack_json(packer, lh_entry_v(field), strcmp(field->k, "data") == 0);
        }
    } else if (json_object_is_type(value, json_type_array)) {
        msgpack_pack_array(packer, json_object_array_length(value));
        for (size_t i = 0; i < json_object_array_length(value); i++)
            pack_json(packer, json_object_array_get_idx(value, i), false);
    } else if (json_object_is_type(value, json_type_string)) {
        /* Each character is one byte, so that a test can spell any bytes. */
        const uint8_t *text = (const uint8_t *)json_object_get_string(value);
        const uint8_t *end = text + json_object_get_string_len(value);
        uint8_t bytes[256];
        size_t size = 0;
        for (; text < end && size < sizeof bytes; text++)
            if (*text != 0xc2)
                bytes[size++] = *text;
        msgpack_pack_str_with_body(packer, bytes, size);
    } else if (is_data) {
        msgpack_pack_bin(packer, (size_t)json_object_get_int(value));
        for (int i = 0; i < json_object_get_int(value); i++)
            msgpack_pack_bin_body(packer, "", 1);
    } else {
        msgpack_pack_int(packer, json_object_get_int(value));
    }
}

PackedBytes packed_of_json(const char *json)
{
    PackedWriter writer;
    json_object *value = json_tokener_parse(json);
    require(value, "this is not JSON: %s", json);
    pack_json(packed_begin(&writer), value, false);
    json_object_put(value);
    return (PackedBytes){writer.bytes, writer.size};
}

void groot_send_json(const GrootPeer *peer, const char *json)
{
    send_packed(peer, packed_of_json(json));
}

/* ---- Replies ---- */

static NumpyArray open_array(const Packed *value)
{
    Request request = {0};
    PackedBytes file = packed_bytes(packed_find(value, "as_npy"));
    NpyLayout layout;
    NumpyArray array = {.name = "an action"};
    if (!file.bytes) {
        array = numpy_of_map(&request, array.name, value, "type");
    } else if (npy_parse(&layout, file.bytes, file.size, array.name, &request.error)) {
        array.rank = layout.shape.rank;
        memcpy(array.shape, layout.shape.sides, sizeof layout.shape.sides);
        array.data = (PackedBytes){file.bytes + layout.data_offset, file.size - layout.data_offset};
        numpy_check(&request, &array, layout.dtype);
    }
    require(!failed(&request.error) && array.kind == 'f' && array.item_size == sizeof(float),
            "not floats: %s", request.error.message);
    return array;
}

static void join_actions(const Packed *actions, GrootReply *reply)
{
    size_t width = 0;
    for (size_t i = 0; i < packed_pair_count(actions); i++) {
        NumpyArray array = open_array(&actions->via.map.ptr[i].val);
        width += array.shape[array.rank - 1];
    }

    size_t column = 0;
    for (size_t i = 0; i < packed_pair_count(actions); i++) {
        const msgpack_object_kv *pair = &actions->via.map.ptr[i];
        NumpyArray array = open_array(&pair->val);
        size_t size = array.shape[array.rank - 1];
        listing_add(&reply->arrays, "%.*s %s [%s]", (int)pair->key.via.str.size,
                    pair->key.via.str.ptr, packed_find(&pair->val, "nd") ? "nd" : "npy",
                    numpy_shape(&array).text);

        reply->robot.rows = smaller(array.count / size, CHUNK_CAPACITY / width);
        for (size_t row = 0; row < reply->robot.rows; row++)
            memcpy(reply->robot.chunk.values + row * width + column,
                   array.data.bytes + row * size * sizeof(float), size * sizeof(float));
        column += size;
    }
}

GrootReply groot_read_reply(const void *bytes, size_t size)
{
    GrootReply reply = {0};
    msgpack_unpacked unpacked = {0};
    require(msgpack_unpack_next(&unpacked, bytes, size, NULL) == MSGPACK_UNPACK_SUCCESS,
            "the reply is not msgpack");

    const Packed *whole = &unpacked.data;
    reply.is_wrapped = whole->type == MSGPACK_OBJECT_ARRAY && whole->via.array.size == 2;
    const Packed *map = reply.is_wrapped ? whole->via.array.ptr : whole;
    const Packed *first = packed_pair_count(map) > 0 ? &map->via.map.ptr->val : NULL;
    PackedBytes error = packed_bytes(packed_find(map, "error"));
    if (error.bytes)
        memcpy(reply.robot.error, error.bytes, smaller(error.size, sizeof reply.robot.error - 1));
    if (packed_find(first, "nd") || packed_find(first, "__ndarray_class__"))
        join_actions(map, &reply);
    else
        msgpack_object_print_buffer(reply.text, sizeof reply.text - 1, *whole);

    msgpack_unpacked_destroy(&unpacked);
    return reply;
}

GrootReply groot_receive(const GrootPeer *peer)
{
    zmq_msg_t message;
    zmq_msg_init(&message);
    require(zmq_msg_recv(&message, peer->socket, 0) >= 0, "there was no reply");
    GrootReply reply = groot_read_reply(zmq_msg_data(&message), zmq_msg_size(&message));
    zmq_msg_close(&message);
    return reply;
}

void expect_groot_reply(const GrootPeer *peer, const char *json, const char *mention)
{
    groot_send_json(peer, json);
    GrootReply reply = groot_receive(peer);
    require(strstr(reply.text, mention) || strstr(reply.arrays.text, mention),
            "the reply to %s lacks '%s': %s%s", json, mention, reply.text, reply.arrays.text);
}

/* ---- As a robot ---- */

static void *connect_robot(const Served *served, const sinew_model *model, const char *folder)
{
    const sinew_model_info *info = sinew_model_describe(model);
    GrootPeer *peer = malloc(sizeof *peer);
    (void)folder;
    require(peer, "out of memory");
    *peer = groot_dial(served, ZMQ_REQ);
    peer->form = (GrootForm){.groups = info->state_groups, .group_count = info->state_group_count};
    return peer;
}

static void send_observation(void *peer, const sinew_observation *observation)
{
    groot_send(peer, observation);
}

static RobotReply receive_actions(void *peer)
{
    return groot_receive(peer).robot;
}

static void send_malformed(void *connection)
{
    GrootPeer *peer = connection;
    zmq_send(peer->socket, "\x82\xa8", 2, 0);
}

static void close_robot(void *peer)
{
    groot_hang_up(*(GrootPeer *)peer);
    free(peer);
}

const RobotClient GROOT_CLIENT = {.protocol = "groot",
                                  .connect = connect_robot,
                                  .send = send_observation,
                                  .receive = receive_actions,
                                  .send_malformed = send_malformed,
                                  .close = close_robot,
                                  .converts_gripper = true};
