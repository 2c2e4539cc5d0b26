#include "support/caller.h"

#include <math.h>
#include <string.h>

#include "api/frame.h"
#include "api/session.h"
#include "models/backbones/qwen3_vl.h"
#include "models/policies/groot_n17/config.h"

/* A policy that turns floats back into bytes rounds them down. */
#define NUDGE 2e-7f

enum {
    EASEL_BYTES = 32 << 20
};

struct Caller {
    const sinew_model *model;
    Path folder;
    sinew_session *session;
    Region region;
    size_t patches[MAX_CAMERAS], picture_count;
};

static void note_picture(void *context, const sinew_tap *tap)
{
    Caller *caller = context;
    if (strcmp(tap->name, "patches") == 0)
        caller->patches[caller->picture_count++] = tap->rows;
}

Caller *caller_open(const sinew_model *model, const char *folder)
{
    Caller *caller = calloc(1, sizeof *caller);
    require(caller, "out of memory");
    caller->model = model;
    caller->folder = path_format("%s", folder);

    sinew_session_options options = {
        .size = sizeof options, .threads = 1, .on_tap = note_picture, .observer_context = caller};
    assert_int_equal(sinew_session_create(model, &options, &caller->session, NULL), SINEW_OK);
    return caller;
}

void caller_forget(Caller *caller)
{
    region_free(&caller->region);
}

void caller_close(Caller *caller)
{
    caller_forget(caller);
    sinew_session_free(caller->session);
    free(caller);
}

static void *take(Caller *caller, size_t count, size_t size)
{
    Error error = {0};
    void *memory = region_allocate(&caller->region, count, size, &error);
    require(memory, "%s", error.message);
    return memory;
}

int32_t caller_token(const Caller *caller, const char *text)
{
    int32_t token;
    require(tokenizer_find(caller->model->tokenizer, text, &token), "there is no %s", text);
    return token;
}

static size_t patches_a_token(const Caller *caller)
{
    Error error = {0};
    Json config =
        json_open(path_format("%s/backbone/config.json", caller->folder.text).text, &error);
    size_t merge =
        json_size(json_field(json_field(config, "vision_config"), "spatial_merge_size"), 2);
    json_close(config);
    require(!failed(&error), "%s", error.message);
    return merge * merge;
}

/* Upstream gives a picture all of its tokens. Running the tower shows how many those are. */
static void spell_out_pictures(Caller *caller, sinew_observation *o)
{
    const Architecture *architecture = caller->model->architecture;
    if (architecture != &GROOT_N17_ARCHITECTURE && architecture != &VLA_JEPA_ARCHITECTURE)
        return;

    const sinew_model_info *info = &caller->model->info;
    size_t size = info->chunk_size * info->action_size;
    caller->picture_count = 0;
    if (sinew_predict(caller->session, o, take(caller, size, sizeof(float)), size, NULL) !=
        SINEW_OK)
        return;

    int32_t mark = caller_token(caller, QWEN_PICTURE_TOKEN);
    int32_t *tokens = take(caller, MAX_UNTRUNCATED_TOKENS, sizeof *tokens);
    size_t count = 0;
    const size_t *patches = caller->patches;
    size_t each = patches_a_token(caller);
    for (size_t i = 0; i < o->token_count; i++)
        for (size_t left = o->tokens[i] == mark ? *patches++ / each : 1; left > 0; left--)
            tokens[count++] = o->tokens[i];
    o->tokens = tokens;
    o->token_count = count;
}

void caller_tokenize(Caller *caller, sinew_observation *observation)
{
    static const int32_t any_token = 1;
    if (!caller->model->tokenizer)
        return;

    Error error = {0};
    PolicyInput input = {0};
    sinew_observation sound = *observation;
    if (!take_senses(caller->session, &sound, &input, &error)) {
        sound.state = caller->model->info.typical_state;
        sound.state_size = caller->model->info.state_size;
    }

    error = (Error){0};
    input = (PolicyInput){0};
    if (!take_observation(caller->session, &sound, &input, &error))
        input = (PolicyInput){.tokens = &any_token, .token_count = 1};

    size_t size = input.token_count * sizeof *input.tokens;
    observation->size = sizeof *observation;
    observation->task = NULL;
    observation->tokens = memcpy(take(caller, 1, size), input.tokens, size);
    observation->token_count = input.token_count;
    spell_out_pictures(caller, observation);
}

void caller_normalise_state(Caller *caller, sinew_observation *observation)
{
    Error error = {0};
    PolicyInput input = {0};
    size_t size = observation->state_size * sizeof(float);
    if (take_senses(caller->session, observation, &input, &error) && size > 0)
        observation->state = memcpy(take(caller, 1, size), input.state, size);
    observation->has_normalised_state = true;
}

static sinew_frame *own_frames(Caller *caller, sinew_observation *observation)
{
    sinew_frame *frames = take(caller, observation->frame_count, sizeof *frames);
    for (size_t i = 0; i < observation->frame_count; i++)
        frames[i] = observation->frames[i];
    observation->frames = frames;
    return frames;
}

