/* Plays vla.cpp's client, but does each of its steps as the checkpoint does. Where the server can
 * also resize, frames go as they are. */
#include "server/clients/vla.h"

#include <stdio.h>
#include <string.h>
#include <zmq.h>

#include "support/caller.h"

enum {
    PATIENCE_MILLISECONDS = 60000,
    PADDED_STATE = 32,
    EVO1_TEXT = 1024,
    MAX_IMAGES = 8
};

struct VlaConnection {
    void *context, *socket;
    const sinew_model *model;
    const sinew_model_info *info;
    Caller *caller; /* NULL for a policy that reads no text */
    int32_t picture_token;

    Vla__PredictRequest message;
    Vla__Image images[MAX_IMAGES], *image_list[MAX_IMAGES];
    float state[PADDED_STATE], raw_state[PADDED_STATE];
    uint32_t mask[EVO1_TEXT];
    uint64_t requests;
    Vla__PredictResponse *reply;
};

static bool serves(const VlaConnection *c, const char *architecture)
{
    return strcmp(c->info->architecture, architecture) == 0;
}

static bool unnormalises(const VlaConnection *c)
{
    return serves(c, "groot") || serves(c, "turbovla") || serves(c, "vla_jepa");
}

static bool normalises(const VlaConnection *c)
{
    return unnormalises(c) || serves(c, "bitvla") || serves(c, "openvla_oft") ||
           serves(c, "vla_adapter");
}

VlaConnection *vla_prepare(const sinew_model *model, const char *folder)
{
    VlaConnection *c = calloc(1, sizeof *c);
    require(c, "out of memory");
    c->model = model;
    c->info = sinew_model_describe(model);
    c->caller = c->info->needs_task ? caller_open(model, folder) : NULL;
    if (serves(c, "evo1"))
        c->picture_token = caller_token(c->caller, "<IMG_CONTEXT>");
    return c;
}

static void *connect_client(const Served *served, const sinew_model *model, const char *folder)
{
    VlaConnection *c = vla_prepare(model, folder);
    c->context = zmq_ctx_new();
    c->socket = zmq_socket(c->context, ZMQ_REQ);
    zmq_setsockopt(c->socket, ZMQ_LINGER, &(int){0}, sizeof(int));
    zmq_setsockopt(c->socket, ZMQ_RCVTIMEO, &(int){PATIENCE_MILLISECONDS}, sizeof(int));
    require(zmq_connect(c->socket, path_format("tcp://127.0.0.1:%d", served->port).text) == 0,
            "cannot connect");
    return c;
}

static void add_image(VlaConnection *c, const sinew_frame *frame)
{
    bool has_floats = frame->format == SINEW_PIXELS_RGB_FLOATS;
    Vla__Image *image = c->image_list[c->message.n_images] = &c->images[c->message.n_images];
    vla__image__init(image);
    image->encoding = has_floats ? VLA__IMAGE__ENCODING__F32_RGB_01 : VLA__IMAGE__ENCODING__RGB_U8;
    image->width = (uint32_t)frame->width;
    image->height = (uint32_t)frame->height;
    image->data.data = (uint8_t *)frame->pixels;
    image->data.len = frame->width * frame->height * 3 * (has_floats ? sizeof(float) : 1);
    c->message.n_images++;
}

/* In the policy's order, and then those that it has no camera for. */
static void add_images(VlaConnection *c, const sinew_observation *o)
{
    for (size_t camera = 0; camera <= c->info->camera_count; camera++)
        for (size_t i = 0; i < o->frame_count; i++)
            if (sinew_find_camera(c->model, o->frames[i].camera) ==
                (camera < c->info->camera_count ? c->info->cameras[camera] : NULL))
                add_image(c, &o->frames[i]);
}

static void add_masked_views(VlaConnection *c, const sinew_observation *o)
{
    static const uint8_t black[3];
    require(o->token_count <= EVO1_TEXT, "the prompt is too long");
    memset(c->mask, 0, sizeof c->mask);

    size_t views = 0;
    for (size_t i = 0; i < o->token_count; i++) {
        bool is_mark = o->tokens[i] == c->picture_token;
        views += is_mark && (i == 0 || o->tokens[i - 1] != c->picture_token);
        c->mask[i] = !is_mark || views <= o->frame_count;
    }
    while (c->message.n_images < views)
        add_image(c, &(sinew_frame){.pixels = black, .width = 1, .height = 1});

    c->message.attention_mask = c->mask;
    c->message.n_attention_mask = EVO1_TEXT;
}

