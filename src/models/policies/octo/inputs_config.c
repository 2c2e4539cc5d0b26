/* The settings of Octo's observation tokenizers. */
#include <math.h>
#include <string.h>

#include "models/policies/octo/inputs.h"
#include "models/policies/octo/modules.h"

#define BIN_MARGIN 1e-6
#define USUAL_CROP_AREA 0.9f
#define CROP_RATIO_MARGIN 0.05

enum {
    STEM_STRIDE = 16, /* which upstream assumes, whatever the strides */
    MAX_PICTURE_SIDE = 2048,
    MAX_WINDOW = 64,
    MAX_STATE_SIZE = 1024,
    MAX_BINS = 4096
};

static size_t list_length(Json list, size_t fallback)
{
    return list.value ? json_length(list) : fallback;
}

static size_t window_item(Json list, size_t index, int64_t fallback, int64_t least)
{
    return (size_t)json_integer(json_item(list, index), fallback, least, MAX_WINDOW);
}

static void read_stem_layers(Json given, StemConfig *c)
{
    static const size_t usual_widths[MAX_STEM_LAYERS] = {32, 96, 192, 384};
    const size_t usual_count = 4;
    Json sizes = json_field(given, "kernel_sizes");
    Json strides = json_field(given, "strides");
    Json widths = json_field(given, "features");
    Json paddings = json_field(given, "padding");

    /* As Python's zip does, the shortest list decides. */
    size_t count = smaller(list_length(sizes, usual_count), list_length(strides, usual_count));
    count = smaller(count, list_length(widths, usual_count));
    count = smaller(count, list_length(paddings, usual_count));
    if (count > MAX_STEM_LAYERS)
        json_refuse(widths, SINEW_UNSUPPORTED, "a stem may have at most 8 layers");

    c->layer_count = smaller(count, MAX_STEM_LAYERS);
    for (size_t i = 0; i < c->layer_count; i++) {
        c->widths[i] = json_size(json_item(widths, i), usual_widths[i]);
        c->windows[i] = (Window){window_item(sizes, i, 3, 1), window_item(strides, i, 2, 1),
                                 window_item(paddings, i, 1, 0), 1};
    }
}

static void read_encoder(Json spec, OctoInput *camera)
{
    static const char *const options[] = {"use_film",     "patch_size",    "num_features",
                                          "kernel_sizes", "strides",       "features",
                                          "padding",      "img_norm_type", NULL};
    static const struct {
        const char *name;
        int64_t patch, stride;
    } encoders[] = {{"SmallStem16", 16, STEM_STRIDE},
                    {"SmallStem32", 32, STEM_STRIDE},
                    {"SmallStem", 32, STEM_STRIDE},
                    {"PatchEncoder", 32, 1}};
    size_t kind = 0;
    while (kind < COUNT_OF(encoders) && !is_module(spec, encoders[kind].name))
        kind++;
    if (kind == COUNT_OF(encoders)) {
        refuse_module(spec, "SmallStem, SmallStem16, SmallStem32 and PatchEncoder");
        return;
    }

    Json given = module_options(spec, options);
    require_flag(json_field(given, "use_film"), false, OTHER_CHOICE);
    int64_t stride = encoders[kind].stride;
    int64_t patch =
        json_integer(json_field(given, "patch_size"), encoders[kind].patch, stride, MAX_WINDOW);
    camera->encoder_name = encoders[kind].name;
    camera->stem.patch = (size_t)(patch / stride);
    camera->stem.width = json_size(json_field(given, "num_features"), 512);
    if (stride == STEM_STRIDE)
        read_stem_layers(given, &camera->stem);

    Json levels = json_field(given, "img_norm_type");
    camera->has_imagenet_levels = reads_as(levels, "imagenet");
    if (!camera->has_imagenet_levels && strcmp(json_text(levels, "default"), "default") != 0)
        json_refuse(levels, SINEW_BAD_FILE, "it must be default or imagenet");
}

