#include "models/policies/prismatic/prismatic.h"

#include <utf8proc.h>

#include "image/tensorflow.h"
#include "models/policies/prismatic/robot.h"
#include "models/shared/decoders.h"
#include "template/characters.h"

#define CROPPED_AREA 0.9f

enum {
    /* The authors prepare frames at this size, whatever their tower's is. */
    PREPARED_SIDE = 224,
    DOTTED_CAPITAL_I = 0x130
};

static void name_cameras(size_t count, Features *features)
{
    static const char *const names[MAX_PRISMATIC_CAMERAS][MAX_PRISMATIC_CAMERAS] = {
        {"observation.images.full_image"},
        {"observation.images.full_image", "observation.images.wrist_image"},
        {"observation.images.full_image", "observation.images.left_wrist_image",
         "observation.images.right_wrist_image"}};

    features->camera_count = count;
    for (size_t i = 0; i < count; i++)
        features->cameras[i] =
            (Camera){.name = names[count - 1][i], .frame = {PREPARED_SIDE, PREPARED_SIDE}};
}

static size_t vector_size(Json vector)
{
    Json least = json_field(vector, "min");
    return json_length(least.value ? least : json_field(vector, "q01"));
}

void read_prismatic(Prismatic *p, const PolicySource *source, Json datasets, bool has_state,
                    Features *features)
{
    *p = (Prismatic){.features = features, .side = PREPARED_SIDE, .filter = FILTER_BICUBIC};
    Json dataset = choose_dataset(source, datasets);
    Json action = json_required(dataset, "action");
    Json state = has_state ? json_required(dataset, "proprio") : (Json){.error = dataset.error};
    if (failed(dataset.error))
        return;

    PrismaticRobot robot =
        read_prismatic_robot(source, dataset.key, vector_size(action), vector_size(state));
    p->crops = robot.crops;
    p->action = read_unit_range(source, action, robot.uses_percentiles);
    if (has_state)
        p->state = read_unit_range(source, state, robot.uses_percentiles);

    name_cameras(robot.cameras, features);
    features->state_size = p->state.ends.size;
    features->action_size = p->action.ends.size;
    features->chunk_size = robot.chunk_size;
    features->action_steps = robot.chunk_size;
}

Value read_both_ways(Scope root, const DecoderConfig *block, size_t layers, Value x, Slot rotations,
                     Slot wanted)
{
    Graph *g = root.graph;
    Scope s = scope(root, "language_model.model");
    ignore_parameters(root, "language_model.lm_head.");

    Positions positions = {.rotations = slot_read(g, rotations)};
    x = decoder_layers(s, block, layers, x, positions, slot_read(g, wanted));
    return tap(g, "action_states", decoder_norm(scope(s, "norm"), block, x));
}

PolicyTraits prismatic_traits(const Prismatic *p, const PolicySource *source)
{
    float *typical =
        region_allocate(source->region, p->state.ends.size, sizeof(float), source->config.error);
    if (typical)
        scale_from_unit(&p->state, typical);

    return (PolicyTraits){.resizes_frames = true,
                          .typical_state = typical,
                          .state_range = p->state.seen,
                          .action_range = p->action.seen};
}

void prismatic_limit(const Prismatic *p, Slot pixels, Stage camera, SlotLimits *slots)
{
    slots->of[pixels.index] = (Grid){p->side, p->side};
    slots->queued[camera.index] = p->features->camera_count;
    slots->host_bytes = tensorflow_room((Extent){PREPARED_SIDE, PREPARED_SIDE});
    slots->host_bytes += resize_room((Extent){p->side, p->side});
}

/* Training read its frames from JPEG files, and cropped them at random. */
static Picture prepared(const Prismatic *p, Easel *easel, Picture picture)
{
    Extent square = {PREPARED_SIDE, PREPARED_SIDE};
    bool fits = has_side(&picture, PREPARED_SIDE);
    if (!fits || !picture.bytes) {
        picture = tensorflow_resize(easel, &picture, square, !fits);
        picture = tensorflow_rounded(easel, &picture);
    }
    if (p->crops) {
        picture = tensorflow_crop(easel, &picture, CROPPED_AREA, square);
        picture = tensorflow_converted(easel, &picture);
    }
    return picture;
}

CameraView prismatic_view(const void *policy, Easel *easel, const PolicyInput *input, size_t camera)
{
    const Prismatic *p = policy;
    Picture picture = input->pictures[camera];
    const Levels *levels = picture.levels;

    /* Only a raw frame has levels. */
    if (levels && !input->is_resized)
        picture = prepared(p, easel, picture);
    if (!has_side(&picture, p->side))
        picture = picture_resize(easel, &picture,
                                 (Resize){RESIZE_PILLOW, p->filter, {p->side, p->side}, false});
    picture.levels = levels;
    return whole_view_of(picture);
}

void prismatic_see(const Prismatic *p, Runner *runner, const PolicyInput *input, Slot pixels,
                   Stage camera)
{
    for (size_t i = 0; i < p->features->camera_count; i++) {
        if (!input->pictures[i].levels && !has_side(&input->pictures[i], p->side))
            error_set(runner->error, SINEW_BAD_INPUT,
                      "the prepared image from %s must be %zu x %zu", p->features->cameras[i].name,
                      p->side, p->side);

        Easel easel = runner_easel(runner);
        CameraView view = prismatic_view(p, &easel, input, i);
        fill_picture(runner, pixels, &view.picture, view.layout);
        runner_queue(runner, camera);
    }
}

void prismatic_fill_wanted(const Prismatic *p, Runner *runner, Slot wanted, size_t first_action)
{
    size_t count = action_values(p->features, p->features->needed_rows);
    float *rows = runner_fill(runner, wanted, sequence(count));
    for (size_t i = 0; rows && i < count; i++)
        rows[i] = (float)(first_action - 1 + i);
}

/* Text that is not UTF-8 goes on unchanged, for the tokenizer to refuse. */
void append_lower_case(Prompt *prompt, const char *task)
{
    size_t length = strlen(task);
    size_t valid = valid_text_length(task, length);
    for (size_t offset = 0; offset < valid;) {
        int32_t character;
        uint8_t lower[4];
        size_t size = (size_t)utf8proc_iterate((const uint8_t *)task + offset, -1, &character);
        size_t written = (size_t)utf8proc_encode_char(lower_case_at(task, valid, offset), lower);
        prompt_append(prompt, (const char *)lower, written);
        if (character == DOTTED_CAPITAL_I)
            prompt_format(prompt, "\u0307");
        offset += size;
    }
    prompt_append(prompt, task + valid, length - valid);
}

void prismatic_normalise_state(const void *policy, float *state)
{
    scale_to_unit(&((const Prismatic *)policy)->state, state);
}

void prismatic_unnormalise(const void *policy, float *actions)
{
    const Prismatic *p = policy;
    for (size_t row = 0; row < p->features->needed_rows; row++)
        scale_from_unit(&p->action, actions + row * p->features->action_size);
}
