/* The protocol of NVIDIA's Isaac-GR00T: msgpack over ZeroMQ. A request names an endpoint. */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "server/access.h"
#include "server/log.h"
#include "server/prediction.h"
#include "server/protocol.h"
#include "server/protocols/groot_modalities.h"
#include "server/protocols/groot_observation.h"

typedef struct {
    Region region;
    Layout layout;
} Groot;

static Layout layout_of(const Request *request)
{
    const Groot *groot = request->client->server->protocol_state;
    return groot->layout;
}

static bool refuse_options(Request *request, const Packed *data)
{
    const Packed *options = packed_find(data, "options");
    if (options && options->type != MSGPACK_OBJECT_MAP)
        return fail(&request->error, SINEW_BAD_INPUT, "the options are not a map");

    for (size_t i = 0; i < packed_pair_count(options); i++)
        if (options->via.map.ptr[i].val.type != MSGPACK_OBJECT_NIL)
            return fail(&request->error, SINEW_UNSUPPORTED,
                        "sinew takes no options here, and the client sent: %s",
                        packed_keys(options).text);
    return true;
}

/* The earlier moments only fill the history, so they take no seeds of their own. */
static const float *predict_item(Request *request, const sinew_observation *moments, size_t count)
{
    Client *client = request->client;
    uint64_t predictions = client->predictions;
    for (size_t i = 0; i + 1 < count; i++) {
        next_action(request, &(Prediction){.observation = moments[i]});
        client->predictions = predictions;
    }

    Prediction prediction = {.observation = moments[count - 1]};
    return predict_actions(request, &prediction) ? prediction.actions : NULL;
}

static const float *predict_batch(Request *request, const GrootObservation *given)
{
    Server *server = request->client->server;
    size_t count = server->info->chunk_size * server->info->action_size;
    if (given->moments < server->info->observation_steps)
        notice(server,
               "the policy was trained on %zu successive ticks, and a client sends one, so its "
               "earlier requests stand for the others",
               server->info->observation_steps);

    float *chunks = request_allocate(request, given->batch * count, sizeof *chunks);
    for (size_t item = 0; chunks && item < given->batch; item++) {
        const float *chunk =
            predict_item(request, given->observations + item * given->moments, given->moments);
        if (!chunk)
            return NULL;
        memcpy(chunks + item * count, chunk, count * sizeof *chunk);
    }
    return chunks;
}

static void pack_actions(Request *request, const GrootObservation *given, const float *chunks,
                         msgpack_packer *packer)
{
    const sinew_model_info *info = request->client->server->info;
    msgpack_pack_map(packer, given->actions.count);
    for (size_t i = 0; i < given->actions.count; i++) {
        sinew_group group = given->actions.items[i];
        const char *key = region_format(&request->region, &request->error, "%s%s",
                                        given->is_nested ? "" : "action.", group.name);
        Shape shape = given->has_batch_axis ? SHAPE(given->batch, info->chunk_size, group.size)
                                            : SHAPE(info->chunk_size, group.size);
        pack_text(packer, key ? key : "");
        pack_groot_array(packer, given->encoding, shape, chunks, info->action_size);
        chunks += group.size;
    }
}

/* N1.5's data is the observation, and its reply the actions. Later versions wrap both. */
static void get_action(Request *request, const Packed *data, msgpack_packer *packer)
{
    const Packed *inner = packed_find(data, "observation");
    GrootObservation given;
    if (!refuse_options(request, data) ||
        !read_groot_observation(request, inner ? inner : data, layout_of(request), &given))
        return;

    const float *chunks = predict_batch(request, &given);
    if (!chunks)
        return;

    if (inner)
        msgpack_pack_array(packer, 2);
    pack_actions(request, &given, chunks, packer);
    if (inner)
        msgpack_pack_map(packer, 0);
}

static void ping(Request *request, const Packed *data, msgpack_packer *packer)
{
    (void)request;
    (void)data;
    msgpack_pack_map(packer, 2);
    pack_text(packer, "status");
    pack_text(packer, "ok");
    pack_text(packer, "message");
    pack_text(packer, "Server is running");
}

static void reset(Request *request, const Packed *data, msgpack_packer *packer)
{
    if (refuse_options(request, data))
        client_begin_episode(request->client);
    msgpack_pack_map(packer, 0);
}

