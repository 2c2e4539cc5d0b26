#include "models/policies/vla_jepa/gguf.h"

#include "models/import/vla_cpp_backbone.h"
#include "models/import/vla_cpp_lerobot.h"

#define TYPE "vla_jepa"
#define ACTION_HEAD "model.action_model."
#define QWEN "model.qwen.model.model."

static const NameRule HEAD[] = {
    {"act_enc.l#.", "action_encoder.layer#.", NULL},
    {"state_enc.l#.", "state_encoder.layer#.", NULL},
    {"act_dec.l#.", "action_decoder.layer#.", NULL},
    {"time_emb.l#.", "model.timestep_encoder.timestep_embedder.linear_#.", NULL},
    {"proj_out#.", "model.proj_out_#.", NULL},
    {"future_tokens", "future_tokens.weight", NULL},
    {"pos_embd", "position_embedding.weight", NULL},
    {"dit.#.", "model.transformer_blocks.#.", VLA_CPP_DIT_BLOCK},
    {0}};

static const NameRule NAMES[] = {{"vit.", QWEN "visual.", VLA_CPP_QWEN_TOWER},
                                 {"vlm.", QWEN "language_model.", VLA_CPP_DECODER},
                                 {"token_embd.", QWEN "language_model.embed_tokens.", NULL},
                                 {"ah.", ACTION_HEAD, HEAD},
                                 {0}};

/* The converter writes into the checkpoint's folder, unless it is told otherwise. */
static bool take_own_folder(Import *import, size_t chunk_size)
{
    Path path = path_format("%s/config.json", import->folder);
    Json config = json_open_if_present(path.text, import->error);
    bool is_own = reads_as(json_field(config, "type"), TYPE) &&
                  json_size(json_field(config, "chunk_size"), chunk_size) == chunk_size;
    if (is_own) {
        import_parsed(import, "config.json", config);
        add_warning(
            import->warnings, import->error,
            "the file has no statistics or cameras, so they are those of the folder that it "
            "lies in; --base names another");
    }
    json_close(config);
    return is_own;
}

/* join_time() multiplies these two out at load, which needs their columns. */
static void expand_action_encoder(Import *import)
{
    static const char *const names[] = {ACTION_HEAD "action_encoder.layer1.weight",
                                        ACTION_HEAD "action_encoder.layer2.weight"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Tensor stored = import_take(import, names[i]);
        if (!element_is_quantised(stored.type)) {
            import_tensor(import, &import->weights, names[i], stored);
            continue;
        }

        float *values = import_floats(import, &import->weights, names[i], stored.shape);
        if (values)
            tensor_read(&stored, values);
    }
}

void import_vla_jepa_gguf(Import *import)
{
    GgufKeys keys = vla_cpp_keys(import, TYPE);
    size_t chunk_size = vla_cpp_size(keys, "action_horizon");
    if (!vla_cpp_take_base(import, TYPE, chunk_size) && !take_own_folder(import, chunk_size))
        error_set(
            import->error, SINEW_BAD_FILE,
            "%s: missing statistics: vla.cpp's file of VLA-JEPA has none, nor its cameras or its "
            "prompt; name the LeRobot folder that it was converted from with --base, of which "
            "only config.json and the policy_* files are read",
            import->path);

    import_tensors(import, import->file->tensors, NAMES);
    expand_action_encoder(import);
    vla_cpp_qwen3_vl(import, keys, "lm_layers", QWEN "visual");
}
