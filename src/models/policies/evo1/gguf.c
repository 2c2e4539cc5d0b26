/* vla.cpp's files of Evo-1. */
#include "format/published.h"
#include "models/import/vla_cpp.h"
#include "models/policies/evo1/files.h"

#define BACKBONE "model.embedder.model."
#define HEAD "model.action_head."

enum {
    PADDED_WIDTH = 24 /* of a GGUF file's statistics */
};

static const NameRule GGUF_TOWER[] = {
    {"class_embd", "embeddings.cls_token", NULL},
    {"patch_embd.", "embeddings.patch_embeddings.projection.", NULL},
    {"pos_embd", "embeddings.position_embeddings", NULL},
    {"blk.#.", "encoder.layer.#.", EVO1_TOWER_LAYER},
    {0}};

static const NameRule GGUF_BLOCK[] = {{"attn_in.", "attn.in_proj_", NULL},
                                      {"attn_out.", "attn.out_proj.", NULL},
                                      {"ff1.", "ff.0.", NULL},
                                      {"ff2.", "ff.2.", NULL},
                                      {0}};

static const NameRule GGUF_HEAD[] = {{"ae.W#.", "action_encoder.W#.linear.", NULL},
                                     {"ae.pos_enc", "action_encoder.pos_encoding.pe", NULL},
                                     {"blk.#.", "transformer_blocks.#.", GGUF_BLOCK},
                                     {"seq_pool.", "seq_pool_proj.", NULL},
                                     {"head.fc#.", "mlp_head.fc#.linear.", NULL},
                                     {"time_pos_enc", "time_pos_enc.pe", NULL},
                                     {"state_enc.fc#.", "state_encoder.fc#.linear.", NULL},
                                     {0}};

static const NameRule GGUF[] = {{"vit.", BACKBONE "vision_tower.", GGUF_TOWER},
                                {"mm.ln.", BACKBONE "multi_modal_projector.layer_norm.", NULL},
                                {"mm.fc#.", BACKBONE "multi_modal_projector.linear_#.", NULL},
                                {"token_embd.", BACKBONE "language_model.embed_tokens.", NULL},
                                {"vlm.", BACKBONE "language_model.", VLA_CPP_DECODER},
                                {"aex.", HEAD, GGUF_HEAD},
                                {"state_m", NULL, NULL},
                                {"action_m", NULL, NULL},
                                {0}};

static void supply_backbone(Import *import, GgufKeys keys)
{
    static const Renaming tower[] = {
        {"hidden_size", "vit_hidden"},        {"num_hidden_layers", "vit_layers"},
        {"num_attention_heads", "vit_heads"}, {"intermediate_size", "vit_inter"},
        {"image_size", "image_size"},         {"patch_size", "patch_size"},
        {"layer_norm_eps", "vit_ln_eps"},     {0}};
    static const Renaming text[] = {
        {"hidden_size", "lm_hidden"},          {"num_hidden_layers", "lm_layers_used"},
        {"num_attention_heads", "lm_q_heads"}, {"num_key_value_heads", "lm_kv_heads"},
        {"head_dim", "lm_head_dim"},           {"intermediate_size", "lm_inter"},
        {"vocab_size", "vocab_size"},          {"rope_theta", "lm_rope_theta"},
        {"rms_norm_eps", "lm_rms_eps"},        {0}};

    Json root = import_document(import, BACKBONE_DOCUMENT,
                                "{'model_type': 'internvl_chat', 'ps_version': 'v2', 'llm_config': "
                                "{'model_type': 'qwen2'}, "
                                "'vision_config': {'norm_type': 'layer_norm', 'qkv_bias': true, "
                                "'qk_normalization': false}}");
    vla_cpp_copy(json_field(root, "vision_config"), keys, tower);
    vla_cpp_copy(json_field(root, "llm_config"), keys, text);
    vla_cpp_copy(root, keys, (const Renaming[]){{"image_token_id", "img_context_token_id"}, {0}});
}

static void supply_config(Import *import, GgufKeys keys)
{
    static const Renaming fields[] = {{"embed_dim", "embed_dim"},
                                      {"num_layers", "dit_layers"},
                                      {"num_heads", "dit_heads"},
                                      {"hidden_dim", "mlp_head_hidden"},
                                      {"horizon", "horizon"},
                                      {"per_action_dim", "per_action_dim"},
                                      {"state_dim", "state_dim"},
                                      {"num_inference_timesteps", "num_inference_timesteps"},
                                      {"max_text_length", "max_text_length"},
                                      {"max_views", "n_images"},
                                      {0}};

    Shape encoder = imported_shape(import, HEAD "state_encoder.fc1.linear.weight");
    vla_cpp_copy(
        import_document(import, "config.json", "{'state_hidden_dim': %zu}", encoder.sides[0]), keys,
        fields);
}

/* The converter pads each of the four with zeros. */
static void add_extreme(Import *import, Json vector, const char *owner, const char *end,
                        size_t size)
{
    Path name = path_format("%s_%s", owner, end);
    Tensor tensor = vla_cpp_tensor(import, name.text, SHAPE(PADDED_WIDTH));
    if (failed(import->error))
        return;

    float values[PADDED_WIDTH];
    tensor_read(&tensor, values);
    Json list = json_add(vector, end, json_object_new_array());
    for (size_t i = 0; i < size; i++)
        json_add(list, NULL, json_object_new_double(values[i]));
}

static void add_range(Import *import, GgufKeys keys, Json vector, const char *owner)
{
    Json key = gguf_required(keys, path_format("real_%s_dim", owner).text);
    size_t size = read_count(key, 1, PADDED_WIDTH);
    add_extreme(import, vector, owner, "min", size);
    add_extreme(import, vector, owner, "max", size);
}

void import_evo1_gguf(Import *import)
{
    GgufKeys keys = vla_cpp_keys(import, "evo1");
    import_tensors(import, import->file->tensors, GGUF);
    supply_config(import, keys);
    supply_backbone(import, keys);

    Json arms = import_document(import, EVO1_STATISTICS,
                                "{'default': {'observation.state': {}, 'action': {}}}");
    Json set = json_field(arms, "default");
    add_range(import, keys, json_field(set, "observation.state"), "state");
    add_range(import, keys, json_field(set, "action"), "action");
}
