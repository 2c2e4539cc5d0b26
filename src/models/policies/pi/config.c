/* config.json names its networks only by variant, so their sizes come from the tensors. */
#include "models/policies/pi/config.h"

#include <string.h>

#include "format/hub.h"
#include "format/published.h"
#include "models/import/vla_cpp_expert.h"
#include "models/shared/expert.h"

enum {
    USUAL_TOWER_HEADS = 16,
    USUAL_SIDE = 224,
    USUAL_PADDED_WIDTH = 32,
    MAX_PROMPT_WIDTH = 4096,
    MAX_CANVAS_SIDE = 8192
};

const char *const PI_OPTIONS[] = {
    "paligemma_variant", "action_expert_variant", "max_state_dim", "max_action_dim",
    "num_inference_steps", "min_period", "max_period", "image_resolution", "empty_cameras",
    /* These are repeated in the processors. */
    "tokenizer_max_length", "use_relative_actions", "relative_exclude_joints",
    "action_feature_names",
    /* Real-time chunking leaves a chunk alone unless it is given the previous one. */
    "rtc_config", "rtc_training_max_delay",
    /* Only for training, or for PyTorch itself. */
    "time_sampling_beta_alpha", "time_sampling_beta_beta", "time_sampling_scale",
    "time_sampling_offset", "gradient_checkpointing", "freeze_vision_encoder", "train_expert_only",
    "dtype", "compile_model", "compile_mode", NULL};

const char *const OLD_PI0_OPTIONS[] = {
    "max_state_dim", "max_action_dim", "num_steps", "resize_imgs_with_padding", "empty_cameras",
    "adapt_to_pi_aloha", "use_delta_joint_actions_aloha", "use_cache", "proj_width",
    /* This only adds masked padding. */
    "tokenizer_max_length",
    /* Only for training, or for PyTorch itself. */
    "freeze_vision_encoder", "train_expert_only", "train_state_proj", "attention_implementation",
    NULL};

/* ---- Tensors ---- */

/* Keeps the renaming only if `name` is missing without it and found with it. */
static void try_renaming(PiConfig *c, Scope s, const char *name, Renaming renaming)
{
    if (has_parameter(s, name))
        return;

    c->renamings[c->renaming_count] = renaming;
    rename_parameters(s.graph, c->renamings, c->renaming_count + 1);
    c->renaming_count += has_parameter(s, name);
    rename_parameters(s.graph, c->renamings, c->renaming_count);
}

static Scope find_root(PiConfig *c, Scope weights)
{
    /* A conversion from openpi has no "model.", and may have the other policy's time MLP. */
    Scope s = has_parameter(weights, "action_in_proj.weight") ? weights : scope(weights, "model");
    if (c->is_pi05)
        try_renaming(c, s, "time_mlp_in.weight", (Renaming){"time_mlp_", "action_time_mlp_"});
    else
        try_renaming(c, s, "action_time_mlp_in.weight",
                     (Renaming){"action_time_mlp_", "time_mlp_"});

    /* PaliGemma's parts were nested otherwise before transformers 4.52. */
    try_renaming(c, s, PI_TEXT ".layers.0.input_layernorm.weight",
                 (Renaming){"model.language_model.", "language_model.model."});
    try_renaming(c, s, PI_TOWER ".post_layernorm.weight",
                 (Renaming){"paligemma.model.", "paligemma."});
    try_renaming(c, s, PI_BACKBONE ".lm_head.weight",
                 (Renaming){"paligemma.lm_head.", "paligemma.language_model.lm_head."});
    return s;
}

static size_t outputs_of(Scope s, const char *name)
{
    return larger(parameter_shape(s, name).sides[0], 1);
}

/* A layer counts if it has either tensor, so that the lack of one is reported by its name. */
static size_t count_layers(Scope list)
{
    size_t count = 1;
    while (count < MAX_LAYERS &&
           (has_parameter(scope(list, "%zu", count), "self_attn.k_proj.weight") ||
            has_parameter(scope(list, "%zu", count), "self_attn.v_proj.weight")))
        count++;
    return count;
}

