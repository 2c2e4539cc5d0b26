#include "models/policies/groot/views.h"

#include <math.h>

#include "models/backbones/qwen3_vl.h"

enum {
    USUAL_SIDE = 256,
    USUAL_CROP = 230,
    MAX_VIEW_SIDE = 4096
};

/* A session takes frames at least this much longer than wide, or the other way round. */
#define LEAST_ASPECT 2.0
#define MOST_ASPECT 200.0 /* Qwen3-VL's own limit */

/* ---- Settings ---- */

ViewSteps read_view_steps(Json config)
{
    ViewSteps steps = {
        .target = read_extent(json_field(config, "image_target_size"), MAX_VIEW_SIDE),
        .edge =
            (size_t)json_integer(json_field(config, "shortest_image_edge"), 0, 0, MAX_VIEW_SIDE),
        .keeps_shape = json_flag(json_field(config, "use_albumentations"), false),
        .pads_to_square = json_flag(json_field(config, "letter_box_transform"), false)};
    if (steps.edge == 0)
        steps.edge = steps.target.height;

    double cropped =
        (double)read_extent(json_field(config, "image_crop_size"), MAX_VIEW_SIDE).height;
    steps.crop = json_number(json_field(config, "crop_fraction"),
                             cropped / (double)larger(steps.target.height, 1));
    if (steps.crop <= 0 || steps.crop > 1)
        steps.crop = 1;
    return steps;
}

static void warn_of_other_training(const PolicySource *source, Json settings,
                                   const ViewSteps *steps)
{
    if (!steps->pads_to_square)
        add_warning(
            source->warnings, settings.error,
            "%s does not set letter_box_transform, so frames are not padded to squares; set "
            "it to true if the policy was trained with NVIDIA's early code, which always pads",
            settings.file);
    if (!steps->keeps_shape || !json_field(settings, "shortest_image_edge").value)
        add_warning(source->warnings, settings.error,
                    "%s lacks use_albumentations or shortest_image_edge, so frames are resized as "
                    "in LeRobot, and not as in NVIDIA's code",
                    settings.file);
}

ViewSteps read_nvidia_view_steps(const PolicySource *source, Json settings)
{
    ViewSteps steps = read_view_steps(settings);
    warn_of_other_training(source, settings, &steps);
    if (steps.target.height > 0)
        return steps;

    if (steps.edge > 0 || json_field(settings, "crop_fraction").value)
        add_warning(source->warnings, settings.error,
                    "%s has no image_target_size, so as in LeRobot frames are cropped to %d of %d "
                    "pixels; set it to have shortest_image_edge and crop_fraction honoured",
                    settings.file, USUAL_CROP, USUAL_SIDE);
    steps.target = (Extent){USUAL_SIDE, USUAL_SIDE};
    steps.edge = USUAL_SIDE;
    steps.crop = (double)USUAL_CROP / USUAL_SIDE;
    return steps;
}

static ViewSteps read_n16_stretching(Json settings)
{
    Json crop = json_required(settings, "image_crop_size");
    ViewSteps steps = {
        .target = read_extent(json_required(settings, "image_target_size"), MAX_VIEW_SIDE),
        .pads_to_square = json_flag(json_field(settings, "letter_box_transform"), true),
        .kept = read_extent(crop, MAX_VIEW_SIDE)};
    if (steps.kept.width > steps.target.width || steps.kept.height > steps.target.height)
        json_refuse(crop, SINEW_UNSUPPORTED, "sinew needs it to lie within image_target_size");
    return steps;
}

/* An absent key has the processor's default, but a null one follows from the two sizes. */
ViewSteps read_n16_view_steps(const PolicySource *source, Json settings)
{
    if (!json_flag(json_field(settings, "use_albumentations"), false))
        return read_n16_stretching(settings);

    ViewSteps steps = read_view_steps(settings);
    Json fraction = json_field(settings, "crop_fraction");
    if (!json_has(settings, "shortest_image_edge"))
        steps.edge = 512;
    if (!json_has(settings, fraction.key))
        steps.crop = 0.95;
    else if (fraction.value && steps.crop != json_number(fraction, 1))
        json_refuse(fraction, SINEW_BAD_FILE, "it must be above 0, and at most 1");
    else if (!fraction.value && json_required(settings, "image_crop_size").value)
        json_required(settings, "image_target_size");
    if (steps.edge == 0)
        read_count(json_required(settings, "shortest_image_edge"), 1, MAX_VIEW_SIDE);

    if (!json_has(settings, "letter_box_transform"))
        add_warning(source->warnings, settings.error,
                    "%s has no letter_box_transform, so frames keep their shape; set it to true if "
                    "the policy was trained with NVIDIA's code of February to June 2026, which "
                    "pads them to squares",
                    settings.file);
    steps.target = (Extent){steps.edge, steps.edge};
    return steps;
}

