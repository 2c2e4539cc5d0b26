#include "models/import/vla_cpp_backbone.h"

#include <string.h>

#include "models/languages/qwen3_vl/config.h"

static const NameRule QWEN_TOWER_LAYER[] = {{"ln#.", "norm#.", NULL},
                                            {"attn_qkv.", "attn.qkv.", NULL},
                                            {"attn_o.", "attn.proj.", NULL},
                                            {"fc#.", "mlp.linear_fc#.", NULL},
                                            {0}};

static const NameRule QWEN_MERGER[] = {{"fc#.", "linear_fc#.", NULL}, {0}};

const NameRule VLA_CPP_QWEN_TOWER[] = {{"patch_embd.", "patch_embed.proj.", NULL},
                                       {"pos_embd", "pos_embed.weight", NULL},
                                       {"blk.#.", "blocks.#.", QWEN_TOWER_LAYER},
                                       {"deepstack.#.", "deepstack_merger_list.#.", QWEN_MERGER},
                                       {"merger.", "merger.", QWEN_MERGER},
                                       {0}};

const NameRule VLA_CPP_DIT_BLOCK[] = {
    {"adaln.", "norm1.linear.", NULL}, {"attn_o.", "attn1.to_out.0.", NULL},
    {"attn_", "attn1.to_", NULL},      {"ff0.", "ff.net.0.proj.", NULL},
    {"ff2.", "ff.net.2.", NULL},       {0}};

Json vla_cpp_backbone(Import *import, GgufKeys keys, const char *layers, const char *text)
{
    static const char qwen3[] =
        "{\"architectures\": [\"Qwen3ForCausalLM\"], \"tie_word_embeddings\": true}";
    const Renaming sizes[] = {
        {"num_hidden_layers", layers},          {"hidden_size", "lm_hidden"},
        {"intermediate_size", "lm_inter"},      {"num_attention_heads", "lm_q_heads"},
        {"num_key_value_heads", "lm_kv_heads"}, {"head_dim", "lm_head_dim"},
        {"vocab_size", "vocab_size"},           {"rope_theta", "lm_rope_theta"},
        {"rms_norm_eps", "lm_rms_eps"},         {0}};

    Json root = import_document(import, BACKBONE_DOCUMENT, "%s", text);
    Json decoder = json_parse(qwen3, strlen(qwen3), import->path, import->error);
    vla_cpp_copy(decoder, keys, sizes);
    json_set(root, "text_config", decoder);
    json_close(decoder);
    return root;
}

static Listing list_deepstack(GgufKeys keys)
{
    Listing layers = {0};
    for (size_t k = 0; k <= MAX_DEEPSTACK; k++) {
        Json layer = gguf_key(keys, path_format("deepstack_idx_%zu", k).text);
        if (layer.value)
            listing_add(&layers, "%zu", read_layer_count(layer, 0));
    }
    return layers;
}

void vla_cpp_qwen3_vl(Import *import, GgufKeys keys, const char *layers, const char *visual)
{
    static const Renaming token[] = {{"image_token_id", "image_token_index"}, {0}};
    static const Renaming sizes[] = {{"depth", "vit_layers"},
                                     {"hidden_size", "vit_hidden"},
                                     {"intermediate_size", "vit_inter"},
                                     {"num_heads", "vit_heads"},
                                     {"patch_size", "patch_size"},
                                     {"temporal_patch_size", "temporal_patch_size"},
                                     {"spatial_merge_size", "spatial_merge_size"},
                                     {"num_position_embeddings", "vit_num_position_embeddings"},
                                     {"rope_theta", "vit_rope_theta"},
                                     {"out_hidden_size", "lm_hidden"},
                                     {0}};

    Path text = path_format("{\"vision_config\": {\"deepstack_visual_indexes\": [%s]}}",
                            list_deepstack(keys).text);
    Json root = vla_cpp_backbone(import, keys, layers, text.text);
    vla_cpp_copy(root, keys, token);
    vla_cpp_copy(json_field(root, "vision_config"), keys, sizes);

    size_t side = vla_cpp_size(keys, "patch_size");
    import_reshape(import, path_format("%s.patch_embed.proj.weight", visual).text,
                   SHAPE(vla_cpp_size(keys, "vit_hidden"), COLOURS,
                         vla_cpp_size(keys, "temporal_patch_size"), side, side));
}
