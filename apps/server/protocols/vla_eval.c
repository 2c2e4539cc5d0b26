/* vla-eval: the client greets, marks its episodes, and gets one action for each observation. */
#include <string.h>
#include <time.h>

#include "base/sizes.h"
#include "base/strings.h"
#include "image/picture.h"
#include "server/cameras.h"
#include "server/frames.h"
#include "server/log.h"
#include "server/protocols/packed_observation.h"

enum {
    WIRE_VERSION = 1
};

typedef struct {
    Request request;
    const Packed *payload;
    uint64_t sequence;
    bool is_note;
    PackedWriter reply; /* empty if there is none */
} Exchange;

/* The payload's map comes next. */
static msgpack_packer *begin_reply(Exchange *exchange, const char *type, size_t pairs)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);

    msgpack_packer *packer = packed_begin(&exchange->reply);
    msgpack_pack_map(packer, 4);
    pack_text(packer, "type");
    pack_text(packer, type);
    pack_text(packer, "seq");
    msgpack_pack_uint64(packer, exchange->sequence);
    pack_text(packer, "timestamp");
    msgpack_pack_double(packer, (double)now.tv_sec + (double)now.tv_nsec * 1e-9);
    pack_text(packer, "payload");
    msgpack_pack_map(packer, pairs);
    return packer;
}

/* Benchmarks send one camera and no state unless they are asked. */
static void pack_observation_parameters(msgpack_packer *packer, const sinew_model_info *info)
{
    bool needs_wrist = false;
    for (size_t i = 1; i < info->camera_count; i++)
        needs_wrist |= !info->cameras[i]->is_optional;

    msgpack_pack_map(packer, (size_t)(info->state_size > 0) + needs_wrist);
    if (info->state_size > 0) {
        pack_text(packer, "send_state");
        msgpack_pack_true(packer);
    }
    if (needs_wrist) {
        pack_text(packer, "send_wrist_image");
        msgpack_pack_true(packer);
    }
}

/* The harness's own servers convert these policies' gripper, and its LIBERO client does not. */
static void warn_of_gripper(Server *server)
{
    static const char *const unconverted[] = {"openvla_oft", "vla_adapter", "bitvla", NULL};
    if (is_listed(unconverted, server->info->architecture))
        notice(server, "the gripper is sent as in training, usually 0 for shut and 1 for open; "
                       "vla-eval's LIBERO needs 1 for shut and -1 for open, so convert it there");
}

/* A checkpoint does not record its conventions, so no spec is declared for the harness to trust. */
static void greet(Exchange *exchange)
{
    Request *request = &exchange->request;
    const Packed *version = packed_find(exchange->payload, "protocol_version");
    if (version &&
        (version->type != MSGPACK_OBJECT_POSITIVE_INTEGER || version->via.u64 != WIRE_VERSION))
        error_set(&request->error, SINEW_UNSUPPORTED, "this server speaks only protocol_version %d",
                  WIRE_VERSION);
    if (failed(&request->error) || !await_ready(request->client, &request->error))
        return;

    warn_of_gripper(request->client->server);
    msgpack_packer *packer = begin_reply(exchange, "hello", 5);
    pack_text(packer, "model_server");
    pack_text(packer, "sinew");
    pack_text(packer, "harness_version");
    pack_text(packer, "sinew " SINEW_VERSION);
    pack_text(packer, "protocol_version");
    msgpack_pack_int(packer, WIRE_VERSION);
    pack_text(packer, "capabilities");
    msgpack_pack_map(packer, 0);
    pack_text(packer, "observation_params");
    pack_observation_parameters(packer, request->client->server->info);
}

static sinew_frame read_frame(Request *request, const char *key, const Packed *value)
{
    const Packed *format = packed_find(value, "format");
    if (!packed_find(value, "__image__") || packed_equals(format, "raw")) {
        NumpyArray array = numpy_of_map(request, key, value, "dtype");
        return numpy_frame(request, &array);
    }

    /* The decoder would make three channels of one or of four, which a raw array may not have. */
    const Packed *shape = packed_find(value, "shape");
    const Packed *channels =
        shape && shape->type == MSGPACK_OBJECT_ARRAY && shape->via.array.size == 3
            ? &shape->via.array.ptr[2]
            : NULL;
    PackedBytes file = packed_bytes(packed_find(value, "data"));
    if (!file.bytes || !(packed_equals(format, "png") || packed_equals(format, "jpeg")))
        error_set(&request->error, SINEW_BAD_INPUT,
                  "%.200s must have data, and the format png, jpeg or raw", key);
    if (!channels || channels->type != MSGPACK_OBJECT_POSITIVE_INTEGER ||
        channels->via.u64 != COLOURS)
        error_set(&request->error, SINEW_BAD_INPUT, "%.200s must have the shape [height, width, 3]",
                  key);
    return frame_of_file(request, key, file.bytes, file.size, false);
}