/* Every variant has one key head. */
static DecoderConfig read_gemma(Scope s, Json variant)
{
    const char *name = json_text(variant, "gemma_2b");
    if (strcmp(name, "gemma_2b") != 0 && strcmp(name, "gemma_300m") != 0)
        json_refuse(variant, SINEW_UNSUPPORTED, "LeRobot has only gemma_2b and gemma_300m");

    Scope first = scope(s, "layers.0");
    DecoderConfig c = {
        .key_heads = 1, .activation = MAP_GELU_TANH, .epsilon = PI_EPSILON, .gains_add_one = true};
    c.width = outputs_of(first, "mlp.down_proj.weight");
    c.hidden = outputs_of(first, "mlp.up_proj.weight");
    c.head_size = outputs_of(first, "self_attn.k_proj.weight");
    c.heads = larger(outputs_of(first, "self_attn.q_proj.weight") / c.head_size, 1);
    return c;
}

/* Neither the policy's config nor a shape has this, and LeRobot leaves it at PaliGemma's. */
static size_t find_tower_heads(const PolicySource *source)
{
    Error *error = source->config.error;
    Json root = open_imported_backbone(source);
    Path path = sibling_path(source->tokenizer_path, "config.json");
    if (!root.value && source->backbone &&
        !find_model_file(".", source->backbone, "config.json", &path)) {
        add_warning(source->warnings, error,
                    "the backbone \"%.300s\" has no config.json, so the tower gets %d heads",
                    source->backbone, USUAL_TOWER_HEADS);
        return USUAL_TOWER_HEADS;
    }

    if (!root.value)
        root = json_open_if_present(path.text, error);
    Json type = json_field(root, "model_type");
    size_t heads = USUAL_TOWER_HEADS;
    if (reads_as(type, "paligemma"))
        heads =
            json_size(json_field(json_field(root, "vision_config"), "num_attention_heads"), heads);
    else if (source->backbone)
        json_refuse(type, SINEW_BAD_FILE, "this policy's backbone is a paligemma");
    json_close(root);
    return heads;
}

static VitConfig read_tower(Scope s, const PolicySource *source, Grid canvas)
{
    Shape patches = parameter_shape(s, "embeddings.patch_embedding.weight");
    VitConfig c = {.width = larger(patches.sides[0], 1),
                   .patch_size = larger(patches.sides[2], 1),
                   .activation = MAP_GELU_TANH,
                   .epsilon = PI_EPSILON};
    c.hidden = outputs_of(s, "encoder.layers.0.mlp.fc1.weight");
    c.layers = count_layers(scope(s, "encoder.layers"));
    c.side = canvas.width / c.patch_size;
    c.heads = find_tower_heads(source);
    if (c.width % c.heads != 0)
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s: the tower is %zu wide, so it cannot have %zu heads; give a folder with its "
                  "PaliGemma config.json as --backbone",
                  source->folder, c.width, c.heads);
    return c;
}

/* ---- Options ---- */

bool is_old_pi0(const char *folder, Json config)
{
    (void)folder;
    return reads_as(json_field(config, "type"), "pi0") && json_field(config, "proj_width").value;
}

/* It did its own tokenizing and cut nothing, and it denoised only the rows that it would use. */
void prepare_old_pi0(void *policy, const PolicySource *source, Features *features,
                     TokenizerPlan *tokenizer)
{
    (void)policy;
    Json config = source->config;
    require_flag(json_field(config, "adapt_to_pi_aloha"), false, "sinew has that only for SmolVLA");
    require_flag(json_field(config, "use_delta_joint_actions_aloha"), false,
                 "LeRobot has not implemented it");
    require_flag(json_field(config, "use_cache"), true,
                 "LeRobot's expert sees the prefix only through it");
    json_required(config, "resize_imgs_with_padding");

    features->chunk_size = features->action_steps;
    *tokenizer = (TokenizerPlan){
        .name = PALIGEMMA_NAME, .encoding.add_special_tokens = true, .ends_with_newline = true};
}

