/* vla.cpp's files of TurboVLA, which it makes only from LIBERO's checkpoints. */
#include "models/import/vla_cpp.h"
#include "models/policies/turbovla/files.h"

#define PATCHES TURBOVLA_TOWER ".embeddings.patch_embeddings.weight"

static const NameRule TOWER_LAYER[] = {{"attn_q.", "attention.q_proj.", NULL},
                                       {"attn_k.", "attention.k_proj.", NULL},
                                       {"attn_v.", "attention.v_proj.", NULL},
                                       {"attn_o.", "attention.o_proj.", NULL},
                                       {"ln#.", "norm#.", NULL},
                                       {"fc1.", "mlp.up_proj.", NULL},
                                       {"fc2.", "mlp.down_proj.", NULL},
                                       {0}};

static const NameRule TOWER[] = {{"blk.#.", "layer.#.", TOWER_LAYER},
                                 {"patch_embed.", "embeddings.patch_embeddings.", NULL},
                                 {"cls_token", "embeddings.cls_token", NULL},
                                 {"register_tokens", "embeddings.register_tokens", NULL},
                                 {0}};

static const NameRule BERT[] = {
    {"embed.word_embeddings", "embeddings.word_embeddings.weight", NULL},
    {"embed.position_embeddings", "embeddings.position_embeddings.weight", NULL},
    {"embed.token_type_embeddings", "embeddings.token_type_embeddings.weight", NULL},
    {"embed.", "embeddings.", NULL},
    {0}};

static const NameRule FUSION_LAYER[] = {{"v_proj.", "attn.v_proj.", NULL},
                                        {"l_proj.", "attn.l_proj.", NULL},
                                        {"values_v.", "attn.values_v_proj.", NULL},
                                        {"values_l.", "attn.values_l_proj.", NULL},
                                        {"out_v.", "attn.out_v_proj.", NULL},
                                        {"out_l.", "attn.out_l_proj.", NULL},
                                        {"norm_", "layer_norm_", NULL},
                                        {0}};

/* Of the text or of the decoder. */
static const NameRule LAYER[] = {{"attn_qkv.", "self_attn.in_proj_", NULL},
                                 {"attn_o.", "self_attn.out_proj.", NULL},
                                 {"self_qkv.", "self_attn.in_proj_", NULL},
                                 {"self_out.", "self_attn.out_proj.", NULL},
                                 {"cross_qkv.", "multihead_attn.in_proj_", NULL},
                                 {"cross_out.", "multihead_attn.out_proj.", NULL},
                                 {"ln#.", "norm#.", NULL},
                                 {"fc#.", "linear#.", NULL},
                                 {0}};

static const NameRule NAMES[] = {
    {"vit.", TURBOVLA_TOWER ".", TOWER},
    {"vit_proj.", "vision_projection.", NULL},
    {"view_emb", "view_embedding", NULL},
    {"text.", TURBOVLA_BERT ".", BERT},
    {"text_proj.", "text_encoder.text_projection.", NULL},
    {"vl_fusion.#.", "vision_language_interaction.fusion_layers.#.", FUSION_LAYER},
    {"vl_text.#.", "vision_language_interaction.text_layers.#.", LAYER},
    {"state.proj.#.", "action_head.state_projection.net.#.", NULL},
    {"state.proj.", "action_head.state_projection.", NULL},
    {"act.q.", "action_head.decoder.action_queries.", NULL},
    {"act.dec.#.", "action_head.decoder.decoder.layers.#.", LAYER},
    {"act.proj.", "action_head.decoder.action_projection.layers.", NULL},
    {0}};

static void restore_shapes(Import *import, GgufKeys keys)
{
    size_t width = vla_cpp_size(keys, "vit_dim");
    size_t patch = vla_cpp_size(keys, "patch_size");
    import_reshape(import, PATCHES, SHAPE(width, COLOURS, patch, patch));
    import_reshape(import, TURBOVLA_TOWER ".embeddings.cls_token", SHAPE(1, 1, width));

    const Tensor *registers = tensor_set_find(import->file->tensors, "vit.register_tokens");
    if (registers)
        import_reshape(import, TURBOVLA_TOWER ".embeddings.register_tokens",
                       SHAPE(1, registers->shape.sides[0], width));
}

static void describe_encoders(Import *import, GgufKeys keys)
{
    static const Renaming tower[] = {
        {"num_attention_heads", "vit_heads"}, {"rope_theta", "rope_theta"}, {0}};
    vla_cpp_copy(import_document(import, TOWER_DOCUMENT, "{}"), keys, tower);

    /* The converter writes BERT base's heads, whatever it is given. */
    size_t heads = vla_cpp_size(keys, "text_heads");
    if (heads * vla_cpp_size(keys, "text_head_dim") == vla_cpp_size(keys, "text_dim"))
        import_document(import, BERT_DOCUMENT, "{\"num_attention_heads\": %zu}", heads);
}

void import_turbovla_gguf(Import *import)
{
    GgufKeys keys = vla_cpp_keys(import, "turbovla");
    vla_cpp_document(import, keys, "config_json", "config.json");
    describe_encoders(import, keys);
    import_tensors(import, import->file->tensors, NAMES);
    restore_shapes(import, keys);
}
