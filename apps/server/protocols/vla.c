/* vla.cpp's protocol: one protobuf message each way, over ZeroMQ. */
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/sizes.h"
#include "server/prediction.h"
#include "server/protocol.h"
#include "server/protocols/vla_split.h"
#include "text/text.h"

enum {
    /* What parsing may take beyond the message's own size, and what a piece is counted as more. */
    SPARE_BYTES = 4 << 20,
    PIECE_BYTES = 128,
    MILLISECONDS = 1000
};

/* protobuf-c takes tens of bytes for a field of two. */
typedef struct {
    Request *request;
    size_t left;
} Budget;

static void *spend(void *context, size_t size)
{
    Budget *budget = context;
    size_t cost = size_sum(size, PIECE_BYTES);
    if (cost > budget->left) {
        error_set(&budget->request->error, SINEW_BAD_INPUT,
                  "the request has far more fields or tokens than any policy takes");
        return NULL;
    }

    budget->left -= cost;
    return request_allocate(budget->request, size, 1);
}

static void leave_to_request(void *context, void *memory)
{
    (void)context;
    (void)memory;
}

static const Vla__PredictRequest *parse(Request *request, const uint8_t *bytes, size_t size)
{
    if (failed(&request->error))
        return NULL;

    Budget budget = {request, size + SPARE_BYTES};
    ProtobufCAllocator allocator = {spend, leave_to_request, &budget};
    const Vla__PredictRequest *message = vla__predict_request__unpack(&allocator, size, bytes);
    if (!message)
        error_set(&request->error, SINEW_BAD_INPUT,
                  "the request of %zu bytes does not parse as a PredictRequest", size);
    return message;
}

static bool check_fields(const Vla__PredictRequest *message, Error *error)
{
    if (message->n_precomputed_img_emb > 0 || message->precomputed_img_emb_n_views > 0)
        return fail(error, SINEW_UNSUPPORTED,
                    "precomputed_img_emb is not supported; send the images");
    if (message->n_prev_actions > 0 || message->inference_delay > 0)
        return fail(error, SINEW_UNSUPPORTED,
                    "%s is for real-time chunking, which is not supported",
                    message->n_prev_actions > 0 ? "prev_actions" : "inference_delay");
    return true;
}

/* A policy that pads its actions has noise of that width. */
static void write_chunk(Request *request, const Prediction *prediction, Vla__PredictResponse *reply)
{
    const sinew_model_info *info = request->client->server->info;
    size_t width = larger(info->action_size, info->noise_width);
    float *chunk = request_allocate(request, prediction->rows * width, sizeof *chunk);
    if (!chunk)
        return;

    for (size_t row = 0; row < prediction->rows; row++)
        memcpy(chunk + row * width, prediction->actions + row * info->action_size,
               info->action_size * sizeof *chunk);
    reply->action_chunk = chunk;
    reply->n_action_chunk = prediction->rows * width;
    reply->chunk_size = (uint32_t)prediction->rows;
    reply->action_dim = (uint32_t)width;
    reply->latency_ms_inference = (float)(request->run_seconds * MILLISECONDS);
    reply->latency_ms_total = (float)((clock_seconds() - request->start) * MILLISECONDS);
}

static ZeromqReply answer(Request *request, const uint8_t *bytes, size_t size)
{
    request->action = "predict";
    Vla__PredictResponse reply = VLA__PREDICT_RESPONSE__INIT;
    Prediction prediction = {0};
    const Vla__PredictRequest *message = parse(request, bytes, size);
    if (message && check_fields(message, &request->error) &&
        await_ready(request->client, &request->error) &&
        split_observation(request, message, &prediction.observation) &&
        predict_actions(request, &prediction))
        write_chunk(request, &prediction, &reply);

    reply.request_id = message ? message->request_id : 0;
    make_utf8(request->error.message);
    if (failed(&request->error))
        reply.error = request->error.message;

    uint8_t *packed = allocate(vla__predict_response__get_packed_size(&reply), 1, &request->error);
    return (ZeromqReply){packed, packed ? vla__predict_response__pack(&reply, packed) : 0};
}

static bool check(const ServerSettings *settings, Error *error)
{
    if (settings->api_key)
        error_set(error, SINEW_UNSUPPORTED,
                  "the vla protocol has no place for a key, so it cannot honour --api-key or "
                  "SINEW_API_KEY");
    if (settings->task)
        error_set(error, SINEW_UNSUPPORTED,
                  "the vla protocol cannot honour --task: its clients send the prompt's tokens");
    return !failed(error);
}

const Protocol VLA_PROTOCOL = {.name = "vla",
                               .scheme = "tcp",
                               .usual_port = 5555,
                               .answer = answer,
                               .check = check,
                               .prepare = choose_split,
                               .release = free,
                               .ready_before_url = "vla-server: bound to ",
                               .ready_after_url = ". ready."};