static void act(Exchange *exchange)
{
    /* The last is RoboTwin's. */
    static const char *const state_keys[] = {"states", "state", "joint_state", NULL};
    Request *request = &exchange->request;
    const Packed *map = exchange->payload;
    if (!await_ready(request->client, &request->error))
        return;

    const sinew_model_info *info = request->client->server->info;
    Prediction prediction = {0};
    sinew_observation *observation = &prediction.observation;
    add_images(request, &prediction, map, read_frame);
    if (info->state_size > 0) {
        Vector state = find_vector(request, map, "state", state_keys);
        observation->state = state.values;
        observation->state_size = state.count;
    }
    observation->task =
        packed_text(request, "task_description", packed_find(map, "task_description"));
    read_extra_keys(request, &prediction, map);
    if (!next_action(request, &prediction))
        return;

    msgpack_packer *packer = begin_reply(exchange, "action", 1);
    pack_text(packer, "actions");
    pack_float_array(packer, pack_text, prediction.actions, &info->action_size, 1);
}

/* The end counts too, so that nothing held back can reach an episode that has no start. */
static void forget_episode(Exchange *exchange)
{
    client_begin_episode(exchange->request.client);
}

/* It is never answered, as the client would take that for the answer to its next observation. */
static void take_note(Exchange *exchange)
{
    PackedBytes text = packed_bytes(packed_find(exchange->payload, "error"));
    error_set(&exchange->request.error, SINEW_BAD_INPUT, "the client reports an error: %.*s",
              (int)text.size, text.bytes ? (const char *)text.bytes : "");
    exchange->is_note = true;
}

static void dispatch(Exchange *exchange, const Packed *message)
{
    static const struct {
        const char *type;
        void (*handle)(Exchange *exchange);
    } handlers[] = {{"observation", act},
                    {"hello", greet},
                    {"episode_start", forget_episode},
                    {"episode_end", forget_episode},
                    {"error", take_note}};

    Request *request = &exchange->request;
    const Packed *sequence = packed_find(message, "seq");
    exchange->payload = packed_find(message, "payload");
    if (sequence && sequence->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        exchange->sequence = sequence->via.u64;
    else
        sequence = NULL;

    const char *type = packed_text(request, "type", packed_find(message, "type"));
    if (!type || !sequence || !exchange->payload || exchange->payload->type != MSGPACK_OBJECT_MAP) {
        error_set(&request->error, SINEW_BAD_INPUT,
                  "a message needs a type, a number as seq and a map as payload; its keys are: %s",
                  packed_keys(message).text);
        return;
    }

    Listing known = {0};
    for (size_t i = 0; i < COUNT_OF(handlers); i++) {
        if (strcmp(type, handlers[i].type) == 0) {
            request->action = handlers[i].type;
            handlers[i].handle(exchange);
            return;
        }
        listing_add(&known, "%s", handlers[i].type);
    }
    error_set(&request->error, SINEW_BAD_INPUT, "the type \"%.100s\" is not one of: %s", type,
              known.text);
}

static void converse(WebSocket *socket, Client *client)
{
    (void)client;
    WebSocketMessage message;
    Request request;
    while (websocket_receive(socket, &message, &request)) {
        Exchange exchange = {.request = request};
        const Error *error = &exchange.request.error;
        msgpack_unpacked map = packed_read(message.bytes, message.size, &exchange.request.error);
        dispatch(&exchange, &map.data);
        msgpack_unpacked_destroy(&map);
        request_end(&exchange.request);
        if (error->status == SINEW_CANCELLED)
            return;

        if (failed(error) && !exchange.is_note) {
            msgpack_packer *packer = begin_reply(&exchange, "error", 1);
            pack_text(packer, "error");
            pack_text(packer, error->message);
        }
        if (exchange.reply.packer.data)
            send_packed(socket, &exchange.reply);
    }
}

const Protocol VLA_EVAL_PROTOCOL = {"vla-eval", "ws", 8000, .converse = converse};
