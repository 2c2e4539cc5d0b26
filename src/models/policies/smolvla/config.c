#include "models/policies/smolvla/config.h"

#include <math.h>
#include <string.h>

#include "format/hub.h"
#include "format/published.h"
#include "models/backbones/files.h"
#include "models/import/vla_cpp_expert.h"
#include "models/policies/smolvla/aloha.h"
#include "models/shared/expert.h"

enum {
    MAX_CANVAS_SIDE = 8192,
    HIDDEN_MULTIPLE = 256
};

const char *const SMOLVLA_OPTIONS[] = {
    "max_state_dim", "max_action_dim", "resize_imgs_with_padding", "empty_cameras",
    "adapt_to_pi_aloha", "use_delta_joint_actions_aloha", "num_steps", "use_cache",
    "vlm_model_name", "add_image_special_tokens", "attention_mode", "num_expert_layers",
    "num_vlm_layers", "self_attn_every_n_layers", "expert_width_multiplier", "min_period",
    "max_period",
    /* These only add masked padding, or are repeated in the preprocessor. */
    "prefix_length", "pad_language_to", "tokenizer_max_length",
    /* Real-time chunking leaves a chunk alone unless it is given the previous one. */
    "rtc_config",
    /* Only for training, or for PyTorch itself. */
    "freeze_vision_encoder", "train_expert_only", "train_state_proj", "load_vlm_weights",
    "compile_model", "compile_mode", NULL};

/* Counts for which LeRobot takes 0 or less to mean "not set". */
static size_t read_optional_count(Json count, int64_t fallback)
{
    int64_t value = json_integer(count, fallback, INT32_MIN, INT32_MAX);
    return value > 0 ? (size_t)value : 0;
}

static void read_expert_width(SmolVlaConfig *c, Json config)
{
    Json multiplier = json_field(config, "expert_width_multiplier");
    double width = (double)c->vlm.text.width * json_number(multiplier, 0.75);
    if (!(width >= 2 && width < 1 << 24) || (size_t)width % 2 != 0) {
        json_refuse(multiplier, SINEW_BAD_FILE, "the expert's width must come out even");
        width = 2;
    }

    c->expert = c->vlm.text;
    c->expert.width = (size_t)width;
    c->expert.hidden = round_up(4 * (2 * c->expert.width / 3), HIDDEN_MULTIPLE);
}

static void read_layer_pattern(SmolVlaConfig *c, Json config)
{
    size_t kept = read_optional_count(json_field(config, "num_vlm_layers"), 16);
    size_t layers = c->vlm.text_layers = smaller(kept ? kept : SIZE_MAX, c->vlm.text_layers);

    bool crosses = strstr(json_text(json_field(config, "attention_mode"), "cross_attn"), "cross");
    size_t spacing = read_optional_count(json_field(config, "self_attn_every_n_layers"), 2);
    c->self_attention_spacing = crosses ? spacing : 1;

    Json count = json_field(config, "num_expert_layers");
    size_t expert_layers = read_optional_count(count, -1);
    c->expert_spacing = 1;
    if (expert_layers > 0 && layers >= expert_layers && layers % expert_layers == 0)
        c->expert_spacing = layers / expert_layers;
    else if (expert_layers > 0)
        json_refuse(count, SINEW_BAD_FILE, "it must divide the number of VLM layers");

    /* LeRobot shapes an expert layer by its own index, but runs it by the VLM's. */
    bool is_square = c->expert.width == c->expert.key_heads * c->expert.head_size;
    for (size_t layer = 0; layer < layers; layer++) {
        bool is_present = layer % c->expert_spacing == 0;
        bool is_shaped_for_self = is_present && attends_to_itself(c, layer / c->expert_spacing);
        if (attends_to_itself(c, layer) != is_shaped_for_self && !(is_present && is_square))
            json_refuse(count, SINEW_UNSUPPORTED,
                        "LeRobot itself cannot run that with this pattern of attention");
    }
}

static Grid read_canvas(Json config)
{
    Json size = json_field(config, "resize_imgs_with_padding");
    if (!json_has(config, size.key))
        return (Grid){512, 512};

    if (json_length(size) != 2)
        json_refuse(size, SINEW_BAD_FILE, "it must be a width and a height");
    size_t width = read_count(json_item(size, 0), 1, MAX_CANVAS_SIDE);
    return (Grid){read_count(json_item(size, 1), 1, MAX_CANVAS_SIDE), width};
}

