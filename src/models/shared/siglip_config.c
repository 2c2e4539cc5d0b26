#include "models/shared/siglip_config.h"

VitConfig read_siglip_config(Json config, VitConfig usual)
{
    Json width = json_field(config, "hidden_size");
    VitConfig tower = {.width = json_size(width, usual.width),
                       .hidden = json_size(json_field(config, "intermediate_size"), 3072),
                       .heads = json_size(json_field(config, "num_attention_heads"), usual.heads),
                       .layers = read_layer_count(json_field(config, "num_hidden_layers"), 12),
                       .patch_size = json_size(json_field(config, "patch_size"), usual.patch_size),
                       .activation =
                           read_activation(json_field(config, "hidden_act"), MAP_GELU_TANH),
                       .epsilon = read_unsigned(json_field(config, "layer_norm_eps"), 1e-6f)};
    tower.side = json_size(json_field(config, "image_size"), 224) / tower.patch_size;

    json_integer(json_field(config, "num_channels"), COLOURS, COLOURS, COLOURS);
    if (tower.width % tower.heads != 0)
        json_refuse(width, SINEW_BAD_FILE, "it must be a multiple of num_attention_heads");
    return tower;
}
