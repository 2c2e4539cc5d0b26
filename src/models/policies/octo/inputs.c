#include "models/policies/octo/inputs.h"

#include <math.h>
#include <string.h>

#include "image/tensorflow.h"
#include "models/shared/image_processor.h"
#include "nn/layers.h"

/* ---- The graph ---- */

static Value see(Scope s, const OctoInput *camera, Value frame)
{
    Graph *g = s.graph;
    const PixelScaling *scaling = camera->has_imagenet_levels ? &IMAGENET_PIXELS : &CENTRED_PIXELS;
    Value pixels = tap(g, "pixels", standardise_pixels(g, frame, scaling));

    /* With a task in words, the picture of the goal is black. */
    const char *first = camera->stem.layer_count > 0 ? "StdConv_0.weight" : "embedding.weight";
    bool sees_goal = parameter_shape(s, first).sides[1] != COLOURS;
    Value goal = sees_goal ? add(g, scale(g, frame, 0), standardised_black(g, scaling)) : NO_VALUE;
    return tap(g, "tower", stem(s, &camera->stem, pixels, goal));
}

Value octo_tokens(Scope s, const OctoInputs *inputs, size_t index, Value x, size_t width)
{
    const OctoInput *input = &inputs->items[index];
    if (index < inputs->camera_count)
        x = see(scope(s, "observation_tokenizers_%s.%s_0", input->name, input->encoder_name), input,
                x);
    return linear(scope(s, "obs_%s_projection", input->name), x, width);
}

/* ---- The host ---- */

CameraView view_for_octo(const OctoInputs *inputs, Easel *easel, const PolicyInput *observation,
                         size_t camera)
{
    const OctoInput *input = &inputs->items[camera];
    Picture picture = observation->pictures[camera];
    Extent target = {input->grid.width, input->grid.height};
    if (same_extent((Extent){picture.width, picture.height}, target))
        return whole_view_of(picture);
    if (observation->is_resized)
        error_set(easel->error, SINEW_BAD_INPUT,
                  "the resized frame for %s is %zu x %zu, but the policy takes %zu x %zu",
                  input->name, picture.width, picture.height, target.width, target.height);

    picture = tensorflow_resize(easel, &picture, target, false);
    if (input->crop_area > 0)
        picture = tensorflow_crop(easel, &picture, input->crop_area, target);
    picture = tensorflow_rounded(easel, &picture);
    picture.levels = &inputs->levels;
    return whole_view_of(picture);
}

/* As upstream, a value outside all of them gets the first. */
static size_t find_bin(const OctoBins *bins, size_t count, float value)
{
    if (bins->clips)
        value = fminf(fmaxf(value, bins->low), bins->high);
    for (size_t bin = 0; bin < count; bin++)
        if (value >= bins->edges[bin] && value < bins->edges[bin + 1])
            return bin;
    return 0;
}

static void write_state(const OctoInput *input, const OctoBins *bins, const float *state,
                        float *values)
{
    memset(values, 0, input->tokens * input->channels * sizeof(float));
    for (size_t i = 0; i < input->tokens; i++) {
        if (bins->edges)
            values[i * input->channels + find_bin(bins, input->channels, state[i])] = 1;
        else
            values[i] = state[i];
    }
}

bool write_octo_input(const OctoInputs *inputs, size_t index, Easel easel,
                      const PolicyInput *observation, float *values)
{
    if (index == inputs->camera_count) {
        write_state(&inputs->items[index], &inputs->bins, observation->state, values);
        return true;
    }
    if (observation->pictures[index].width == 0)
        return false;

    CameraView seen = view_for_octo(inputs, &easel, observation, index);
    if (failed(easel.error))
        return false;
    picture_draw(easel.pool, &seen.picture, &seen.layout, values);
    return true;
}