/* Upstream takes the patches to be a square, whatever the canvas. */
static size_t read_shuffle_side(const SmolVlaConfig *c, Json config)
{
    size_t patches = grid_rows(vit_grid(&c->vlm.tower, c->canvas));
    size_t side = (size_t)sqrt((double)patches);
    if (side == 0 || side * side != patches || side % c->vlm.shuffle_factor != 0)
        json_refuse(json_field(config, "resize_imgs_with_padding"), SINEW_BAD_FILE,
                    "its patches must form a square that the backbone's scale_factor divides");
    return side;
}

static int32_t find_special_token(const PolicySource *source, const char *role, const char *usual)
{
    const char *spelling = json_text(json_field(source->tokenizer_settings, role), usual);
    int32_t id = 0;
    if (!tokenizer_find(source->tokenizer, spelling, &id))
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s has no token %s, which add_image_special_tokens needs",
                  source->tokenizer_path, spelling);
    return id;
}

static void refuse_what_upstream_cannot_run(const SmolVlaConfig *c, const PolicySource *source)
{
    const Features *features = source->features;
    Json config = source->config;
    if (features->camera_count == 0 || features->state_size == 0)
        error_set(config.error, SINEW_BAD_FILE, "%s: SmolVLA needs a camera and observation.state",
                  config.file);

    require_flag(json_field(config, "use_delta_joint_actions_aloha"), false,
                 "LeRobot has not implemented it");

    require_flag(json_field(config, "use_cache"), true,
                 "LeRobot's expert sees the prefix only through it");

    if (c->adapts_aloha && smaller(features->state_size, features->action_size) < ALOHA_JOINTS)
        json_refuse(json_field(config, "adapt_to_pi_aloha"), SINEW_BAD_FILE, "it needs 14 joints");
}

/* Nearly every SmolVLA has this backbone, so its folder should not need a second file to run. */
static const SmolVlmConfig DEFAULT_BACKBONE = {.tower = {.width = 768,
                                                         .hidden = 3072,
                                                         .heads = 12,
                                                         .layers = 12,
                                                         .patch_size = 16,
                                                         .side = 32,
                                                         .activation = MAP_GELU_TANH,
                                                         .epsilon = 1e-6f},
                                               .shuffle_factor = 4,
                                               .text = {.width = 960,
                                                        .hidden = 2560,
                                                        .heads = 15,
                                                        .key_heads = 5,
                                                        .head_size = 64,
                                                        .activation = MAP_SILU,
                                                        .epsilon = 1e-5f},
                                               .text_layers = 32,
                                               .vocabulary = 49280};

static SmolVlmConfig read_backbone(const PolicySource *source)
{
    Path path; /* which messages about the root quote */
    Json root = open_imported_backbone(source);
    if (!root.value) {
        const char *name = json_text(json_field(source->config, "vlm_model_name"), SMOLVLM_NAME);
        if (!find_backbone_config(source, name, names_model(name, SMOLVLA_BACKBONE), &path))
            return DEFAULT_BACKBONE;
        root = json_open(path.text, source->config.error);
    }

    SmolVlmConfig c = read_smolvlm_config(root);
    json_close(root);
    return c;
}

SmolVlaConfig read_smolvla_config(const PolicySource *source)
{
    Json config = source->config;
    SmolVlaConfig c = {.vlm = read_backbone(source)};
    read_expert_width(&c, config);
    read_layer_pattern(&c, config);
    c.steps = read_solver_steps(source, json_field(config, "num_steps"), 10);
    c.flow = read_expert_flow(config, c.steps.taken);
    c.canvas = read_canvas(config);
    c.shuffle_side = read_shuffle_side(&c, config);

    const Features *features = source->features;
    c.state_width =
        read_padded_width(json_field(config, "max_state_dim"), 32, features->state_size);
    c.action_width =
        read_padded_width(json_field(config, "max_action_dim"), 32, features->action_size);
    c.adapts_aloha = json_flag(json_field(config, "adapt_to_pi_aloha"), false);

    c.marks_images = json_flag(json_field(config, "add_image_special_tokens"), false);
    if (c.marks_images) {
        c.around_image_token =
            find_special_token(source, "fake_image_token", "<fake_token_around_image>");
        c.global_image_token = find_special_token(source, "global_image_token", "<global-img>");
    }

    refuse_what_upstream_cannot_run(&c, source);
    return c;
}
