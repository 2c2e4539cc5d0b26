#include "server/protocols/vla_split.h"

#include <string.h>

#include "base/sizes.h"
#include "image/picture.h"
#include "server/cameras.h"
#include "server/frames.h"
#include "server/log.h"

typedef enum {
    STATE_RAW,
    STATE_NORMALISED,
    STATE_IN_PROMPT /* the field holds zeros */
} StateForm;

/* The client always tokenizes. The rest is the server's unless a row says otherwise. */
typedef struct {
    const char *architecture;
    StateForm state;
    bool resizes; /* in a way that must not be done twice */
    bool unnormalises;
    bool binarises_gripper; /* which, done twice, would swap open and shut */

    /* The token of a picture, if the client sends blank ones for absent cameras and masks them. */
    const char *masked_token;
    const char *padding_token; /* if the client pads its prompt */
} Split;

static const Split SPLITS[] = {
    {.architecture = "act"},
    {.architecture = "bitvla", .state = STATE_NORMALISED, .resizes = true},
    {.architecture = "diffusion"},
    {.architecture = "evo1", .binarises_gripper = true, .masked_token = "<IMG_CONTEXT>"},
    {.architecture = "groot", .state = STATE_NORMALISED, .resizes = true, .unnormalises = true},
    {.architecture = "octo", .padding_token = "<pad>"},
    {.architecture = "openvla_oft", .state = STATE_NORMALISED, .resizes = true},
    {.architecture = "pi0"},
    {.architecture = "pi05", .state = STATE_IN_PROMPT},
    {.architecture = "smolvla"},
    {.architecture = "turbovla", .state = STATE_NORMALISED, .resizes = true, .unnormalises = true},
    {.architecture = "vla_adapter", .state = STATE_NORMALISED, .resizes = true},
    {.architecture = "vla_jepa", .state = STATE_NORMALISED, .resizes = true, .unnormalises = true},
};

typedef struct {
    const Split *split;
    int32_t masked_id, padding_id;
} ChosenSplit;

/* ---- Starting ---- */

static bool find_token(const ServerSettings *settings, const char *text, int32_t *id, Error *error)
{
    if (!text)
        return true;

    size_t count = 0;
    sinew_tokenizer *tokenizer;
    if (sinew_tokenizer_load(settings->model_path, settings->load, &tokenizer, error) == SINEW_OK)
        sinew_tokenize(tokenizer, text, strlen(text), id, 1, &count, error);
    sinew_tokenizer_free(tokenizer);
    return count == 1 || fail(error, SINEW_BAD_FILE, "the tokenizer has no token %s", text);
}

static void warn_of_relative_actions(Server *server, const Split *split)
{
    if (split->unnormalises)
        notice(server, "the policy's actions are relative to the state, which vla.cpp's own client "
                       "does not add to them; use one that does, or another protocol");
    else if (split->state != STATE_RAW)
        notice(server, "the policy's actions are relative to the state, so a client must send it "
                       "in place of vla.cpp's zeros");
}

bool choose_split(Server *server, Error *error)
{
    const sinew_model_info *info = server->info;
    const Split *split = SPLITS;
    while (split < SPLITS + COUNT_OF(SPLITS) &&
           strcmp(split->architecture, info->architecture) != 0)
        split++;
    if (split == SPLITS + COUNT_OF(SPLITS))
        return fail(error, SINEW_UNSUPPORTED, "the vla protocol does not serve %s policies",
                    info->architecture);
    if (info->environment_state_size > 0)
        return fail(
            error, SINEW_UNSUPPORTED,
            "the policy reads an environment state, which the vla protocol has no place for");
    if (info->has_relative_actions)
        warn_of_relative_actions(server, split);

    ChosenSplit *chosen = server->protocol_state = allocate(1, sizeof *chosen, error);
    if (!chosen)
        return false;

    *chosen = (ChosenSplit){split, -1, -1};
    return find_token(&server->settings, split->masked_token, &chosen->masked_id, error) &&
           find_token(&server->settings, split->padding_token, &chosen->padding_id, error);
}

/* ---- Requests ---- */

static bool read_tokens(Request *request, const Vla__PredictRequest *message,
                        sinew_observation *observation)
{
    const sinew_model_info *info = request->client->server->info;
    if (info->needs_task != (message->n_lang_tokens > 0))
        return fail(&request->error, SINEW_BAD_INPUT, "lang_tokens has %zu ids, but %s %s",
                    message->n_lang_tokens, info->architecture,
                    info->needs_task ? "needs those of its prompt" : "reads no text");

    observation->tokens = message->lang_tokens;
    observation->token_count = message->n_lang_tokens;
    return true;
}

/* Counts of pictures. */
typedef struct {
    size_t shown, hidden;
} Masked;

