#include "cli/inputs.h"

#include <stdio.h>

#include "base/capacity.h"
#include "base/file.h"
#include "base/sizes.h"
#include "cli/typical_observation.h"
#include "format/npy.h"
#include "image/decode.h"
#include "server/cameras.h"

enum {
    COLOURS = 3
};

/* With the newline that SmolVLA adds, SmolVLM2's tokenizer makes 12 tokens of it. */
#define MADE_UP_TASK "pick up the red cube and put it in the bowl"

static bool read_frame(const Context *context, ImageArgument argument, sinew_frame *frame)
{
    Image image;
    if (!argument.camera)
        return fail(context->error, SINEW_BAD_INPUT,
                    "for a policy, --image takes NAME=FILE, not \"%.200s\"", argument.whole);
    if (!image_read(&image, argument.path, context->error))
        return false;

    *frame = (sinew_frame){argument.camera, image.pixels, image.width, image.height, 0,
                           SINEW_PIXELS_RGB};
    return region_adopt(context->region, image.pixels, context->error);
}

size_t whole_noise_rows(const sinew_model_info *info)
{
    return larger(info->trained_chunk_size, info->noise_rows);
}

/* Leading axes of 1, such as a batch, are fine. */
static void check_noise_shape(const Context *context, const char *path, Shape shape)
{
    const sinew_model_info *info = context->info;
    size_t rows = shape_elements(shape) / info->noise_width;
    size_t most = whole_noise_rows(info);
    bool has_steps = info->noise_steps > 0 && rows % most == 0 && rows / most >= info->noise_steps;
    if (shape.rank >= 2 && shape.sides[shape.rank - 1] == info->noise_width &&
        (rows == info->noise_rows || rows == most || has_steps))
        return;

    char other[96] = "";
    if (info->noise_steps > 0)
        snprintf(other, sizeof other, " or [%zu, %zu, %zu]", info->noise_steps, most,
                 info->noise_width);
    else if (info->noise_rows < most)
        snprintf(other, sizeof other, " or [%zu, %zu]", info->noise_rows, info->noise_width);
    error_set(context->error, SINEW_BAD_INPUT,
              "the noise in %s has shape [%s], but the policy expects [%zu, %zu]%s", path,
              shape_listing(shape).text, most, info->noise_width, other);
}

static bool read_noise(const Context *context, const char *path, sinew_observation *observation)
{
    if (context->info->noise_width == 0)
        return fail(context->error, SINEW_BAD_INPUT, "this policy takes no noise");

    Shape shape;
    float *values = npy_read(path, &shape, context->error);
    if (!values || !region_adopt(context->region, values, context->error))
        return false;

    check_noise_shape(context, path, shape);
    observation->noise = values;
    observation->noise_size = shape_elements(shape);
    return !failed(context->error);
}

bool observation_from_arguments(const Context *context, sinew_observation *observation)
{
    const Arguments *arguments = context->arguments;
    sinew_frame *frames =
        region_allocate(context->region, arguments->image_count, sizeof *frames, context->error);
    *observation = (sinew_observation){.size = sizeof *observation,
                                       .frames = frames,
                                       .frame_count = arguments->image_count,
                                       .state = arguments->state.values,
                                       .state_size = arguments->state.count,
                                       .environment_state = arguments->environment.values,
                                       .environment_state_size = arguments->environment.count,
                                       .task = arguments->task,
                                       .seed = arguments->seed};

    for (size_t i = 0; frames && i < arguments->image_count; i++)
        if (!read_frame(context, arguments->images[i], &frames[i]))
            return false;
    return frames &&
           (!arguments->noise_path || read_noise(context, arguments->noise_path, observation));
}

/* Slopes, edges and fine grain, as a photograph has. */
sinew_frame made_up_frame(const Context *context, size_t width, size_t height, size_t variant)
{
    size_t bytes = width * height * COLOURS;
    Path name = path_format("a frame of %zu x %zu", width, height);
    uint8_t *pixels =
        check_fit(capacity_for(bytes, LIMITS_OF_USING), name.text, bytes, "", context->error)
            ? region_allocate(context->region, bytes, 1, context->error)
            : NULL;
    sinew_frame frame = {NULL, pixels, width, height, 0, SINEW_PIXELS_RGB};

    uint32_t random = (uint32_t)variant + 1;
    for (size_t y = 0; pixels && y < height; y++) {
        for (size_t x = 0; x < width * COLOURS; x++) {
            size_t slope = (x % COLOURS + variant) % 2 ? 40 * x / width : 120 * y / height;
            size_t square = (x / 150 + y / 70 + x % COLOURS) % 3;
            random = random * 1664525 + 1013904223;
            *pixels++ = (uint8_t)(20 + slope + 45 * square + (random >> 28));
        }
    }
    return frame;
}

bool made_up_observation(const Context *context, sinew_observation *observation)
{
    const sinew_model_info *info = context->info;
    sinew_frame *frames =
        region_allocate(context->region, info->camera_count, sizeof *frames, context->error);
    *observation = typical_observation(info, frames, 0, MADE_UP_TASK);
    observation->seed = context->arguments->seed;

    for (size_t i = 0; frames && i < info->camera_count; i++) {
        const sinew_camera_info *camera = info->cameras[i];
        if (camera->is_optional)
            continue;

        sinew_frame *frame = &frames[observation->frame_count++];
        *frame = made_up_frame(context, camera->width, camera->height, i);
        frame->camera = robot_name(camera);
    }
    return !failed(context->error);
}

sinew_session_options session_options(const Context *context, const sinew_observation *observation)
{
    sinew_session_options options = {.size = sizeof options,
                                     .threads = context->arguments->load.threads,
                                     .allow_missing_cameras =
                                         context->arguments->allow_missing_cameras,
                                     .context_length = context->arguments->context_length,
                                     .prefill_chunk = context->arguments->prefill_chunk};
    for (size_t i = 0; observation && i < observation->frame_count; i++) {
        options.max_frame_width = larger(options.max_frame_width, observation->frames[i].width);
        options.max_frame_height = larger(options.max_frame_height, observation->frames[i].height);
    }
    return options;
}

float *allocate_chunk(const Context *context)
{
    size_t count = context->info->trained_chunk_size * context->info->action_size;
    return region_allocate(context->region, count, sizeof(float), context->error);
}

bool predict_chunk(const Context *context, sinew_session *session,
                   const sinew_observation *observation, float *chunk)
{
    size_t count = context->info->chunk_size * context->info->action_size;
    return chunk && sinew_predict(session, observation, chunk, count, context->error) == SINEW_OK;
}