static void get_modality_config(Request *request, const Packed *data, msgpack_packer *packer)
{
    (void)data;
    pack_modalities(request, layout_of(request), packer);
}

/* A second signal would end the program at once, so only the first to ask sends one. The reply is a
 * map, as N1.5's client fails on the nil that NVIDIA's server gives. */
static void kill_server(Request *request, const Packed *data, msgpack_packer *packer)
{
    Server *server = request->client->server;
    (void)data;
    if (!server->settings.allows_kill)
        error_set(&request->error, SINEW_BAD_INPUT,
                  "a client may not stop this server, as it was not started with --allow-kill");
    else if (atomic_exchange(&server->phase, PHASE_STOPPING) != PHASE_STOPPING)
        kill(getpid(), SIGTERM);
    msgpack_pack_map(packer, 0);
}

typedef struct {
    const char *name;
    void (*answer)(Request *request, const Packed *data, msgpack_packer *packer);
} Endpoint;

/* The first is the default. */
static const Endpoint ENDPOINTS[] = {{"get_action", get_action},
                                     {"ping", ping},
                                     {"reset", reset},
                                     {"get_modality_config", get_modality_config},
                                     {"kill", kill_server}};

static const Endpoint *find_endpoint(Request *request, const Packed *message)
{
    const char *name = packed_text(request, "the endpoint", packed_find(message, "endpoint"));
    Listing known = {0};
    for (const Endpoint *endpoint = ENDPOINTS; endpoint < ENDPOINTS + COUNT_OF(ENDPOINTS);
         endpoint++) {
        if (!name || strcmp(name, endpoint->name) == 0)
            return failed(&request->error) ? NULL : endpoint;
        listing_add(&known, "%s", endpoint->name);
    }

    error_set(&request->error, SINEW_BAD_INPUT, "unknown endpoint \"%.200s\"; there are: %s", name,
              known.text);
    return NULL;
}

static void dispatch(Request *request, const Packed *message, msgpack_packer *packer)
{
    Client *client = request->client;
    PackedBytes token = packed_bytes(packed_find(message, "api_token"));
    if (failed(&request->error) || !check_key(&client->server->settings, (const char *)token.bytes,
                                              token.size, &request->error))
        return;

    const Endpoint *endpoint = find_endpoint(request, message);
    if (!endpoint)
        return;

    request->action = endpoint->name;
    if (await_ready(client, &request->error))
        endpoint->answer(request, packed_find(message, "data"), packer);
}

static ZeromqReply answer(Request *request, const uint8_t *bytes, size_t size)
{
    PackedWriter writer;
    msgpack_packer *packer = packed_begin(&writer);
    msgpack_unpacked message = packed_read(bytes, size, &request->error);
    dispatch(request, &message.data, packer);
    msgpack_unpacked_destroy(&message);

    if (failed(&writer.error))
        error_set(&request->error, writer.error.status, "%s", writer.error.message);
    if (failed(&request->error)) {
        free(writer.bytes);
        msgpack_pack_map(packed_begin(&writer), 1);
        pack_text(packer, "error");
        pack_text(packer, request->error.message);
    }
    if (!failed(&writer.error))
        return (ZeromqReply){writer.bytes, writer.size};

    free(writer.bytes);
    return (ZeromqReply){0};
}

static bool check(const ServerSettings *settings, Error *error)
{
    Region region = {0};
    layout_of_flags(settings, &region, error);
    region_free(&region);
    return !failed(error);
}

static bool prepare(Server *server, Error *error)
{
    Groot *groot = server->protocol_state = allocate(1, sizeof *groot, error);
    if (groot)
        groot->layout = choose_layout(server, &groot->region, error);
    return !failed(error);
}

static void release(void *state)
{
    Groot *groot = state;
    region_free(&groot->region);
    free(groot);
}

const Protocol GROOT_PROTOCOL = {.name = "groot",
                                 .scheme = "tcp",
                                 .usual_port = 5555,
                                 .answer = answer,
                                 .check = check,
                                 .prepare = prepare,
                                 .release = release,
                                 .ready_before_url = "Server is ready and listening on ",
                                 .ready_after_url = ""};
