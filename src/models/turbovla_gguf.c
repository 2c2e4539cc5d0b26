/* vla.cpp's files of TurboVLA, which it makes only from LIBERO's checkpoints. */
#include "models/common.h"
#include "models/turbovla_files.h"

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

static size_t required_size(const Import *import, const char *key)
{
    return json_size(json_required(import->settings, key), 1);
}

static void restore_shapes(Import *import)
{
    size_t width = required_size(import, "turbovla.vit_dim");
    size_t patch = required_size(import, "turbovla.patch_size");
    import_reshape(import, PATCHES, SHAPE(width, COLOURS, patch, patch));
    import_reshape(import, TURBOVLA_TOWER ".embeddings.cls_token", SHAPE(1, 1, width));

    const Tensor *registers = tensor_set_find(import->file->tensors, "vit.register_tokens");
    if (registers)
        import_reshape(import, TURBOVLA_TOWER ".embeddings.register_tokens",
                       SHAPE(1, registers->shape.sides[0], width));
}

static void describe_encoders(Import *import)
{
    Json base = json_required(import->settings, "turbovla.rope_theta");
    read_positive(base, 1);
    import_document(import, TOWER_DOCUMENT, "{\"num_attention_heads\": %zu, \"rope_theta\": %s}",
                    required_size(import, "turbovla.vit_heads"),
                    json_object_to_json_string(base.value));

    /* The converter writes BERT base's heads, whatever it is given. */
    size_t heads = required_size(import, "turbovla.text_heads");
    if (heads * required_size(import, "turbovla.text_head_dim") ==
        required_size(import, "turbovla.text_dim"))
        import_document(import, BERT_DOCUMENT, "{\"num_attention_heads\": %zu}", heads);
}

void import_turbovla_gguf(Import *import)
{
    import_document(import, "config.json", "%s",
                    json_text(json_required(import->settings, "turbovla.config_json"), "{}"));
    describe_encoders(import);
    import_tensors(import, import->file->tensors, NAMES);
    restore_shapes(import);
}