void caller_make_floats(Caller *caller, sinew_observation *observation)
{
    sinew_frame *frames = own_frames(caller, observation);
    for (sinew_frame *frame = frames; frame < frames + observation->frame_count; frame++) {
        size_t count = frame->width * frame->height * COLOURS;
        float *values = take(caller, count, sizeof *values);
        for (size_t i = 0; i < count; i++)
            values[i] = (float)frame->pixels[i] / UINT8_MAX;
        frame->pixels = (const uint8_t *)values;
        frame->format = SINEW_PIXELS_RGB_FLOATS;
    }
}

static Picture groot_view(const Caller *caller, Easel *easel, Picture picture)
{
    Json root = json_open(path_format("%s/policy_preprocessor.json", caller->folder.text).text,
                          easel->error);
    Json steps = json_field(root, "steps");
    for (size_t i = 0; i < json_length(steps); i++) {
        Json step = json_item(steps, i);
        if (strcmp(json_text(json_field(step, "registry_name"), ""), GROOT_N17_ENCODE_STEP) == 0) {
            ViewSteps view = read_view_steps(json_field(step, "config"));
            picture = make_view(&view, easel, &picture);
        }
    }
    json_close(root);
    return picture;
}

static Extent configured_extent(const Caller *caller, const char *key, Error *error)
{
    Json config = json_open(path_format("%s/config.json", caller->folder.text).text, error);
    Grid sides = read_sides(json_field(config, key), MAX_FRAME_SIDE);
    json_close(config);
    return (Extent){sides.width, sides.height};
}

static Picture own_view(const Caller *caller, Easel *easel, Picture picture)
{
    const Architecture *architecture = caller->model->architecture;
    if (architecture == &GROOT_N17_ARCHITECTURE)
        return groot_view(caller, easel, picture);
    if (!architecture->options) {
        PolicyInput input = {.pictures = {picture}};
        return architecture->view(caller->model->policy, easel, &input, 0).picture;
    }

    Extent shrunk = configured_extent(caller, "resize_images_to", easel->error);
    Extent resized = configured_extent(caller, "resize_shape", easel->error);
    Extent crop = configured_extent(caller, "crop_shape", easel->error);
    if (shrunk.width > 0)
        picture = picture_resize(easel, &picture, (Resize){RESIZE_TORCH_AREA, .target = shrunk});
    if (resized.width > 0)
        picture = picture_resize(easel, &picture,
                                 (Resize){RESIZE_TORCH_FLOATS, FILTER_BILINEAR, resized, false});
    return crop.width > 0 ? picture_crop_centre(&picture, crop) : picture;
}

void caller_resize(Caller *caller, sinew_observation *observation)
{
    Error error = {0};
    Pages pages;
    require(pages_reserve(&pages, EASEL_BYTES, &error), "%s", error.message);
    Levels plain;
    fill_levels(&plain, &(Scaling){.kind = SCALING_IDENTITY});

    sinew_frame *frames = own_frames(caller, observation);
    for (sinew_frame *frame = frames; frame < frames + observation->frame_count; frame++) {
        Easel easel = {caller->session->runner.workspace.pool, pages.bytes, pages.size, &error};
        Picture view;
        picture_of_frame(frame, frame->camera, &view, &error);
        view.levels = &plain;
        view = own_view(caller, &easel, view);
        require(!failed(&error), "%s", error.message);

        view.levels = &plain;
        Layout layout = layout_unchanged(&view);
        float *values = take(caller, view.width * view.height * COLOURS, sizeof *values);
        picture_draw(easel.pool, &view, &layout, values);
        *frame = (sinew_frame){frame->camera, (const uint8_t *)values, view.width, view.height,
                               .format = SINEW_PIXELS_RGB_FLOATS};
    }
    observation->has_resized_frames = true;
    pages_free(&pages);
}

void caller_unnormalise(const Caller *caller, const float *state, float *chunk)
{
    unnormalise_chunk(caller->model, state, chunk);
    caller_binarise_gripper(caller, chunk);
}

void caller_binarise_gripper(const Caller *caller, float *chunk)
{
    binarise_chunk_gripper(caller->model, chunk);
}

static bool is_sent(const sinew_model *model, const sinew_observation *observation, size_t camera)
{
    for (size_t i = 0; i < observation->frame_count; i++)
        if (sinew_find_camera(model, observation->frames[i].camera) == model->info.cameras[camera])
            return true;
    return false;
}

void take_recorded_views(Fixture *fixture, const sinew_model *model, sinew_observation *observation)
{
    Rows pixels = recorded_rows(fixture, "stage.pixels");
    size_t area = pixels.rows / observation->frame_count;
    size_t side = (size_t)sqrt((double)area);
    require(side * side == area, "the views are not square");
    for (size_t i = 0; i < pixels.rows * COLOURS; i++)
        pixels.values[i] = (pixels.values[i] + 1) / 2 + NUDGE;

    sinew_frame *views = fixture_allocate(fixture, observation->frame_count, sizeof *views);
    for (size_t camera = 0, count = 0; camera < model->info.camera_count; camera++) {
        if (!is_sent(model, observation, camera))
            continue;

        const sinew_camera_info *info = model->info.cameras[camera];
        views[count] = (sinew_frame){info->alias ? info->alias : info->name,
                                     (const uint8_t *)(pixels.values + count * area * COLOURS),
                                     side, side, .format = SINEW_PIXELS_RGB_FLOATS};
        count++;
    }
    observation->frames = views;
    observation->has_resized_frames = true;
}
