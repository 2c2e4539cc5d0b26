/* The fallbacks here are those of transformers, which may leave them out of a file. */
#include "models/languages/qwen3_vl/config.h"

#include <math.h>
#include <string.h>

static const Family TEXT_FAMILY = {.name = "qwen3_vl_text",
                                   .norms_heads = true,
                                   .hidden = 22016,
                                   .vocabulary = 151936,
                                   .context_length = 128000,
                                   .key_heads = 32,
                                   .head_size = 128,
                                   .rope_base = 500000};

static void read_deepstack(Json list, QwenTowerConfig *c)
{
    static const size_t usual[] = {8, 16, 24};
    c->deepstack_count = list.value ? json_length(list) : COUNT_OF(usual);
    if (c->deepstack_count > MAX_DEEPSTACK) {
        json_refuse(list, SINEW_UNSUPPORTED, "sinew has room for only 6 of them");
        c->deepstack_count = 0;
    }

    for (size_t k = 0; k < c->deepstack_count; k++) {
        c->deepstack[k] = list.value ? read_layer_count(json_item(list, k), 0) : usual[k];
        if (k > 0 && c->deepstack[k] <= c->deepstack[k - 1])
            json_refuse(list, SINEW_UNSUPPORTED, "sinew needs them to ascend");
    }
}

static float read_tower_rope(Json config, size_t head_size)
{
    Json size = json_field(config, "head_dim");
    if (json_size(size, head_size) != head_size)
        json_refuse(size, SINEW_UNSUPPORTED, "the tower's must be hidden_size / num_heads");
    return read_axial_rope_base(config, QWEN_TOWER_ROPE_BASE);
}

QwenTowerConfig read_qwen_tower(Json root, size_t text_width)
{
    Json config = json_required(root, "vision_config");
    Json width = json_field(config, "hidden_size");
    Json places = json_field(config, "num_position_embeddings");
    VitConfig vit = {.width = json_size(width, 1152),
                     .hidden = json_size(json_field(config, "intermediate_size"), 4304),
                     .heads = json_size(json_field(config, "num_heads"), 16),
                     .layers = read_layer_count(json_field(config, "depth"), 27),
                     .side = (size_t)sqrt((double)json_size(places, 2304)),
                     .activation = read_activation(json_field(config, "hidden_act"), MAP_GELU_TANH),
                     .epsilon = QWEN_TOWER_EPSILON};
    vit.patch_size = read_count(json_field(config, "patch_size"), 16, MAX_PATCH_SIDE);

    json_integer(json_field(config, "in_channels"), COLOURS, COLOURS, COLOURS);
    if (vit.width % (4 * vit.heads) != 0)
        json_refuse(width, SINEW_BAD_FILE, "it must be a multiple of 4 times num_heads");
    if (vit.side * vit.side != json_size(places, 2304))
        json_refuse(places, SINEW_UNSUPPORTED, "sinew needs it to be a square");

    QwenTowerConfig c = {.vit = vit, .rope_base = read_tower_rope(config, vit.width / vit.heads)};
    c.merge = read_count(json_field(config, "spatial_merge_size"), 2, MAX_MERGE);
    c.frames = json_size(json_field(config, "temporal_patch_size"), 2);
    c.output_width = json_size(json_field(config, "out_hidden_size"), 3584);
    read_deepstack(json_field(config, "deepstack_visual_indexes"), &c);

    if (c.output_width != text_width)
        json_refuse(json_field(config, "out_hidden_size"), SINEW_BAD_FILE,
                    "it must be the text model's hidden_size");
    return c;
}

/* Time has whatever pairs the other two leave, so its own number is never read. */
Sections read_sections(Json text, Sections usual)
{
    Json list = json_field(rope_settings(text), "mrope_section");
    if (!list.value)
        return usual;

    if (json_length(list) != 3)
        json_refuse(list, SINEW_BAD_FILE, "it must have counts for time, height and width");
    size_t height = (size_t)json_integer(json_item(list, 1), 0, 0, INT32_MAX);
    return (Sections){height, (size_t)json_integer(json_item(list, 2), 0, 0, INT32_MAX)};
}

QwenVlConfig read_qwen_vl_config(Graph *graph, Json root)
{
    require_text(json_field(root, "model_type"), "qwen3_vl", "the model must be a qwen3_vl");

    Json text = json_required(root, "text_config");
    QwenVlConfig c = {.text = read_llama_config(graph, text, &TEXT_FAMILY)};
    c.tower = read_qwen_tower(root, c.text.block.width);
    c.text.may_tie_head |= json_flag(json_field(root, "tie_word_embeddings"), false);
    c.text.sections = read_sections(text, (Sections){20, 20});
    c.trained_layers = c.text.layers;
    c.picture_token =
        (int32_t)json_integer(json_field(root, "image_token_id"), 151655, 0, INT32_MAX);
    return c;
}

void prefer_stored_frequencies(Scope s, size_t head_size, float *frequencies)
{
    const float *stored =
        has_parameter(s, "inv_freq") ? parameter_values(s, "inv_freq", head_size / 2) : NULL;
    if (stored && frequencies)
        memcpy(frequencies, stored, head_size / 2 * sizeof *stored);
}
