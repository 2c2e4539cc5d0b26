/* The part of config.json that all LeRobot policies share. */
#include <string.h>

#include "api/overlap.h"
#include "base/strings.h"

enum {
    MAX_VECTOR_SIZE = 1 << 16 /* of a state or an action */
};

static const char *const SHARED_OPTIONS[] = {
    "type", "n_obs_steps", "input_features", "output_features", "chunk_size", "n_action_steps",
    "normalization_mapping", "use_peft",
    /* About training, the hub, or PyTorch's own execution. */
    "device", "use_amp", "push_to_hub", "repo_id", "private", "tags", "license", "pretrained_path",
    "pretrained_revision", NULL};

/* Forks and later versions of LeRobot add options. A switch that is on surely changes something. */
static void judge_unknown_option(Json option, Listing *ignored)
{
    if (json_object_is_type(option.value, json_type_boolean)) {
        if (json_flag(option, false))
            json_refuse(option, SINEW_UNSUPPORTED,
                        "sinew does not know this option; remove it if only training uses it");
        return;
    }

    if (option.value)
        listing_add(ignored, "%s", option.key);
}

/* They share one warning, so that no number of them can crowd out the others. */
static void judge_unknown_options(sinew_model *model, Json config)
{
    Listing ignored = {0};
    for (JsonCursor cursor = json_fields(config); json_next(&cursor);) {
        const char *key = cursor.field.key;
        if (!is_listed(SHARED_OPTIONS, key) && !is_listed(model->architecture->options, key) &&
            !starts_with(key, "optimizer_") && !starts_with(key, "scheduler_"))
            judge_unknown_option(cursor.field, &ignored);
    }

    if (ignored.text[0])
        add_warning(&model->warnings, config.error,
                    "%s: unknown options are ignored, and `sinew check --reference` shows whether "
                    "that matters: %s",
                    config.file, ignored.text);
}

static size_t read_vector_size(Json feature)
{
    Json shape = json_required(feature, "shape");
    if (json_length(shape) != 1 || !json_item(shape, 0).value)
        json_refuse(feature, SINEW_UNSUPPORTED, "its shape must be one number");
    return read_count(json_item(shape, 0), 1, MAX_VECTOR_SIZE);
}

static void read_camera(sinew_model *model, Json feature)
{
    Features *features = &model->features;
    bool is_placeholder =
        starts_with(feature.key, "observation.images.empty_camera_") && features->empty_cameras > 0;

    Json shape = json_required(feature, "shape");
    size_t sides[3];
    for (size_t axis = 0; axis < COUNT_OF(sides); axis++)
        sides[axis] = (size_t)json_integer(json_item(shape, axis), 0, 1, MAX_FRAME_SIDE);

    /* Some datasets declare their colours last. Policies never read this shape, so both work. */
    Grid frame = sides[0] == COLOURS ? (Grid){sides[1], sides[2]} : (Grid){sides[0], sides[1]};
    if (json_length(shape) != 3 || (sides[0] != COLOURS && sides[2] != COLOURS) ||
        grid_rows(frame) == 0)
        json_refuse(feature, SINEW_UNSUPPORTED, "a camera's shape must be 3, height, width");
    else if (features->camera_count == MAX_CAMERAS)
        json_refuse(feature, SINEW_UNSUPPORTED, "a policy may have at most 32 cameras");
    else
        features->cameras[features->camera_count++] =
            (Camera){region_format(&model->region, feature.error, "%s", feature.key), frame,
                     .is_placeholder = is_placeholder};
}

/* LeRobot's policies read one robot state and one environment state, and pass over other inputs. */
static void read_input(sinew_model *model, Json feature)
{
    const char *type = json_text(json_required(feature, "type"), "");
    if (strcmp(type, "VISUAL") == 0)
        read_camera(model, feature);
    else if (strcmp(type, "STATE") == 0 && strcmp(feature.key, STATE_KEY) == 0)
        model->features.state_size = read_vector_size(feature);
    else if (strcmp(type, "ENV") == 0 && strcmp(feature.key, ENVIRONMENT_KEY) == 0 &&
             model->architecture->reads_environment)
        model->features.environment_size = read_vector_size(feature);
}

static void read_ensembling(Features *features, Json coefficient)
{
    features->ensembles = coefficient.value != NULL;
    features->ensemble_coefficient = json_number(coefficient, 0);
    if (features->ensembles && features->action_steps != 1)
        json_refuse(coefficient, SINEW_BAD_FILE, "ensembling needs n_action_steps to be 1");
}

/* They are copied from the dataset, whose names need not be one for each joint. */
static const char *const *read_action_names(sinew_model *model, Json list)
{
    size_t count = model->features.action_size;
    if (!json_object_is_type(list.value, json_type_array) || json_length(list) != count)
        return NULL;

    const char **names = region_allocate(&model->region, count, sizeof *names, list.error);
    for (size_t i = 0; names && i < count; i++) {
        Json name = json_item(list, i);
        if (!json_object_is_type(name.value, json_type_string))
            return NULL;
        names[i] = region_format(&model->region, list.error, "%s", json_text(name, ""));
    }
    return names;
}

bool read_policy_config(sinew_model *model, Json config)
{
    const Architecture *architecture = model->architecture;
    judge_unknown_options(model, config);

    Features *features = &model->features;
    features->pads_state = architecture->pads_state;
    if (is_listed(architecture->options, "empty_cameras"))
        features->empty_cameras =
            (size_t)json_integer(json_field(config, "empty_cameras"), 0, 0, MAX_CAMERAS);
    for (JsonCursor c = json_fields(json_required(config, "input_features")); json_next(&c);)
        read_input(model, c.field);

    Json action = json_required(json_required(config, "output_features"), ACTION_KEY);
    features->action_size = read_vector_size(action);
    model->info.action_names = read_action_names(model, json_field(config, "action_feature_names"));
    features->chunk_size =
        (size_t)json_integer(json_field(config, "chunk_size"),
                             (int64_t)architecture->default_chunk_size, 1, MAX_CHUNK_SIZE);

    int64_t chunk_size = (int64_t)features->chunk_size;
    Json steps = json_field(config, "n_action_steps");
    features->action_steps = (size_t)json_integer(steps, chunk_size, 1, chunk_size);
    if (is_listed(architecture->options, "temporal_ensemble_coeff"))
        read_ensembling(features, json_field(config, "temporal_ensemble_coeff"));

    if (is_listed(architecture->options, "rtc_config"))
        features->guidance = read_guidance(config);

    Json history = json_field(config, "n_obs_steps");
    if (!architecture->remember && json_size(history, 1) != 1)
        json_refuse(history, SINEW_UNSUPPORTED, "this policy sees one observation at a time");
    return !failed(config.error);
}
