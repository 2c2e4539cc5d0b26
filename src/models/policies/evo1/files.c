#include "models/policies/evo1/files.h"

#include "format/published.h"
#include "models/import/vla_cpp.h"

#define TIME_TABLE "action_head.time_pos_enc.pe"

#define BACKBONE "model.embedder.model."
#define HEAD "model.action_head."

enum {
    PADDED_WIDTH = 24 /* of a GGUF file's statistics */
};

/* ---- The authors' checkpoints ---- */

/* The last three are vla.cpp's, which keeps the first three. */
static const NameRule TOWER_LAYER[] = {{"norm1.", "layernorm_before.", NULL},
                                       {"norm2.", "layernorm_after.", NULL},
                                       {"ls#", "lambda_#", NULL},
                                       {"attn.qkv.", "attention.qkv.", NULL},
                                       {"attn.proj.", "attention.projection_layer.", NULL},
                                       {"attn_qkv.", "attention.qkv.", NULL},
                                       {"attn_proj.", "attention.projection_layer.", NULL},
                                       {"fc#.", "mlp.fc#.", NULL},
                                       {0}};

static const NameRule TOWER[] = {
    {"embeddings.class_embedding", "embeddings.cls_token", NULL},
    {"embeddings.patch_embedding.", "embeddings.patch_embeddings.projection.", NULL},
    {"embeddings.position_embedding", "embeddings.position_embeddings", NULL},
    {"encoder.layers.#.", "encoder.layer.#.", TOWER_LAYER},
    {0}};

static const NameRule INTERNVL[] = {{"vision_model.", "vision_tower.", TOWER},
                                    {"mlp1.0.", "multi_modal_projector.layer_norm.", NULL},
                                    {"mlp1.1.", "multi_modal_projector.linear_1.", NULL},
                                    {"mlp1.3.", "multi_modal_projector.linear_2.", NULL},
                                    {"language_model.model.", "language_model.", NULL},
                                    {0}};

static const NameRule POLICY[] = {{"embedder.model.", "embedder.model.", INTERNVL}, {0}};

/* The rest of an archive is the state of its training. */
static const NameRule ARCHIVE[] = {
    {"module.", "model.", POLICY}, {"model_state_dict.", "model.", POLICY}, {"", NULL, NULL}, {0}};

static bool holds_evo1(const WeightFile *file)
{
    return tensor_set_find(file->tensors, "module." TIME_TABLE) ||
           tensor_set_find(file->tensors, "model_state_dict." TIME_TABLE);
}

static const WeightFile *open_archive(Import *import)
{
    const char *name =
        has_file(import->folder, EVO1_PLAIN_FILE) ? EVO1_PLAIN_FILE : EVO1_DEEPSPEED_FILE;
    if (!has_file(import->folder, name))
        error_set(import->error, SINEW_BAD_FILE,
                  "%s has Evo-1's config.json, but neither " EVO1_DEEPSPEED_FILE
                  " nor " EVO1_PLAIN_FILE
                  "; ZeRO's stage 3 leaves the weights in parts, which sinew does not join",
                  import->folder);
    return import_open(import, path_format("%s/%s", import->folder, name).text);
}

bool import_evo1(Import *import)
{
    if (import->file ? !holds_evo1(import->file) : authors_layout(import->settings) != LAYOUT_EVO1)
        return false;

    if (import->file) {
        Path path = path_format("%s/config.json", import->folder);
        Json config = json_open(path.text, import->error);
        import_parsed(import, "config.json", config);
        json_close(config);
    }
    import_tensors(import, (import->file ? import->file : open_archive(import))->tensors, ARCHIVE);
    return true;
}

/* ---- vla.cpp's files ---- */

static const NameRule GGUF_TOWER[] = {
    {"class_embd", "embeddings.cls_token", NULL},
    {"patch_embd.", "embeddings.patch_embeddings.projection.", NULL},
    {"pos_embd", "embeddings.position_embeddings", NULL},
    {"blk.#.", "encoder.layer.#.", TOWER_LAYER},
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

    /* json-c accepts single quotes. */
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
    size_t size = (size_t)json_integer(key, 1, 1, PADDED_WIDTH);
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
