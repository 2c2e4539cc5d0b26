#include "models/policies/evo1/config.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/bits.h"
#include "models/backbones/files.h"

#define PAD_STATE_STEP "evo1_pad_state_processor"
#define ACTION_STEP "evo1_action_processor"

const char *const EVO1_OPTIONS[] = {
    "max_state_dim", "max_action_dim", "max_views", "image_resolution", "empty_cameras",
    "postprocess_action_dim", "binarize_gripper", "gripper_index", "gripper_threshold",
    "gripper_below_threshold_value", "gripper_above_threshold_value", "vlm_model_name",
    "vlm_num_layers", "max_text_length", "action_head", "embed_dim", "hidden_dim",
    "state_hidden_dim", "num_heads", "num_layers", "num_inference_timesteps", "num_categories",
    "return_cls_only", "embodiment_id_field", "default_embodiment_id",
    /* About training, PyTorch's own execution, or how LeRobot's callers pass things. */
    "training_stage", "apply_training_stage_defaults", "finetune_vlm", "finetune_language_model",
    "finetune_vision_model", "finetune_action_head", "dropout", "enable_gradient_checkpointing",
    "gradient_checkpointing_use_reentrant", "vlm_dtype", "use_flash_attn", "task_field",
    "rtc_config", NULL};

const char *const EVO1_PRE_STEPS[] = {PAD_STATE_STEP, "evo1_pad_action_processor", NULL};
const char *const EVO1_POST_STEPS[] = {ACTION_STEP, NULL};

static const char *backbone_name(Json config)
{
    return json_text(json_field(config, "vlm_model_name"), "OpenGVLab/InternVL3-1B-hf");
}

/* One past the last column of a state's statistic that differs from its padding. */
static size_t unpadded_size(const PolicySource *source, const Tensor *tensor, float padding)
{
    size_t size = tensor && tensor->type != ELEMENT_OTHER ? shape_elements(tensor->shape) : 0;
    float *values = region_allocate(source->region, size, sizeof(float), source->config.error);
    if (!values || size == 0)
        return 0;

    tensor_read(tensor, values);
    if (!isfinite(largest_magnitude(values, size)))
        error_set(source->config.error, SINEW_BAD_FILE, "%s: the statistics %s are not finite",
                  source->folder, tensor->name);

    while (size > 0 && values[size - 1] == padding)
        size--;
    return size;
}

/* A fine-tune declares its base's size, but its statistics show where the padding starts. Only a
 * deviation can shorten the state: a joint may well range from -1 to 1. */
static size_t trained_state_size(const PolicySource *source, size_t declared)
{
    const ProcessorStep *step = find_step(source, "normalizer_processor");
    if (!step)
        return declared;

    const TensorSet *set = step->state;
    size_t varied = unpadded_size(source, tensor_set_find(set, "observation.state.std"), 1);
    size_t low = unpadded_size(source, tensor_set_find(set, "observation.state.min"), -1);
    size_t high = unpadded_size(source, tensor_set_find(set, "observation.state.max"), 1);
    return larger(varied ? varied : declared, larger(low, high));
}

static void read_widths(const PolicySource *source, Features *features, Evo1Config *c)
{
    Json config = source->config;
    features->state_size = trained_state_size(source, features->state_size);
    if (features->state_size == 0)
        error_set(config.error, SINEW_BAD_FILE, "%s: Evo-1 needs the input observation.state",
                  config.file);

    c->state_width =
        read_padded_width(json_field(config, "max_state_dim"), 24, features->state_size);
    c->moving_columns = features->action_size;
    c->action_width =
        read_padded_width(json_field(config, "max_action_dim"), 24, c->moving_columns);
    features->action_size = read_count(json_field(config, "postprocess_action_dim"),
                                       c->moving_columns, c->action_width);

    const ProcessorStep *padding = find_step(source, PAD_STATE_STEP);
    if (padding && json_size(json_field(padding->config, "max_state_dim"), 24) != c->state_width)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: max_state_dim of " PAD_STATE_STEP " differs from that of config.json",
                  padding->config.file);
}

/* LeRobot builds the action step anew from the config, whatever that step saved. */
static Evo1Gripper read_gripper(Json config, size_t action_size)
{
    Evo1Gripper gripper = {.is_binary = json_flag(json_field(config, "binarize_gripper"), false)};
    if (!gripper.is_binary)
        return gripper;

    gripper.column = (size_t)json_integer(json_field(config, "gripper_index"), 6, 0, INT32_MAX);
    gripper.threshold = read_float(json_field(config, "gripper_threshold"), 0.5f);
    gripper.below = read_float(json_field(config, "gripper_below_threshold_value"), 1);
    gripper.above = read_float(json_field(config, "gripper_above_threshold_value"), -1);
    if (gripper.column >= action_size)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: gripper_index is %zu, but an action has only %zu values", config.file,
                  gripper.column, action_size);
    return gripper;
}