static void pad(float *padded, const sinew_observation *o)
{
    require(o->state_size <= PADDED_STATE, "the state is too long");
    for (size_t i = 0; i < PADDED_STATE; i++)
        padded[i] = i < o->state_size ? o->state[i] : 0;
}

static void fill_message(VlaConnection *c, const sinew_observation *o)
{
    Vla__PredictRequest *message = &c->message;
    vla__predict_request__init(message);
    message->request_id = ++c->requests;
    message->images = c->image_list;
    add_images(c, o);
    if (serves(c, "evo1"))
        add_masked_views(c, o);

    pad(c->state, o);
    message->state = c->state;
    message->n_state =
        c->caller && o->state_size == c->info->state_size ? PADDED_STATE : o->state_size;
    message->lang_tokens = (int32_t *)o->tokens;
    message->n_lang_tokens = o->token_count;
}

Vla__PredictRequest *vla_draft(VlaConnection *c, const sinew_observation *observation)
{
    sinew_observation o = *observation;
    pad(c->raw_state, &o);
    if (c->caller) {
        caller_forget(c->caller);
        caller_tokenize(c->caller, &o);
    }
    if (normalises(c)) {
        caller_normalise_state(c->caller, &o);
        if (!o.has_resized_frames)
            caller_resize(c->caller, &o);
    }

    fill_message(c, &o);
    if (serves(c, "pi05") && !c->info->has_relative_actions)
        memset(c->state, 0, sizeof c->state);
    return &c->message;
}

void vla_send_bytes(VlaConnection *c, const void *bytes, size_t size)
{
    require(zmq_send(c->socket, bytes, size, 0) >= 0, "cannot send");
}

void vla_send(VlaConnection *c, const Vla__PredictRequest *message)
{
    zmq_msg_t frame;
    require(zmq_msg_init_size(&frame, vla__predict_request__get_packed_size(message)) == 0,
            "out of memory");
    vla__predict_request__pack(message, zmq_msg_data(&frame));
    require(zmq_msg_send(&frame, c->socket, 0) >= 0, "cannot send");
}

static void send_observation(void *connection, const sinew_observation *observation)
{
    vla_send(connection, vla_draft(connection, observation));
}

static void send_malformed(void *connection)
{
    vla_send_bytes(connection, "\x0a\x7f", 2);
}

static void forget_reply(VlaConnection *c)
{
    if (c->reply)
        vla__predict_response__free_unpacked(c->reply, NULL);
}

static RobotReply receive(void *connection)
{
    VlaConnection *c = connection;
    zmq_msg_t frame;
    zmq_msg_init(&frame);
    require(zmq_msg_recv(&frame, c->socket, 0) >= 0, "there was no reply");
    forget_reply(c);
    c->reply = vla__predict_response__unpack(NULL, zmq_msg_size(&frame), zmq_msg_data(&frame));
    zmq_msg_close(&frame);

    const Vla__PredictResponse *reply = c->reply;
    require(reply && reply->n_action_chunk == (size_t)reply->chunk_size * reply->action_dim,
            "the reply is damaged");
    require(reply->request_id == c->requests || (reply->error[0] && reply->request_id == 0),
            "the reply is another request's");

    RobotReply result = {.rows = reply->chunk_size};
    snprintf(result.error, sizeof result.error, "%s", reply->error);
    size_t width = c->info->action_size;
    for (size_t row = 0; row < result.rows; row++)
        memcpy(result.chunk.values + row * width, reply->action_chunk + row * reply->action_dim,
               width * sizeof(float));
    if (result.rows > 0 && unnormalises(c))
        caller_unnormalise(c->caller, c->raw_state, result.chunk.values);
    if (result.rows > 0 && serves(c, "evo1"))
        caller_binarise_gripper(c->caller, result.chunk.values);
    return result;
}

const Vla__PredictResponse *vla_last_reply(const VlaConnection *connection)
{
    return connection->reply;
}

static void close_client(void *connection)
{
    VlaConnection *c = connection;
    if (c->context) {
        zmq_close(c->socket);
        zmq_ctx_term(c->context);
    }
    forget_reply(c);
    if (c->caller)
        caller_close(c->caller);
    free(c);
}

const RobotClient VLA_CLIENT = {.protocol = "vla",
                                .connect = connect_client,
                                .send = send_observation,
                                .receive = receive,
                                .send_malformed = send_malformed,
                                .close = close_client};
