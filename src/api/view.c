/* A frame as the policy sees it, for people to look at. */
#include <math.h>
#include <stdlib.h>

#include "api/boundary.h"
#include "api/frame.h"
#include "api/model.h"
#include "base/float_mode.h"

/* Levels are evenly spaced, so their two ends undo a normalisation. */
static uint8_t nearest_level(const Levels *levels, size_t colour, float value)
{
    double black = levels->of[colour][0];
    double white = levels->of[colour][UINT8_MAX];
    return (uint8_t)fmin(fmax(rint((value - black) / (white - black) * UINT8_MAX), 0), UINT8_MAX);
}

static sinew_frame *draw(CameraView seen, const Levels *levels, Region *scratch, Error *error)
{
    /* A resize to bytes leaves plain colours. */
    Levels plain;
    if (seen.picture.bytes && !seen.picture.levels) {
        fill_levels(&plain, &(Scaling){.kind = SCALING_IDENTITY});
        levels = seen.picture.levels = &plain;
    }

    Layout layout = seen.layout;
    size_t count = size_product(layout.canvas_width * COLOURS, layout.canvas_height);
    float *canvas = region_allocate(scratch, count, sizeof(float), error);
    sinew_frame *view = canvas ? allocate(1, sizeof *view + count, error) : NULL;
    if (!view)
        return NULL;

    layout.gain = 1;
    layout.shift = 0;
    picture_draw(NULL, &seen.picture, &layout, canvas);

    uint8_t *pixels = (uint8_t *)(view + 1);
    for (size_t i = 0; i < count; i++)
        pixels[i] = nearest_level(levels, i % COLOURS, canvas[i]);
    *view = (sinew_frame){
        .pixels = pixels, .width = layout.canvas_width, .height = layout.canvas_height};
    return view;
}

/* Where cameras have no names, the earlier frames decide which is left for this one. */
static bool find_frames_camera(const sinew_model *model, const sinew_frame *frames, size_t index,
                               size_t *camera, Error *error)
{
    PolicyInput taken = {0};
    for (size_t i = model->features.has_unnamed_cameras ? 0 : index; i <= index; i++) {
        if (!choose_camera(model, frames[i].camera ? frames[i].camera : "", &taken, camera, error))
            return false;
        taken.pictures[*camera].width = 1;
    }
    return true;
}

static sinew_frame *create_view(const sinew_model *model, const sinew_observation *observation,
                                size_t index, Region *scratch, Error *error)
{
    const sinew_frame *frame = &observation->frames[index];
    size_t camera = 0;
    if (!find_frames_camera(model, observation->frames, index, &camera, error))
        return NULL;

    Picture picture;
    const char *name = model->features.cameras[camera].name;
    if (!picture_of_frame(frame, name, &picture, error) ||
        !check_picture_sides(name, &picture, error) || !check_frame_finite(&picture, name, error))
        return NULL;
    picture.levels = &model->processors.cameras[camera].levels;
    picture.float_levels = model->processors.cameras[camera].float_levels;
    PolicyInput input = {.is_resized = observation->has_resized_frames};
    input.pictures[camera] = picture;

    SlotLimits limits = {0};
    PolicyLimits largest = {.frame = {picture.height, picture.width}, .tokens = 1};
    model->architecture->limit(model->policy, largest, &limits);
    Easel easel = {.memory = region_allocate(scratch, limits.host_bytes, 1, error),
                   .size = limits.host_bytes,
                   .error = error};
    if (!easel.memory)
        return NULL;

    CameraView seen = model->architecture->view(model->policy, &easel, &input, camera);
    sinew_frame *view = failed(error) ? NULL : draw(seen, picture.levels, scratch, error);
    if (view)
        view->camera = name;
    return view;
}

static bool check_view(const sinew_model *model, const sinew_observation *observation, size_t index,
                       Error *error)
{
    size_t count = observation->frames ? observation->frame_count : 0;
    if (model->language)
        return fail(error, SINEW_BAD_INPUT, "this is a language model: it has no cameras");
    return index < count ||
           fail(error, SINEW_BAD_INPUT, "there is no frame at index %zu: the observation has %zu",
                index, count);
}

sinew_status sinew_view_create(const sinew_model *model, const sinew_observation *observation,
                               size_t index, sinew_frame **view, sinew_error *error)
{
    Error outcome = {0};
    if (view)
        *view = NULL;
    if (!model || !observation || !view) {
        error_set(&outcome, SINEW_BAD_INPUT,
                  "a model, an observation and a place for the view are all needed");
        return report(&outcome, error);
    }

    sinew_observation own;
    if (!adopt_struct(&own, sizeof own, observation, "sinew_observation", &outcome) ||
        !check_view(model, &own, index, &outcome))
        return report(&outcome, error);

    Region scratch = {0};
    FloatMode mode = float_mode_enter();
    *view = create_view(model, &own, index, &scratch, &outcome);
    float_mode_restore(&mode);
    region_free(&scratch);
    return report(&outcome, error);
}

void sinew_view_free(sinew_frame *view)
{
    free(view);
}
