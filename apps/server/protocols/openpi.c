/* openpi: the server greets, and then answers each map of observations with a chunk. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/strings.h"
#include "server/cameras.h"
#include "server/log.h"
#include "server/protocols/packed_observation.h"
#include "text/text.h"

#define JOINT_KEY "observation/joint_position"
#define GRIPPER_KEY "observation/gripper_position"

enum {
    PICTURE_RANK = 3
};

static void pack_size(msgpack_packer *packer, const char *key, size_t size)
{
    pack_text(packer, key);
    msgpack_pack_uint64(packer, size);
}

static void greet(WebSocket *socket, const sinew_model_info *info)
{
    PackedWriter writer;
    msgpack_packer *packer = packed_begin(&writer);
    msgpack_pack_map(packer, 6);
    pack_text(packer, "architecture");
    pack_text(packer, info->architecture);
    pack_text(packer, "cameras");
    msgpack_pack_array(packer, info->camera_count);
    for (size_t i = 0; i < info->camera_count; i++)
        pack_text(packer, robot_name(info->cameras[i]));

    pack_size(packer, "state_size", info->state_size);
    pack_size(packer, "chunk_size", info->chunk_size);
    pack_size(packer, "action_size", info->action_size);
    pack_size(packer, "action_steps", info->action_steps);
    send_packed(socket, &writer);
}

static sinew_frame read_frame(Request *request, const char *key, const Packed *value)
{
    NumpyArray array = numpy_of_map(request, key, value, "dtype");
    NumpyArray levels = numpy_levels(request, &array);
    return numpy_frame(request, &levels);
}

/* LIBERO and DROID put pictures among the other keys, where only their shape tells them apart. */
static bool is_picture(const msgpack_object_kv *pair)
{
    const Packed *shape = packed_find(&pair->val, "shape");
    return shape && shape->type == MSGPACK_OBJECT_ARRAY && shape->via.array.size >= PICTURE_RANK &&
           !packed_equals(&pair->key, "noise");
}

static Vector read_droid_state(Request *request, const Packed *map)
{
    Vector joints = read_vector(request, JOINT_KEY, packed_find(map, JOINT_KEY));
    Vector gripper = find_vector(request, map, "gripper", (const char *[]){GRIPPER_KEY, NULL});
    float *values = request_allocate(request, joints.count + gripper.count, sizeof *values);
    if (!values || !joints.values || !gripper.values)
        return (Vector){0};

    memcpy(values, joints.values, joints.count * sizeof *values);
    memcpy(values + joints.count, gripper.values, gripper.count * sizeof *values);
    return (Vector){values, joints.count + gripper.count};
}

static Vector read_state(Request *request, const Packed *map)
{
    static const char *const keys[] = {"state", "observation/state", "observation.state", JOINT_KEY,
                                       NULL};
    Listing given = {0};
    size_t count = 0;
    for (const char *const *key = keys; *key; key++)
        if (packed_find(map, *key)) {
            listing_add(&given, "%s", *key);
            count++;
        }
    if (count > 1)
        error_set(&request->error, SINEW_BAD_INPUT, "send only one of these as the state: %s",
                  given.text);

    return packed_find(map, JOINT_KEY) ? read_droid_state(request, map)
                                       : find_vector(request, map, "state", keys);
}

static const char *read_prompt(Request *request, const Packed *value)
{
    const char *dtype = packed_text(request, "the prompt's dtype", packed_find(value, "dtype"));
    if (!dtype || !starts_with(dtype, "<U"))
        return packed_text(request, "prompt", value);

    NumpyArray array = {"prompt", .data = packed_bytes(packed_find(value, "data"))};
    return numpy_text(request, &array, dtype, 0, 1);
}

static void read_observation(Request *request, Prediction *prediction, const Packed *map)
{
    add_images(request, prediction, map, read_frame);
    for (size_t i = 0; i < packed_pair_count(map); i++)
        if (is_picture(&map->via.map.ptr[i]))
            add_frame(request, prediction, &map->via.map.ptr[i], read_frame);

    sinew_observation *observation = &prediction->observation;
    if (request->client->server->info->state_size > 0) {
        Vector state = read_state(request, map);
        observation->state = state.values;
        observation->state_size = state.count;
    }

    observation->task = read_prompt(request, packed_find(map, "prompt"));
    read_extra_keys(request, prediction, map);
}

static void pack_milliseconds(msgpack_packer *packer, const char *key, double seconds)
{
    pack_text(packer, key);
    msgpack_pack_double(packer, seconds * 1e3);
}

/* The client's broker slices every array in a reply by step, so there must be no other. */
static void pack_reply(msgpack_packer *packer, const Request *request, const Prediction *prediction,
                       double previous_seconds)
{
    size_t shape[] = {prediction->rows, request->client->server->info->action_size};
    msgpack_pack_map(packer, 3);
    pack_text(packer, "actions");
    pack_float_array(packer, pack_text_as_bytes, prediction->actions, shape, 2);

    pack_text(packer, "policy_timing");
    msgpack_pack_map(packer, 1);
    pack_milliseconds(packer, "infer_ms", request->run_seconds);

    pack_text(packer, "server_timing");
    msgpack_pack_map(packer, previous_seconds > 0 ? 2 : 1);
    pack_milliseconds(packer, "infer_ms", clock_seconds() - request->start);
    if (previous_seconds > 0)
        pack_milliseconds(packer, "prev_total_ms", previous_seconds);
}

static bool answer(WebSocket *socket, Request *request, WebSocketMessage message,
                   double previous_seconds)
{
    request->action = "infer";
    Prediction prediction = {0};
    msgpack_unpacked map = packed_read(message.bytes, message.size, &request->error);
    read_observation(request, &prediction, &map.data);
    msgpack_unpacked_destroy(&map);

    PackedWriter writer;
    bool succeeded = predict_actions(request, &prediction);
    if (succeeded)
        pack_reply(packed_begin(&writer), request, &prediction, previous_seconds);
    request_end(request);

    if (succeeded) {
        send_packed(socket, &writer);
    } else if (request->error.status != SINEW_CANCELLED) {
        make_utf8(request->error.message);
        websocket_send_text(socket, request->error.message);
        websocket_fail(socket, "the request failed, and the last message says why");
    }
    return succeeded;
}

static void converse(WebSocket *socket, Client *client)
{
    Error left = {0};
    if (!await_ready(client, &left))
        return;
    greet(socket, client->server->info);

    Request request;
    WebSocketMessage message;
    double previous_seconds = 0;
    for (double start = clock_seconds(); websocket_receive(socket, &message, &request);) {
        if (!answer(socket, &request, message, previous_seconds))
            return;

        /* As in openpi, it includes the wait for the request. */
        previous_seconds = clock_seconds() - start;
        start += previous_seconds;
    }
}

static bool prepare(Server *server, Error *error)
{
    (void)error;
    if (server->info->observation_steps > 1)
        notice(server,
               "this policy sees its last %zu observations, and each request counts as one: ask "
               "at every control tick, and connect again for each episode",
               server->info->observation_steps);
    return true;
}

const Protocol OPENPI_PROTOCOL = {"openpi", "ws", 8000, .converse = converse, .prepare = prepare};