/* A config that names a field for the id was trained on several, so its default says nothing. */
static size_t read_category(const PolicySource *source, size_t categories)
{
    Json config = source->config;
    const char *choice = source->embodiment;
    if (!choice) {
        if (categories > 1 && json_text(json_field(config, "embodiment_id_field"), "")[0])
            error_set(config.error, SINEW_BAD_INPUT,
                      "the policy has the embodiments 0 to %zu; choose one with --embodiment",
                      categories - 1);
        return (size_t)json_integer(json_field(config, "default_embodiment_id"), 0, 0,
                                    (int64_t)categories - 1);
    }

    char *end = NULL;
    size_t category = strtoul(choice, &end, 10);
    if (isdigit((unsigned char)choice[0]) && *end == '\0' && category < categories)
        return category;

    error_set(config.error, SINEW_BAD_INPUT,
              "unknown embodiment \"%.100s\"; the policy has the embodiments 0 to %zu", choice,
              categories - 1);
    return 0;
}

Evo1Config read_evo1_head(Json config)
{
    Json head = json_field(config, "action_head");
    if (strcasecmp(json_text(head, "flowmatching"), "flowmatching") != 0)
        json_refuse(head, SINEW_UNSUPPORTED, "Evo-1 has only the flowmatching head");

    Evo1Config c = {.width = json_size(json_field(config, "embed_dim"), 896),
                    .heads = json_size(json_field(config, "num_heads"), 8),
                    .layers = read_layer_count(json_field(config, "num_layers"), 8),
                    .hidden = json_size(json_field(config, "hidden_dim"), 1024),
                    .state_hidden = json_size(json_field(config, "state_hidden_dim"), 1024),
                    .categories = json_size(json_field(config, "num_categories"), 1),
                    .last_time = EVO1_TIME_ROWS - 1};
    if (c.width % c.heads != 0)
        error_set(config.error, SINEW_BAD_FILE, "%s: embed_dim must be a multiple of num_heads",
                  config.file);
    return c;
}

Evo1Config read_evo1_config(const PolicySource *source, Features *features,
                            TokenizerPlan *tokenizer)
{
    Json config = source->config;
    Evo1Config c = read_evo1_head(config);
    c.category = read_category(source, c.categories);
    c.steps = read_solver_steps(source, json_field(config, "num_inference_timesteps"), 32);
    read_widths(source, features, &c);
    c.gripper = read_gripper(config, features->action_size);
    require_step_order(source, "unnormalizer_processor", ACTION_STEP);
    require_step_order(source, "absolute_actions_processor", ACTION_STEP);

    c.max_tokens = read_count(json_field(config, "max_text_length"), 1024, 1 << 16);
    tokenizer->name = keep_text(source, backbone_name(config));
    tokenizer->encoding = (EncodeOptions){.add_special_tokens = true, .max_tokens = c.max_tokens};
    return c;
}

void check_evo1_backbone(Json config, const Evo1Config *c, const InternVl *vlm)
{
    const InternVlConfig *backbone = &vlm->config;
    if (c->width != backbone->text.block.width)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: embed_dim is %zu, but the backbone's hidden_size is %zu", config.file,
                  c->width, backbone->text.block.width);

    size_t marks = size_product(vlm->views, backbone->view_tokens);
    if (marks >= c->max_tokens)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: max_text_length is %zu, but the views alone take over %zu tokens",
                  config.file, c->max_tokens, marks);
    if (backbone->text.has_dynamic_rope && c->max_tokens > backbone->text.context_length)
        error_set(config.error, SINEW_UNSUPPORTED,
                  "%s: max_text_length passes the backbone's max_position_embeddings, where its "
                  "dynamic RoPE sets in",
                  config.file);
}

static void check_backbone(const PolicySource *source, const Evo1Config *c, const InternVl *vlm)
{
    Json config = source->config;
    const InternVlConfig *backbone = &vlm->config;
    size_t side = read_square_side(json_field(config, "image_resolution"), 448);
    if (side != backbone->view_side)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: image_resolution is %zu, but the backbone's image_size is %zu", config.file,
                  side, backbone->view_side);
    check_evo1_backbone(config, c, vlm);

    int32_t token = -1;
    if (!tokenizer_find(source->tokenizer, INTERNVL_PICTURE_TOKEN, &token) ||
        token != backbone->picture_token)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s must give " INTERNVL_PICTURE_TOKEN " the backbone's image_token_id, %d",
                  source->tokenizer_path, (int)backbone->picture_token);
}

void read_evo1_backbone(const PolicySource *source, const Evo1Config *config, InternVl *vlm)
{
    Json root = source->config;
    Path path;
    if (!find_backbone_config(source, backbone_name(root), false, &path))
        return;

    Json file = json_open(path.text, root.error);
    vlm->config = read_internvl_config(source->weights.graph, file);
    json_close(file);

    /* A null keeps every layer, but an absent key means LeRobot's default. */
    bool is_absent = !json_has(root, "vlm_num_layers");
    size_t kept = json_size(json_field(root, "vlm_num_layers"), is_absent ? 14 : MAX_LAYERS);
    vlm->config.text.layers = smaller(vlm->config.text.layers, kept);
    vlm->keeps_only_last_row = json_flag(json_field(root, "return_cls_only"), false);

    vlm->views = read_count(json_field(root, "max_views"), 3, MAX_CAMERAS);
    size_t cameras = source->features->camera_count;
    if (cameras == 0 || cameras > vlm->views)
        error_set(root.error, SINEW_BAD_FILE,
                  "%s: there are %zu cameras, but Evo-1 takes from 1 to max_views, which is %zu",
                  root.file, cameras, vlm->views);
    check_backbone(source, config, vlm);
}
