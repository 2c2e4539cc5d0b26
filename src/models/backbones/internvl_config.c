/* The fallbacks are those of transformers, which may leave them out of the file. */
#include "models/backbones/internvl_config.h"

#include <math.h>
#include <string.h>

size_t read_square_side(Json sides, size_t fallback)
{
    if (!json_object_is_type(sides.value, json_type_array))
        return json_size(sides, fallback);

    size_t side = json_size(json_item(sides, 0), fallback);
    if (json_length(sides) != 2 || json_size(json_item(sides, 1), fallback) != side)
        json_refuse(sides, SINEW_UNSUPPORTED, "it must be a square");
    return side;
}

static bool reads_rms_norm(Json type)
{
    static const char *const names[] = {"layer_norm", "rms_norm", NULL};
    return read_choice(type, names, "it must be layer_norm or rms_norm") == 1;
}

static VitConfig read_tower(Json config)
{
    Json width = json_field(config, "hidden_size");
    VitConfig tower = {.width = json_size(width, 1024),
                       .hidden = json_size(json_field(config, "intermediate_size"), 4096),
                       .heads = json_size(json_field(config, "num_attention_heads"), 16),
                       .layers = read_layer_count(json_field(config, "num_hidden_layers"), 24),
                       .patch_size = read_square_side(json_field(config, "patch_size"), 14),
                       .activation = read_activation(json_field(config, "hidden_act"), MAP_GELU),
                       .epsilon = read_unsigned(json_field(config, "layer_norm_eps"), 1e-6f),
                       .uses_rms_norm = reads_rms_norm(json_field(config, "norm_type")),
                       .norms_queries = json_flag(json_field(config, "use_qk_norm"), false),
                       .lacks_head_bias = !json_flag(json_field(config, "attention_bias"), false)};

    json_integer(json_field(config, "num_channels"), COLOURS, COLOURS, COLOURS);
    if (tower.width % tower.heads != 0)
        json_refuse(width, SINEW_BAD_FILE, "it must be a multiple of num_attention_heads");
    return tower;
}

/* The index is Python's, into the embeddings and then each layer's result. */
static int64_t read_feature_layer(Json layer, InternVlConfig *c)
{
    int64_t layers = (int64_t)c->tower.layers;
    int64_t index = json_integer(layer, -1, -layers - 1, layers);
    c->read_layers = (size_t)(index < 0 ? layers + 1 + index : index);
    return index;
}

static void read_feature_choice(Json root, Json vision, InternVlConfig *c)
{
    int64_t index = read_feature_layer(json_field(root, "vision_feature_layer"), c);
    c->ends_with_norm = index == -1 && !json_flag(json_field(vision, "use_mean_pooling"), true);

    require_text(json_field(root, "vision_feature_select_strategy"), "default",
                 "the class token has no place among the patches");
}

static void read_shuffle(Json root, InternVlConfig *c)
{
    Json ratio = json_field(root, "downsample_ratio");
    double factor = 1 / json_number(ratio, 0.5);
    bool is_whole = factor >= 1 && factor <= (double)c->tower.side && factor == floor(factor);
    c->shuffle_factor = is_whole ? (size_t)factor : 1;
    if (!is_whole || c->tower.side % c->shuffle_factor != 0)
        json_refuse(ratio, SINEW_BAD_FILE, "its inverse must divide the patches across a picture");

    size_t across = c->tower.side / c->shuffle_factor;
    c->view_tokens = across * across;
}

static void check_view_tokens(Json root, const InternVlConfig *c)
{
    Json length = json_field(root, "image_seq_length");
    if (json_size(length, 256) != c->view_tokens)
        error_set(root.error, SINEW_BAD_FILE,
                  "%s: image_seq_length is %zu, but a picture gives %zu tokens", root.file,
                  json_size(length, 256), c->view_tokens);
}

static const Family *read_family(Json type)
{
    static const Family *const families[] = {&QWEN2_FAMILY, &QWEN3_FAMILY, &LLAMA_FAMILY};
    for (size_t i = 0; i < COUNT_OF(families); i++)
        if (strcmp(json_text(type, "qwen2"), families[i]->name) == 0)
            return families[i];

    json_refuse(type, SINEW_UNSUPPORTED, "the text model must be a qwen2, a qwen3 or a llama");
    return families[0];
}

InternVlConfig read_internvl_config(Graph *graph, Json root)
{
    require_text(json_required(root, "model_type"), "internvl",
                 "the backbone must be an internvl, as are those whose names end in -hf");

    Json vision = json_required(root, "vision_config");
    InternVlConfig c = {.tower = read_tower(vision)};
    c.view_side = read_square_side(json_field(vision, "image_size"), 448);
    c.tower.side = c.view_side / c.tower.patch_size;
    c.has_positions = json_flag(json_field(vision, "use_absolute_position_embeddings"), true);
    read_feature_choice(root, vision, &c);
    read_shuffle(root, &c);
    check_view_tokens(root, &c);
    c.projector_activation = read_activation(json_field(root, "projector_hidden_act"), MAP_GELU);

    Json text = json_required(root, "text_config");
    c.text = read_llama_config(graph, text, read_family(json_field(text, "model_type")));
    c.picture_token =
        (int32_t)json_integer(json_field(root, "image_token_id"), 151667, 0, INT32_MAX);
    return c;
}

bool is_internvl_chat(Json root)
{
    return reads_as(json_field(root, "model_type"), "internvl_chat");
}

/* Its defaults are those of InternViT-6B, so only the small tower's own settings are taken. */
static VitConfig read_chat_tower(Json vision)
{
    static const char *const needed[] = {
        "hidden_size", "intermediate_size", "num_attention_heads", "num_hidden_layers",
        "norm_type",   "qkv_bias",          "qk_normalization"};
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        json_required(vision, needed[i]);

    Json bias = json_field(vision, "qkv_bias");
    Json norms = json_field(vision, "qk_normalization");
    if (!json_flag(bias, true) || json_flag(norms, false))
        json_refuse(json_flag(norms, false) ? norms : bias, SINEW_UNSUPPORTED,
                    "sinew reads InternViT-6B only in transformers' own layout");

    VitConfig tower = read_tower(vision);
    tower.lacks_head_bias = false;
    return tower;
}

InternVlConfig read_internvl_chat_config(Graph *graph, Json root)
{
    Json vision = json_required(root, "vision_config");
    InternVlConfig c = {
        .tower = read_chat_tower(vision), .has_positions = true, .projector_activation = MAP_GELU};
    c.view_side = json_size(json_field(vision, "image_size"), 224);
    c.tower.side = c.view_side / c.tower.patch_size;
    read_feature_layer(json_field(root, "select_layer"), &c);
    read_shuffle(root, &c);

    Json forced = json_field(root, "force_image_size");
    if (json_size(forced, c.view_side) != c.view_side)
        json_refuse(forced, SINEW_UNSUPPORTED, "it must be the tower's own image_size");
    require_text(json_required(root, "ps_version"), "v2", "sinew has only v2 of the pixel shuffle");

    Json text = json_required(root, "llm_config");
    c.text = read_llama_config(graph, text, read_family(json_field(text, "model_type")));
    return c;
}
