#include "models/policies/evo1/files.h"

#include "format/published.h"

#define TIME_TABLE "action_head.time_pos_enc.pe"

/* The last three are vla.cpp's, which keeps the first three. */
const NameRule EVO1_TOWER_LAYER[] = {{"norm1.", "layernorm_before.", NULL},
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
    {"encoder.layers.#.", "encoder.layer.#.", EVO1_TOWER_LAYER},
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
