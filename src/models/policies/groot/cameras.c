#include "models/policies/groot/cameras.h"

#include <string.h>

#include "base/file.h"
#include "base/strings.h"

/* A policy's cameras usually have the names that its rename map gives, but may have the robot's. */
static const char *renamed_key(Json renames, const char *key)
{
    for (JsonCursor c = json_fields(renames); json_next(&c);)
        if (reads_as(c.field, key))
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

/* A fine-tune declares its base's cameras, but was trained on its dataset's, in the order of their
 * own names. Only the steps' statistics show those. */
static void refuse_undeclared(const PolicySource *source, const char *const *names, Json renames)
{
    for (const ProcessorStep *step = source->steps; step < source->steps + source->step_count;
         step++) {
        for (size_t i = 0; !step->is_after_policy && i < step->state->count; i++) {
            const char *statistic = step->state->tensors[i].name;
            if (!starts_with(statistic, CAMERA_PREFIX))
                continue;

            Path key = path_format("%.*s", (int)(strrchr(statistic, '.') - statistic), statistic);
            if (!is_listed(names, renamed_key(renames, key.text)))
                error_set(source->config.error, SINEW_BAD_FILE,
                          "%s: the statistics show that %.200s was trained on, but input_features "
                          "lacks it; list the dataset's cameras there",
                          source->config.file, key.text);
        }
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
    if (order.count == 0) {
        refuse_undeclared(source, names, renames);
        add_sorted_views(&order, names);
    }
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

void put_views_first(ViewOrder *order, Features *features)
{
    const Features declared = *features;
    size_t ranks[MAX_CAMERAS] = {0}; /* from 1, once a camera has its place */
    size_t placed = 0;
    for (size_t i = 0; i < order->count + declared.camera_count; i++) {
        size_t camera = i < order->count ? order->cameras[i] : i - order->count;
        if (ranks[camera] == 0) {
            features->cameras[placed] = declared.cameras[camera];
            ranks[camera] = ++placed;
        }
        if (i < order->count)
            order->cameras[i] = ranks[camera] - 1;
    }
}

void sort_groot_cameras(const PolicySource *source, Features *features)
{
    Json no_keys = {.file = source->config.file, .error = source->config.error};
    ViewOrder order = order_views(source, no_keys, 1);
    put_views_first(&order, features);
    features->camera_count = order.count;
}
