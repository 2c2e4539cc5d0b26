#include "models/groot_n17_views.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/strings.h"

enum {
    USUAL_SIDE = 256,
    USUAL_CROP = 230,
    MAX_VIEW_SIDE = 4096
};

/* A session takes frames at least this much longer than wide, or the other way round. */
#define LEAST_ASPECT 2.0
#define MOST_ASPECT 200.0 /* Qwen3-VL's own limit */

/* ---- Order ---- */

/* A policy's cameras usually have the names that its rename map gives, but may have the robot's. */
static const char *renamed_key(Json renames, const char *key)
{
    for (JsonCursor c = json_fields(renames); json_next(&c);)
        if (strcmp(json_text(c.field, ""), key) == 0)
            return key;
    return json_text(json_field(renames, key), key);
}

static bool add_view(ViewOrder *order, const char *const *names, const char *wanted)
{
    for (size_t camera = 0; names[camera] && order->count < MAX_CAMERAS; camera++) {
        if (strcmp(names[camera], wanted) == 0) {
            order->cameras[order->count++] = camera;
            return true;
        }
    }
    return false;
}

static void add_listed_views(ViewOrder *order, const PolicySource *source, const char *const *names,
                             Json keys)
{
    Listing unmatched = {0};
    for (size_t i = 0; i < json_length(keys); i++) {
        const char *key = json_text(json_item(keys, i), "");
        bool is_wrist = strcmp(key, "wrist_image") == 0;
        if (!add_view(order, names, path_format(CAMERA_PREFIX "%s", key).text) &&
            !(is_wrist && add_view(order, names, CAMERA_PREFIX "image2")))
            listing_add(&unmatched, "%s", key);
    }

    if (unmatched.text[0])
        add_warning(source->warnings, keys.error, "no camera is named after the video keys %s%s",
                    unmatched.text,
                    order->count ? "" : ", so all go in alphabetical order, as in LeRobot");
}

static void add_sorted_views(ViewOrder *order, const char *const *names)
{
    for (size_t camera = 0; names[camera]; camera++) {
        if (!starts_with(names[camera], "observation.images"))
            continue;

        size_t place = order->count++;
        for (; place > 0 && strcmp(names[order->cameras[place - 1]], names[camera]) > 0; place--)
            order->cameras[place] = order->cameras[place - 1];
        order->cameras[place] = camera;
    }
}

static void warn_of_unseen(const ViewOrder *order, const PolicySource *source)
{
    Listing unseen = {0};
    for (size_t camera = 0; camera < source->features->camera_count; camera++) {
        size_t view = 0;
        while (view < order->count && order->cameras[view] != camera)
            view++;
        if (view == order->count)
            listing_add(&unseen, "%s", source->features->cameras[camera].name);
    }

    if (unseen.text[0])
        add_warning(source->warnings, source->config.error,
                    "as in LeRobot, the policy never looks through %s", unseen.text);
}

ViewOrder order_views(const PolicySource *source, Json keys, size_t repeats)
{
    const ProcessorStep *rename = find_step(source, "rename_observations_processor");
    Json renames = rename ? json_field(rename->config, "rename_map") : (Json){0};
    const char *names[MAX_CAMERAS + 1] = {0};
    for (size_t camera = 0; camera < source->features->camera_count; camera++)
        names[camera] = renamed_key(renames, source->features->cameras[camera].name);

    ViewOrder order = {.repeats = larger(repeats, 1)};
    add_listed_views(&order, source, names, keys);
    if (order.count == 0)
        add_sorted_views(&order, names);
    if (order.count == 0 && !add_view(&order, names, "observation.image"))
        error_set(keys.error, SINEW_BAD_FILE, "%s: GR00T needs a camera named " CAMERA_PREFIX "*",
                  source->config.file);
    if (order.count * order.repeats > MAX_CAMERAS)
        error_set(keys.error, SINEW_UNSUPPORTED,
                  "%s: %zu cameras with a video horizon of %zu make over %d pictures", keys.file,
                  order.count, order.repeats, MAX_CAMERAS);

    warn_of_unseen(&order, source);
    if (order.repeats > 1)
        add_warning(source->warnings, keys.error,
                    "the policy was trained on %zu frames from each camera; as in LeRobot, it "
                    "sees the latest one that many times",
                    order.repeats);
    return order;
}

/* ---- Settings ---- */

static Extent read_extent(Json pair)
{
    if (pair.value && json_length(pair) != 2)
        json_refuse(pair, SINEW_BAD_FILE, "it must be a height and a width");
    size_t height = (size_t)json_integer(json_item(pair, 0), pair.value != NULL, 1, MAX_VIEW_SIDE);
    size_t width = (size_t)json_integer(json_item(pair, 1), pair.value != NULL, 1, MAX_VIEW_SIDE);
    return (Extent){width, height};
}

ViewSteps read_view_steps(Json config)
{
    ViewSteps steps = {
        .target = read_extent(json_field(config, "image_target_size")),
        .edge =
            (size_t)json_integer(json_field(config, "shortest_image_edge"), 0, 0, MAX_VIEW_SIDE),
        .keeps_shape = json_flag(json_field(config, "use_albumentations"), false),
        .pads_to_square = json_flag(json_field(config, "letter_box_transform"), false)};
    if (steps.edge == 0)
        steps.edge = steps.target.height;

    double cropped = (double)read_extent(json_field(config, "image_crop_size")).height;
    steps.crop = json_number(json_field(config, "crop_fraction"),
                             cropped / (double)larger(steps.target.height, 1));
    if (steps.crop <= 0 || steps.crop > 1)
        steps.crop = 1;
    return steps;
}

ViewSteps read_nvidia_view_steps(const PolicySource *source, Json settings)
{
    ViewSteps steps = read_view_steps(settings);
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

Picture make_view(const ViewSteps *steps, Easel *easel, const Picture *frame)
{
    if (steps->target.height == 0)
        return *frame;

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