/* The only mask that a policy can follow is one that it would make. */
static Masked read_mask(Request *request, const Vla__PredictRequest *message,
                        const ChosenSplit *chosen)
{
    const sinew_model_info *info = request->client->server->info;
    size_t cameras = info->camera_count;
    size_t count = message->n_lang_tokens;
    if (message->n_attention_mask > 0 && message->n_attention_mask < count)
        error_set(&request->error, SINEW_BAD_INPUT, "attention_mask has %zu values for %zu tokens",
                  message->n_attention_mask, count);
    while (count > 0 && message->lang_tokens[count - 1] == chosen->padding_id)
        count--;

    size_t pictures = 0;
    bool is_picture = false;
    for (size_t i = 0; i < message->n_attention_mask && !failed(&request->error); i++) {
        bool was_picture = is_picture;
        is_picture = i < count && message->lang_tokens[i] == chosen->masked_id;
        if (is_picture && !was_picture) {
            if (pictures >= needed_cameras(info) && !message->attention_mask[i])
                cameras = smaller(cameras, pictures);
            pictures++;
        }

        bool is_seen = i < count && !(is_picture && pictures > cameras);
        if (is_seen != (message->attention_mask[i] != 0))
            error_set(&request->error, SINEW_UNSUPPORTED,
                      "attention_mask[%zu] must be %d: a mask hides the padding, any picture after "
                      "those of the %zu cameras in use, and nothing else",
                      i, is_seen, cameras);
    }
    return (Masked){cameras, pictures - smaller(pictures, cameras)};
}

static sinew_frame read_image(Request *request, const Vla__Image *image, const char *key)
{
    const ProtobufCBinaryData *data = &image->data;
    if (image->encoding == VLA__IMAGE__ENCODING__JPEG)
        return frame_of_file(request, key, data->data, data->len, false);

    bool has_floats = image->encoding == VLA__IMAGE__ENCODING__F32_RGB_01;
    if (!has_floats && image->encoding != VLA__IMAGE__ENCODING__RGB_U8)
        error_set(&request->error, SINEW_UNSUPPORTED,
                  "the image for %s has the unknown encoding %d", key, (int)image->encoding);

    sinew_frame frame = frame_of_pixels(request, key, data->data, image->width, image->height);
    size_t size = frame.width * frame.height * COLOURS * (has_floats ? sizeof(float) : 1);
    if (data->len != size)
        error_set(&request->error, SINEW_BAD_INPUT,
                  "the image for %s has %zu bytes, but %zu x %zu pixels of %s take %zu", key,
                  data->len, frame.width, frame.height, has_floats ? "F32_RGB_01" : "RGB_U8", size);
    frame.format = has_floats ? SINEW_PIXELS_RGB_FLOATS : SINEW_PIXELS_RGB;
    return frame;
}

static bool refuse_image_count(Request *request, size_t count)
{
    return fail(&request->error, SINEW_BAD_INPUT,
                "the cameras do not match: the client sent %zu images; the policy expects, in this "
                "order: %s",
                count, list_cameras(request->client->server->info).text);
}

/* Images have no names. They go to the cameras in order, and to an optional one only if some are
 * to spare. */
static bool read_images(Request *request, const Vla__PredictRequest *message, Masked mask,
                        sinew_observation *observation)
{
    const sinew_model_info *info = request->client->server->info;
    size_t needed = needed_cameras(info);
    size_t count = smaller(message->n_images, smaller(info->camera_count, mask.shown));
    if (message->n_images - count > mask.hidden ||
        (count < needed && (count == 0 || info->needs_every_camera)))
        return refuse_image_count(request, message->n_images);

    sinew_frame *frames = request_allocate(request, count, sizeof *frames);
    size_t spare = count - smaller(count, needed);
    for (size_t i = 0, camera = 0; frames && i < count; camera++) {
        const sinew_camera_info *next = info->cameras[camera];
        if (next->is_optional && spare == 0)
            continue;

        spare -= next->is_optional;
        frames[i] = read_image(request, message->images[i], robot_name(next));
        i++;
    }

    observation->frames = frames;
    observation->frame_count = count;
    return !failed(&request->error);
}

static bool read_state(Request *request, const Vla__PredictRequest *message, StateForm form,
                       sinew_observation *observation)
{
    size_t size = request->client->server->info->state_size;
    size_t used = message->n_state;
    while (used > 0 && message->state[used - 1] == 0)
        used--;
    if (used > size)
        return fail(&request->error, SINEW_BAD_INPUT,
                    "the state has %zu values before its padding of zeros, but the policy expects "
                    "%zu",
                    used, size);

    observation->state = message->state;
    observation->state_size = smaller(message->n_state, size);
    observation->has_normalised_state =
        form == STATE_NORMALISED || (form == STATE_IN_PROMPT && used == 0);
    return true;
}

bool split_observation(Request *request, const Vla__PredictRequest *message,
                       sinew_observation *observation)
{
    const ChosenSplit *chosen = request->client->server->protocol_state;
    const Split *split = chosen->split;
    *observation = (sinew_observation){.noise = message->n_noise > 0 ? message->noise : NULL,
                                       .noise_size = message->n_noise,
                                       .has_resized_frames = split->resizes,
                                       .wants_normalised_actions = split->unnormalises,
                                       .wants_continuous_gripper = split->binarises_gripper};
    return read_tokens(request, message, observation) &&
           read_state(request, message, split->state, observation) &&
           read_images(request, message, read_mask(request, message, chosen), observation);
}
