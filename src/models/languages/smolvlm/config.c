#include "models/languages/smolvlm/config.h"

#include <string.h>

#include "format/hub.h"
#include "format/published.h"
#include "models/backbones/files.h"
#include "models/languages/llama/config.h"
#include "models/shared/siglip_config.h"

#define DEFAULT_OWNER "HuggingFaceTB/"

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

/* The fallbacks are those of transformers, which may leave them out of the file. */
SmolVlmConfig read_smolvlm_config(Json root)
{
    Json text = json_required(root, "text_config");
    Json type = json_field(text, "model_type");
    if (strcmp(json_text(type, "llama"), "llama") != 0)
        json_refuse(type, SINEW_UNSUPPORTED, "the text model must be a llama");

    VitConfig usual = {.width = 1152, .heads = 16, .patch_size = 32};
    SmolVlmConfig config = {.tower =
                                read_siglip_config(json_required(root, "vision_config"), usual)};
    config.shuffle_factor = (size_t)json_integer(json_field(root, "scale_factor"), 2, 1, 64);
    config.text = read_decoder_config(text, &LLAMA_FAMILY);
    config.text_layers = read_layer_count(json_field(text, "num_hidden_layers"), 32);
    config.vocabulary = json_size(json_field(text, "vocab_size"), LLAMA_FAMILY.vocabulary);
    config.ties_embeddings = json_flag(json_field(root, "tie_word_embeddings"), false);
    return config;
}

static SmolVlmConfig read_file(const char *path, Error *error)
{
    Json root = json_open(path, error);
    SmolVlmConfig config = read_smolvlm_config(root);
    json_close(root);
    return config;
}

SmolVlmConfig find_smolvlm_config(const PolicySource *source, Json name)
{
    const char *recorded = json_text(name, DEFAULT_OWNER SMOLVLA_BACKBONE);
    Path path;
    if (find_backbone_config(source, recorded, names_model(recorded, SMOLVLA_BACKBONE), &path))
        return read_file(path.text, name.error);
    return DEFAULT_BACKBONE;
}