/* ---- Frames ---- */

static double aspect_of(Grid frame)
{
    return (double)larger(frame.width, frame.height) / (double)smaller(frame.width, frame.height);
}

Extent largest_view(const ViewSteps *steps, const Features *features, Grid largest_frame)
{
    if (steps->target.height == 0)
        return (Extent){largest_frame.width, largest_frame.height};
    if (!steps->keeps_shape)
        return steps->target;
    if (steps->pads_to_square)
        return (Extent){steps->edge, steps->edge};

    double aspect = fmax(LEAST_ASPECT, aspect_of(largest_frame));
    for (size_t camera = 0; camera < features->camera_count; camera++)
        aspect = fmax(aspect, aspect_of(features->cameras[camera].frame));
    aspect = fmin(aspect, MOST_ASPECT);

    /* The crop rounds the shorter side down, which lengthens the other. */
    double edge = (double)steps->edge;
    double growth = edge / fmax(floor(edge * steps->crop), 1) * steps->crop;
    return (Extent){(size_t)ceil((edge * aspect + 1) * fmax(growth, 1)), steps->edge};
}

size_t view_room(const ViewSteps *steps, Extent largest)
{
    if (steps->target.height == 0)
        return 0;
    if (steps->kept.height > 0)
        return size_product(2, resize_room(largest));
    if (!steps->keeps_shape)
        return size_sum(resize_room((Extent){steps->edge, steps->edge}), resize_room(largest));

    Extent upright = {largest.height, largest.width};
    return size_product(2, larger(resize_room(largest), resize_room(upright)));
}

static size_t rounded_side(size_t side, double factor)
{
    return larger((size_t)rint((double)side * factor), 1);
}

static Resize plan_resize(const ViewSteps *steps, const Picture *picture, Extent stretched,
                          bool pads)
{
    if (!steps->keeps_shape)
        return (Resize){RESIZE_TORCH_BYTES, FILTER_BICUBIC, stretched, pads};

    double factor = (double)steps->edge / (double)smaller(picture->width, picture->height);
    Extent target = {rounded_side(picture->width, factor), rounded_side(picture->height, factor)};
    return (Resize){RESIZE_OPENCV_AREA, .target = pads ? stretched : target,
                    .pads_to_square = pads};
}

static size_t cropped_side(const ViewSteps *steps, size_t side)
{
    return steps->keeps_shape ? larger((size_t)((double)side * steps->crop), 1)
                              : rounded_side(side, steps->crop);
}

static Picture stretch_and_crop(const ViewSteps *steps, Easel *easel, const Picture *frame)
{
    Resize resize = {RESIZE_TORCH_BYTES, FILTER_BILINEAR, steps->target, steps->pads_to_square};
    Picture view = picture_resize(easel, frame, resize);
    view = picture_crop_centre(&view, steps->kept);
    resize.pads_to_square = false;
    return picture_resize(easel, &view, resize);
}

Picture make_view(const ViewSteps *steps, Easel *easel, const Picture *frame)
{
    if (steps->target.height == 0)
        return *frame;
    if (steps->kept.height > 0)
        return stretch_and_crop(steps, easel, frame);

    Extent square = {steps->edge, steps->edge};
    Picture view =
        picture_resize(easel, frame, plan_resize(steps, frame, square, steps->pads_to_square));
    if (failed(easel->error))
        return view;

    Extent kept = {cropped_side(steps, view.width), cropped_side(steps, view.height)};
    view =
        picture_crop(&view, (view.width - kept.width) / 2, (view.height - kept.height) / 2, kept);
    return picture_resize(easel, &view, plan_resize(steps, &view, steps->target, false));
}

void refuse_large_view(const Picture *frame, bool is_resized, Error *error)
{
    if (is_resized)
        qwen_refuse_resized_frame(frame, error);
    else
        error_set(error, SINEW_BAD_INPUT,
                  "a frame of %zu x %zu makes more tokens than the session has room for; raise "
                  "max_frame_width and max_frame_height",
                  frame->width, frame->height);
}