/* The data's settings call image_wrist "wrist". */
static const char *short_name(const char *key)
{
    const char *underscore = strchr(key, '_');
    return underscore ? underscore + 1 : key;
}

/* The mean of training's random crops, or 0 if it had none. */
static float read_crop_area(Json finetune, const char *key)
{
    Json frames = json_field(finetune, "frame_transform_kwargs");
    Json augment = json_field(frames, "image_augment_kwargs");
    if (!frames.value || json_object_is_type(augment.value, json_type_array))
        return strcmp(key, "image_primary") == 0 ? USUAL_CROP_AREA : 0;
    if (!json_has(augment, "augment_order"))
        augment = json_field(augment, short_name(key));

    Json order = json_field(augment, "augment_order");
    bool crops = false;
    for (size_t i = 0; i < json_length(order); i++)
        crops |= reads_as(json_item(order, i), "random_resized_crop");
    if (!crops)
        return 0;

    Json crop = json_required(augment, "random_resized_crop");
    Json scale = json_required(crop, "scale");
    Json ratio = json_required(crop, "ratio");
    double area = (json_number(json_item(scale, 0), 0) + json_number(json_item(scale, 1), 0)) / 2;
    double skew = json_number(json_item(ratio, 0), 0) * json_number(json_item(ratio, 1), 0);
    if (json_length(scale) != 2 || !(area > 0 && area <= 1))
        json_refuse(scale, SINEW_BAD_FILE, "it must be two shares of the frame's area");
    if (!(fabs(skew - 1) <= CROP_RATIO_MARGIN))
        json_refuse(ratio, SINEW_UNSUPPORTED, "sinew's crop keeps the frame's proportions");
    return failed(crop.error) ? 0 : (float)area;
}

/* `shape` is that of the observation's key which the tokenizer reads. */
static OctoInput read_camera(Json spec, Json shape, Json finetune)
{
    static const char *const options[] = {
        "encoder",           "use_token_learner", "num_tokens",
        "conditioning_type", "obs_stack_keys",    "task_stack_keys",
        "task_film_keys",    "proper_pad_mask",   NULL};
    Json given = module_options(spec, options);
    require_flag(json_field(given, "use_token_learner"), false, OTHER_CHOICE);
    require_flag(json_field(given, "proper_pad_mask"), true, OTHER_CHOICE);
    if (json_length(shape) != 3 || json_size(json_item(shape, 2), 0) != COLOURS)
        json_refuse(shape, SINEW_UNSUPPORTED, "sinew takes only pictures of three colours");

    OctoInput camera = {.channels = COLOURS, .crop_area = read_crop_area(finetune, shape.key)};
    camera.grid.height = (size_t)json_integer(json_item(shape, 0), 2, 2, MAX_PICTURE_SIDE);
    camera.grid.width = (size_t)json_integer(json_item(shape, 1), 2, 2, MAX_PICTURE_SIDE);
    read_encoder(json_required(given, "encoder"), &camera);
    camera.tokens = failed(spec.error) ? 1 : grid_rows(stem_grid(&camera.stem, camera.grid));
    if (camera.tokens == 0)
        json_refuse(shape, SINEW_BAD_FILE, "that is too small for its encoder");
    return camera;
}

static const float *read_edges(const PolicySource *source, size_t bins)
{
    Json list = json_required(json_field(source->config, "export"), "bin_edges");
    if (json_length(list) != bins + 1)
        json_refuse(list, SINEW_BAD_FILE, "it must have one more than n_bins");

    float *edges = region_allocate(source->region, bins + 1, sizeof *edges, list.error);
    if (edges)
        read_floats(list, bins + 1, edges);
    return edges;
}