static PiVersion read_version(const PolicySource *source, bool is_pi05)
{
    bool is_early = source->trained_with > 0 && source->trained_with < 4;
    if (is_old_pi0(source->folder, source->config) || (is_early && !is_pi05))
        return PI_LEROBOT_0_3;
    if (source->trained_with)
        return source->trained_with < 5 ? PI_LEROBOT_0_4 : PI_LEROBOT_0_5_ON;

    /* LeRobot 0.5.1 added this field. 0.5.0 changed the inputs, but not the config. */
    if (!json_field(source->config, "use_relative_actions").value)
        add_warning(source->warnings, source->config.error,
                    "this checkpoint is from LeRobot 0.4 or %s, which pad %s differently, and "
                    "does not say which; assuming 0.5, so pass --trained-with 0.4 if that trained "
                    "it, or --trained-with 0.5 to confirm",
                    is_lone_gguf(source) ? "a later one" : "0.5.0",
                    is_pi05 ? "frames and the prompt's state" : "frames");
    return PI_LEROBOT_0_5_ON;
}

static Grid read_canvas(Json size)
{
    Grid sides = size.value ? read_sides(size, MAX_CANVAS_SIDE) : (Grid){USUAL_SIDE, USUAL_SIDE};
    if (sides.width != sides.height)
        json_refuse(size, SINEW_BAD_FILE, "it must be the two sides of a square");
    return sides;
}

static size_t read_prompt_width(const PolicySource *source, PiVersion version)
{
    Json step = required_step(source, PI_STATE_STEP).config;
    require_step_order(source, "normalizer_processor", PI_STATE_STEP);
    require_step_order(source, PI_STATE_STEP, "tokenizer_processor");

    require_text(json_field(step, "task_key"), "task", "the prompt is made from the task");

    /* LeRobot reloads the step with its own width, and not the policy's. */
    size_t padded =
        read_count(json_field(step, "max_state_dim"), USUAL_PADDED_WIDTH, MAX_PROMPT_WIDTH);
    return larger(source->features->state_size, version == PI_LEROBOT_0_4 ? padded : 0);
}

static void read_options(PiConfig *c, const PolicySource *source)
{
    Json config = source->config;
    const Features *features = source->features;
    const char *type = json_text(json_field(config, "type"), "");
    c->is_pi05 = strcmp(type, "pi05") == 0;
    if (features->camera_count == 0 || features->state_size == 0)
        error_set(config.error, SINEW_BAD_FILE, "%s: %s needs a camera and observation.state",
                  config.file, type);

    c->version = read_version(source, c->is_pi05);
    bool is_old = is_old_pi0(source->folder, config);
    c->canvas =
        read_canvas(json_field(config, is_old ? "resize_imgs_with_padding" : "image_resolution"));
    c->steps = read_solver_steps(
        source, json_field(config, is_old ? "num_steps" : "num_inference_steps"), 10);
    c->flow = read_expert_flow(config, c->steps.taken);

    c->action_width = read_padded_width(json_field(config, "max_action_dim"), USUAL_PADDED_WIDTH,
                                        features->action_size);
    c->state_width = c->is_pi05 ? read_prompt_width(source, c->version)
                                : read_padded_width(json_field(config, "max_state_dim"),
                                                    USUAL_PADDED_WIDTH, features->state_size);
}

Scope read_pi_config(PiConfig *c, const PolicySource *source)
{
    read_options(c, source);

    Scope s = find_root(c, source->weights);
    Scope text = scope(s, PI_TEXT);
    Scope expert = scope(s, PI_EXPERT ".model");
    c->tower = read_tower(scope(s, PI_TOWER), source, c->canvas);
    c->text = read_gemma(text, json_field(source->config, "paligemma_variant"));
    c->expert = read_gemma(expert, json_field(source->config, "action_expert_variant"));

    /* The expert reads the prefix's keys layer by layer, so its tensors are held to these. */
    c->layers = larger(count_layers(scope(text, "layers")), count_layers(scope(expert, "layers")));
    c->expert.head_size = c->text.head_size;
    return s;
}
