/* The fallbacks are those of upstream's classes. */
#include "models/backbones/eagle_config.h"

#include "models/backbones/files.h"
#include "models/import/vla_cpp_backbone.h"
#include "models/shared/siglip_config.h"

enum {
    MAX_SHUFFLE_FACTOR = 64
};

static VitConfig read_tower(Json root)
{
    Json config = json_required(root, "vision_config");
    require_text(json_required(config, "model_type"), "siglip_vision_model",
                 "the tower must be a siglip_vision_model");
    return read_siglip_config(config, (VitConfig){.width = 768, .heads = 12, .patch_size = 16});
}

static size_t read_shuffle_factor(Json ratio)
{
    double factor = 1 / json_number(ratio, 0.5);
    if (factor >= 1 && factor <= MAX_SHUFFLE_FACTOR && factor == (double)(size_t)factor)
        return (size_t)factor;

    json_refuse(ratio, SINEW_BAD_FILE, "its inverse must divide the patches along a side");
    return 1;
}

static LlamaConfig read_text_model(Graph *graph, Json config)
{
    static const struct {
        const char *name;
        const Family *family;
    } known[] = {{"Qwen3ForCausalLM", &QWEN3_FAMILY},
                 {"Qwen2ForCausalLM", &QWEN2_FAMILY},
                 {"LlamaForCausalLM", &LLAMA_FAMILY}};

    Json names = json_required(config, "architectures");
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (reads_as(json_item(names, 0), known[i].name))
            return read_llama_config(graph, config, known[i].family);

    json_refuse(names, SINEW_UNSUPPORTED, "the text model must be Qwen3, Qwen2 or Llama");
    return read_llama_config(graph, config, &QWEN3_FAMILY);
}

static void refuse_adapter(Json rank)
{
    if (json_integer(rank, 0, 0, INT32_MAX) > 0)
        json_refuse(rank, SINEW_UNSUPPORTED, "sinew needs that adapter merged into the weights");
}

EagleConfig read_eagle_config(Graph *graph, Json root, VitConfig tower, bool shuffles)
{
    Json layer = json_field(root, "select_layer");
    if (json_integer(layer, -4, INT32_MIN, INT32_MAX) != -1)
        json_refuse(layer, SINEW_UNSUPPORTED, "sinew takes only the tower's result, which is -1");

    EagleConfig c = {.tower = tower, .has_mlp_connector = true};
    c.shuffle_factor = shuffles ? read_shuffle_factor(json_field(root, "downsample_ratio")) : 1;
    c.text = read_text_model(graph, json_required(root, "text_config"));
    c.picture_token =
        (int32_t)json_integer(json_required(root, "image_token_index"), 0, 0, INT32_MAX);
    refuse_adapter(json_field(root, "use_backbone_lora"));
    refuse_adapter(json_field(root, "use_llm_lora"));
    return c;
}

EagleConfig find_eagle_config(const PolicySource *source, const char *name)
{
    Path path;
    Json root = imported_document(source->import, BACKBONE_DOCUMENT, source->config.error);
    if (!root.value) {
        find_backbone_config(source, name, false, &path);
        root = json_open(path.text, source->config.error);
    }

    bool shuffles = json_flag(json_field(root, "use_pixel_shuffle"), true);
    EagleConfig c = read_eagle_config(source->weights.graph, root, read_tower(root), shuffles);
    c.has_mlp_connector = json_integer(json_field(root, "mlp_connector_layers"), 2, 1, 2) == 2;
    if (c.tower.side % c.shuffle_factor != 0)
        json_refuse(json_field(root, "downsample_ratio"), SINEW_BAD_FILE,
                    "its inverse must divide the patches along a side");

    size_t across = c.tower.side / c.shuffle_factor;
    c.picture_tokens = across * across;
    json_close(root);
    return c;
}
