/* vla.cpp's names for Prismatic's tensors and settings. */
#include "models/import/vla_cpp.h"
#include "models/policies/prismatic/files.h"

enum {
    MAX_RULES = 24
};

static const NameRule TOWER_LAYER[] = {
    {"ln#.", "norm#.", NULL},      {"ls#", "ls#.scale_factor", NULL}, {"qkv.", "attn.qkv.", NULL},
    {"proj.", "attn.proj.", NULL}, {"fc#.", "mlp.fc#.", NULL},        {0}};

static const NameRule TOWER[] = {{"patch.", "patch_embed.proj.", NULL},
                                 {"cls", "cls_token", NULL},
                                 {"reg", "reg_token", NULL},
                                 {"pos", "pos_embed", NULL},
                                 {"blk.#.", "blocks.#.", TOWER_LAYER},
                                 {0}};

const NameRule PRISMATIC_GGUF_HEAD[] = {{"ln#.", "layer_norm#.", NULL},
                                        {"blk.#.ln.", "mlp_resnet_blocks.#.ffn.0.", NULL},
                                        {"blk.#.lin.", "mlp_resnet_blocks.#.ffn.1.", NULL},
                                        {0}};

static const NameRule FAMILY[] = {{"vis.d.", "vision_backbone.featurizer.", TOWER},
                                  {"vis.s.", "vision_backbone.fused_featurizer.", TOWER},
                                  {"vis.proj.", "projector.", NULL},
                                  {"token_embd.", "language_model.model.embed_tokens.", NULL},
                                  {"lm.", "language_model.model.", VLA_CPP_DECODER},
                                  {"aex.proprio.", "proprio_projector.", NULL},
                                  {"aex.head.", "action_head.model.", PRISMATIC_GGUF_HEAD}};

static const Renaming TEXT_KEYS[] = {{"hidden_size", "lm.hidden"},
                                     {"intermediate_size", "lm.inter"},
                                     {"num_hidden_layers", "lm.layers"},
                                     {"num_attention_heads", "lm.q_heads"},
                                     {"num_key_value_heads", "lm.kv_heads"},
                                     {"head_dim", "lm.head_dim"},
                                     {"vocab_size", "lm.vocab"},
                                     {"rope_theta", "lm.rope_theta"},
                                     {"rms_norm_eps", "lm.rms_eps"},
                                     {0}};

/* The file has none, and these are the published processor's. */
static const char COLOUR_STATISTICS[] =
    "{\"means\": [[0.484375, 0.455078125, 0.40625], [0.5, 0.5, 0.5]],"
    " \"stds\": [[0.228515625, 0.2236328125, 0.224609375], [0.5, 0.5, 0.5]]}";

static void require_epsilon(Json field, float usual)
{
    if (read_unsigned(field, usual) != usual)
        json_refuse(field, SINEW_UNSUPPORTED, "sinew has only the epsilon of the authors' code");
}

Json import_prismatic_gguf(Import *import, GgufKeys keys, const NameRule *own)
{
    NameRule rules[MAX_RULES] = {0};
    size_t count = 0;
    while (own && own->theirs && count + COUNT_OF(FAMILY) + 1 < MAX_RULES)
        rules[count++] = *own++;
    memcpy(rules + count, FAMILY, sizeof FAMILY);
    import_tensors(import, import->file->tensors, rules);

    require_epsilon(gguf_key(keys, "vit.ln_eps"), 1e-6f);
    require_epsilon(gguf_key(keys, "action.head_ln_eps"), 1e-5f);
    vla_cpp_document(import, keys, "statistics_json", DATASET_STATISTICS);
    import_document(import, PRISMATIC_PROCESSOR, "%s", COLOUR_STATISTICS);

    size_t side = vla_cpp_size(keys, "vit.image_size");
    Json config = import_document(
        import, "config.json",
        "{\"image_sizes\": [%zu, %zu], \"tower_heads\": [%zu, %zu], \"tower_layers\": [%zu, %zu], "
        "\"text_config\": {}}",
        side, side, vla_cpp_size(keys, "vit.dino.heads"), vla_cpp_size(keys, "vit.sig.heads"),
        vla_cpp_size(keys, "vit.dino.layers"), vla_cpp_size(keys, "vit.sig.layers"));
    json_set(config, "num_actions_chunk", gguf_required(keys, "action.chunk"));
    json_set(config, "num_images_in_input", gguf_key(keys, "vit.num_images"));
    vla_cpp_copy(json_field(config, "text_config"), keys, TEXT_KEYS);
    return config;
}