static OctoInput read_state(const PolicySource *source, Json spec, Json shape, OctoBins *bins)
{
    static const char *const options[] = {
        "obs_keys", "discretize", "proper_pad_mask", "n_bins", "bin_type", "low", "high", NULL};
    Json given = module_options(spec, options);
    if (strcmp(shape.key, "proprio") != 0 || json_length(shape) != 1)
        json_refuse(shape, SINEW_UNSUPPORTED, "sinew's only state is the vector \"proprio\"");

    Json type = json_field(given, "bin_type");
    bins->clips = strcmp(json_text(type, "uniform"), "uniform") == 0;
    bins->low = (float)(json_number(json_field(given, "low"), 0) + BIN_MARGIN);
    bins->high = (float)(json_number(json_field(given, "high"), 1) - BIN_MARGIN);
    if (!bins->clips && !reads_as(type, "normal"))
        json_refuse(type, SINEW_BAD_FILE, "it must be uniform or normal");

    size_t count = read_count(json_field(given, "n_bins"), 256, MAX_BINS);
    size_t size = read_count(json_item(shape, 0), 1, MAX_STATE_SIZE);
    if (json_flag(json_field(given, "discretize"), false))
        bins->edges = read_edges(source, count);
    return (OctoInput){.grid = sequence(size), .channels = bins->edges ? count : 1, .tokens = size};
}

/* Octo was pretrained with and without its later cameras. A fine-tune's data say which it had. */
static Camera describe_camera(const PolicySource *source, Json finetune, const char *key,
                              Grid frame, size_t index)
{
    Json sources = json_field(json_field(finetune, "dataset_kwargs"), "image_obs_keys");
    bool was_present = json_field(sources, short_name(key)).value;
    bool was_masked = !was_present && json_has(sources, short_name(key));
    if (was_masked)
        add_warning(source->warnings, sources.error,
                    "the fine-tune never saw %s, so leave that camera out", key);
    return (Camera){region_format(source->region, sources.error, "observation.images.%s", key),
                    frame, .is_optional = was_masked || (index > 0 && !was_present)};
}

OctoInputs read_octo_inputs(const PolicySource *source, Features *features)
{
    Json tokenizers = json_required(json_field(source->config, "model"), "observation_tokenizers");
    Json matches = json_required(json_field(source->config, "export"), "inputs");
    Json finetune = json_field(json_field(source->config, "export"), "finetune");
    OctoInputs inputs = {0};
    OctoInput state = {0};
    for (JsonCursor cursor = json_fields(tokenizers); json_next(&cursor);) {
        Json spec = cursor.field;
        Json matched = json_required(matches, spec.key);
        JsonCursor keys = json_fields(matched);
        bool is_camera = is_module(spec, "ImageTokenizer");
        if (!is_camera && !is_module(spec, "LowdimObsTokenizer"))
            refuse_module(spec, "ImageTokenizer and LowdimObsTokenizer");

        /* Upstream skips a tokenizer that matches nothing, and saves no weights for it. */
        if (!json_next(&keys))
            continue;
        if (keys.next)
            json_refuse(matched, SINEW_UNSUPPORTED, "sinew needs a tokenizer for each input");
        if (is_camera ? inputs.count == MAX_OCTO_CAMERAS : state.name != NULL)
            json_refuse(matches, SINEW_UNSUPPORTED, "the most is 8 cameras and one state");
        if (failed(spec.error))
            break;

        OctoInput *input = is_camera ? &inputs.items[inputs.count] : &state;
        *input = is_camera ? read_camera(spec, keys.field, finetune)
                           : read_state(source, spec, keys.field, &inputs.bins);
        input->name = keep_text(source, spec.key);
        if (is_camera) {
            features->cameras[inputs.count] =
                describe_camera(source, finetune, keys.field.key, input->grid, inputs.count);
            inputs.count++;
        }
    }
    if (inputs.count == 0)
        json_refuse(matches, SINEW_UNSUPPORTED, "sinew's Octo needs a camera");

    features->camera_count = inputs.camera_count = inputs.count;
    features->state_size = state.tokens;
    if (state.name)
        inputs.items[inputs.count++] = state;

    for (size_t colour = 0; colour < COLOURS; colour++)
        for (size_t byte = 0; byte < BYTE_LEVELS; byte++)
            inputs.levels.of[colour][byte] = (float)byte / UINT8_MAX;
    return inputs;
}
