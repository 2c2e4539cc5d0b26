#include "fuzz/configs/inference.h"

#include <math.h>

#include "fuzz/support/fuzz.h"

#include "base/sizes.h"
#include "cli/typical_observation.h"

enum {
    PICTURE_SIDE = 32,
    LONGEST_SIDE = 80, /* for a policy that takes only the size that it declares */
    MOST_CAMERAS = 80,
    CONTEXT_LENGTH = 256,

    /* A config may rightly ask for more work than a fuzzer has time for. */
    LARGEST_ARENA = 64 << 20
};

static sinew_frame picture(const char *camera)
{
    static const uint8_t pixels[LONGEST_SIDE * LONGEST_SIDE * 3] = {9, 200, 77};
    return (sinew_frame){camera, pixels, .width = PICTURE_SIDE, .height = PICTURE_SIDE};
}

static void predict(sinew_session *session, const sinew_model_info *info, Error *error)
{
    sinew_frame frames[MOST_CAMERAS];
    size_t cameras = smaller(info->camera_count, MOST_CAMERAS);
    for (size_t i = 0; i < cameras; i++) {
        const sinew_camera_info *camera = info->cameras[i];
        frames[i] = picture(camera->name);
        if (camera->width > 0 && larger(camera->width, camera->height) <= LONGEST_SIDE) {
            frames[i].width = camera->width;
            frames[i].height = camera->height;
        }
    }

    sinew_observation observation = typical_observation(info, frames, cameras, "lift it");
    size_t count = info->chunk_size * info->action_size;
    require(count > 0, "a policy has no actions");
    float *actions = malloc(count * sizeof *actions);
    require(actions, "out of memory");
    if (check_outcome(sinew_predict(session, &observation, actions, count, error) == SINEW_OK,
                      error))
        for (size_t i = 0; i < count; i++)
            require(isfinite(actions[i]), "action %zu is not finite", i);
    free(actions);
}

static void generate(sinew_session *session, const sinew_language_info *info, Error *error)
{
    sinew_frame frame = picture(NULL);
    sinew_part part = {.picture = &frame};
    sinew_message message = {sizeof message, "user", &part, info->view_tokens > 0, .text = "Hi"};
    sinew_request request = {.size = sizeof request,
                             .messages = info->has_chat_template ? &message : NULL,
                             .message_count = info->has_chat_template,
                             .text = info->has_chat_template ? NULL : "Hi",
                             .max_picture_tokens = PICTURE_SIDE,
                             .repetition_penalty = info->repetition_penalty,
                             .temperature = info->temperature,
                             .top_k = info->top_k,
                             .top_p = info->top_p,
                             .min_p = info->min_p,
                             .max_tokens = 2};

    const sinew_answer *answer;
    if (check_outcome(sinew_generate(session, &request, &answer, error) == SINEW_OK, error))
        for (size_t i = 0; i < answer->token_count; i++)
            require((size_t)answer->tokens[i] < info->vocabulary, "a token has no logit");
}

static void run(const sinew_model *model, Error *error)
{
    const sinew_model_info *info = sinew_model_describe(model);
    sinew_session_options options = {.size = sizeof options, .threads = 1};
    if (info->language)
        options.context_length = smaller(CONTEXT_LENGTH, info->language->context_length);
    else if (!info->resizes_frames)
        options.max_frame_width = options.max_frame_height = LONGEST_SIDE;

    sinew_session *session;
    if (!check_outcome(sinew_session_create(model, &options, &session, error) == SINEW_OK, error))
        return;

    if (sinew_session_describe(session)->arena_bytes > LARGEST_ARENA)
        error_set(error, SINEW_CANCELLED, "it would take too long");
    else if (info->language)
        generate(session, info->language, error);
    else
        predict(session, info, error);
    sinew_session_free(session);
}

Error load_and_run(const char *path, sinew_load_options options)
{
    options.size = sizeof options;
    options.threads = 1;
    options.device = SINEW_DEVICE_CPU;

    Error error = {0};
    sinew_model *model;
    if (check_outcome(sinew_model_load(path, &options, &model, &error) == SINEW_OK, &error))
        run(model, &error);
    sinew_model_free(model);
    return error;
}
