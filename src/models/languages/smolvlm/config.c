#include "models/languages/smolvlm/config.h"

#include "models/languages/llama/config.h"
#include "models/shared/siglip_config.h"

/* The fallbacks are those of transformers, which may leave them out of the file. */
SmolVlmConfig read_smolvlm_config(Json root)
{
    Json text = json_required(root, "text_config");
    require_text(json_field(text, "model_type"), "llama", "the text model must be a llama");

    VitConfig usual = {.width = 1152, .heads = 16, .patch_size = 32};
    SmolVlmConfig config = {.tower =
                                read_siglip_config(json_required(root, "vision_config"), usual)};
    config.shuffle_factor = read_count(json_field(root, "scale_factor"), 2, 64);
    config.text = read_decoder_config(text, &LLAMA_FAMILY);
    config.text_layers = read_count(json_field(text, "num_hidden_layers"), 32, MAX_LAYERS);
    config.vocabulary = json_size(json_field(text, "vocab_size"), LLAMA_FAMILY.vocabulary);
    config.ties_embeddings = json_flag(json_field(root, "tie_word_embeddings"), false);
    return config;
}
