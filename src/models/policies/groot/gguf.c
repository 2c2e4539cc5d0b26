#include "models/policies/groot/gguf.h"

#include <string.h>

#include "base/plain_locale.h"
#include "format/published.h"
#include "models/import/vla_cpp_backbone.h"
#include "models/import/vla_cpp_lerobot.h"
#include "models/policies/groot/versions.h"
#include "models/policies/groot_n15/config.h"

#define N15_EAGLE "backbone.eagle_model."
#define N16_EAGLE "backbone.model."
#define N17_QWEN "backbone.model.model."

#define LAYERS_KEY "lm_layers_used"

enum {
    N16_TABLE_SIDE = 224 /* in pixels, of the position table that NVIDIA trained */
};

/* ---- Tensors ---- */

static const NameRule HEAD[] = {
    {"vlsa.#.", "vl_self_attention.transformer_blocks.#.", VLA_CPP_DIT_BLOCK},
    {"dit.#.", "model.transformer_blocks.#.", VLA_CPP_DIT_BLOCK},
    {"dit.time_emb.l", "model.timestep_encoder.timestep_embedder.linear_", NULL},
    {"dit.proj_out", "model.proj_out_", NULL},
    {"state_enc.l", "state_encoder.layer", NULL},
    {"act_enc.", "action_encoder.", NULL},
    {"act_dec.l", "action_decoder.layer", NULL},
    {"pos_embd", "position_embedding.weight", NULL},
    {"future_tokens", "future_tokens.weight", NULL},
    {0}};

static const NameRule EAGLE[] = {{"vit.", "vision_model.vision_model.", VLA_CPP_SIGLIP},
                                 {"mm.fc.", "mlp1.0.", NULL},
                                 {"mm.ln.", "mlp1.0.", NULL},
                                 {"mm.fc1.", "mlp1.1.", NULL},
                                 {"mm.fc2.", "mlp1.3.", NULL},
                                 {"token_embd.", "language_model.model.embed_tokens.", NULL},
                                 {"vlm.", "language_model.model.", VLA_CPP_DECODER},
                                 {0}};

static const NameRule N15[] = {{"aex.", "action_head.", HEAD}, {"", N15_EAGLE, EAGLE}, {0}};
static const NameRule LEROBOTS_N15[] = {{"", "_groot_model.", N15}, {0}};
static const NameRule N16[] = {{"aex.", "action_head.", HEAD}, {"", N16_EAGLE, EAGLE}, {0}};
static const NameRule N17[] = {{"aex.", "action_head.", HEAD},
                               {"vit.", N17_QWEN "visual.", VLA_CPP_QWEN_TOWER},
                               {"token_embd.", N17_QWEN "language_model.embed_tokens.", NULL},
                               {"vlm.", N17_QWEN "language_model.", VLA_CPP_DECODER},
                               {0}};

/* ---- The model's config ---- */

/* No key has the width of the DiT's result, which is also that of the encoders and the decoder. */
static size_t hidden_width(Import *import)
{
    const Tensor *bias = tensor_set_find(import->file->tensors, "aex.dit.proj_out2.bias");
    return bias ? shape_elements(bias->shape) : 1;
}

/* The fields of the head that every version spells alike, to go inside an object's braces. */
static Path head_fields(Import *import, GgufKeys keys)
{
    bool interleaves = json_integer(gguf_required(keys, "dit_interleave"), 1, 0, 1);
    const char *flag = interleaves ? "true" : "false";
    size_t hidden = hidden_width(import);
    return path_format("'hidden_size': %zu, 'use_alternate_vl_dit': %s,"
                       " 'vl_self_attention_cfg': {'positional_embeddings': null},"
                       " 'diffusion_model_cfg': {'positional_embeddings': null, 'output_dim': %zu,"
                       "   'interleave_self_attention': %s}",
                       hidden, flag, hidden, flag);
}

static void copy_head(Json head, GgufKeys keys)
{
    static const Renaming sizes[] = {{"backbone_embedding_dim", "backbone_embedding_dim"},
                                     {"input_embedding_dim", "input_embedding_dim"},
                                     {"action_horizon", "action_horizon"},
                                     {"max_state_dim", "max_state_dim"},
                                     {"num_inference_timesteps", "num_inference_timesteps"},
                                     {"num_timestep_buckets", "num_timestep_buckets"},
                                     {"max_num_embodiments", "max_num_embodiments"},
                                     {"max_seq_len", "max_seq_len"},
                                     {0}};
    static const Renaming dit[] = {{"num_layers", "dit_layers"},
                                   {"num_attention_heads", "dit_heads"},
                                   {"attention_head_dim", "dit_head_dim"},
                                   {"norm_eps", "ln_eps"},
                                   {0}};
    vla_cpp_copy(head, keys, sizes);
    vla_cpp_copy(json_field(head, "diffusion_model_cfg"), keys, dit);
}

static void copy_refiner(Json head, GgufKeys keys)
{
    static const Renaming sizes[] = {{"num_layers", "vlsa_layers"},
                                     {"num_attention_heads", "vlsa_heads"},
                                     {"attention_head_dim", "vlsa_head_dim"},
                                     {0}};
    vla_cpp_copy(json_field(head, "vl_self_attention_cfg"), keys, sizes);
}

/* `text` is the config without its sizes. Returns the tower's part. */
static Json supply_eagle(Import *import, GgufKeys keys, const char *text)
{
    static const Renaming model[] = {{"image_token_index", "image_token_index"},
                                     {"mlp_connector_layers", "mlp_connector_layers"},
                                     {0}};
    static const Renaming tower[] = {
        {"hidden_size", "vit_hidden"},       {"intermediate_size", "vit_inter"},
        {"num_hidden_layers", "vit_layers"}, {"num_attention_heads", "vit_heads"},
        {"image_size", "image_size"},        {"patch_size", "patch_size"},
        {"layer_norm_eps", "vit_ln_eps"},    {0}};
    Json root = vla_cpp_backbone(import, keys, LAYERS_KEY, text);
    vla_cpp_copy(root, keys, model);
    vla_cpp_copy(json_field(root, "vision_config"), keys, tower);
    return json_field(root, "vision_config");
}

/* The converter writes an empty object for a file that its folder lacks. */
static bool holds_document(GgufKeys keys, const char *key)
{
    return strcmp(json_text(gguf_key(keys, key), "{}"), "{}") != 0;
}

/* ---- N1.6 and N1.7 ---- */

static void supply_needed(Import *import, GgufKeys keys, const char *key, const char *name)
{
    if (holds_document(keys, key))
        vla_cpp_document(import, keys, key, name);
    else if (!has_file(import->folder, name))
        error_set(import->error, SINEW_BAD_FILE,
                  "%s was converted without a %s; put the checkpoint's beside it", import->path,
                  name);
}

/* Returns the config. */
static Json supply_folder(Import *import, GgufKeys keys, const char *type)
{
    static const Renaming sizes[] = {{"select_layer", LAYERS_KEY},
                                     {"max_action_dim", "action_dim"},
                                     {"attend_text_every_n_blocks", "attend_text_every_n_blocks"},
                                     {0}};
    Json config = import_document(import, "config.json", "{'model_type': '%s', %s}", type,
                                  head_fields(import, keys).text);
    vla_cpp_copy(config, keys, sizes);
    copy_head(config, keys);

    supply_needed(import, keys, "processor_config_json", "processor_config.json");
    supply_needed(import, keys, "statistics_json", "statistics.json");
    if (holds_document(keys, "embodiment_id_mapping"))
        vla_cpp_document(import, keys, "embodiment_id_mapping", "embodiment_id.json");
    return config;
}

void import_groot_n17(Import *import)
{
    GgufKeys keys = vla_cpp_keys(import, GROOT_N17_GGUF);
    import_tensors(import, import->file->tensors, N17);
    vla_cpp_qwen3_vl(import, keys, LAYERS_KEY, N17_QWEN "visual");
    copy_refiner(supply_folder(import, keys, GROOT_N17_TYPE), keys);
}

void import_groot_n16(Import *import)
{
    static const Renaming table[] = {{"num_patches", "vit_num_patches"}, {0}};
    GgufKeys keys = vla_cpp_keys(import, GROOT_N16_GGUF);
    import_tensors(import, import->file->tensors, N16);
    supply_folder(import, keys, GROOT_N16_TYPE);

    locale_t own = enter_plain_locale(import->error);
    Path eagle = path_format("{'select_layer': -1, 'downsample_ratio': %.17g, 'vision_config':"
                             " {'model_type': 'siglip2_vision_model', 'use_rope': false,"
                             " 'use_windows_attn': false}}",
                             1 / (double)vla_cpp_size(keys, "vit_pixel_shuffle"));
    leave_plain_locale(own);
    vla_cpp_copy(supply_eagle(import, keys, eagle.text), keys, table);

    size_t side = vla_cpp_size(keys, "image_size");
    if (side != N16_TABLE_SIDE)
        add_warning(import->warnings, import->error,
                    "the file's position table is for views of %zu x %zu; if --vision-size made it "
                    "so, other views differ slightly from the checkpoint's",
                    side, side);
}

/* ---- N1.5 ---- */

static Json supply_n15_model(Import *import, GgufKeys keys)
{
    static const Renaming backbone[] = {{"select_layer", LAYERS_KEY}, {0}};
    static const Renaming sizes[] = {{"action_dim", "action_dim"},
                                     {"num_target_vision_tokens", "num_target_vision_tokens"},
                                     {0}};
    Json model = import_document(import, GROOT_BASE_DOCUMENT,
                                 "{'model_type': '" GROOT_N15_TYPE "', 'backbone_cfg':"
                                 " {'project_to_dim': null}, 'action_head_cfg': {%s}}",
                                 head_fields(import, keys).text);
    Json head = json_field(model, "action_head_cfg");
    vla_cpp_copy(json_field(model, "backbone_cfg"), keys, backbone);
    vla_cpp_copy(head, keys, sizes);
    copy_head(head, keys);
    copy_refiner(head, keys);

    supply_eagle(import, keys,
                 "{'select_layer': -1, 'use_pixel_shuffle': false,"
                 " 'vision_config': {'model_type': 'siglip_vision_model'}}");
    return model;
}

/* Returns how many values the feature has. */
static size_t take_range(Import *import, Json range, const char *feature)
{
    static const char *const ends[] = {"min", "max"};
    size_t size = json_length(json_required(range, ends[0]));
    if (size == 0 || json_length(json_required(range, ends[1])) != size)
        json_refuse(range, SINEW_BAD_FILE, "it must have a min and a max of one length");

    for (size_t end = 0; end < COUNT_OF(ends); end++) {
        Path name = path_format("%s.%s", feature, ends[end]);
        float *values = import_floats(import, &import->statistics, name.text, SHAPE(size));
        if (values)
            read_floats(json_field(range, ends[end]), size, values);
    }
    return size;
}

/* The converter leaves the statistics of a LeRobot folder in a file of their own. */
static void supply_lerobots(Import *import, GgufKeys keys)
{
    const char *choice = import->options->statistics;
    Path path =
        choice ? path_format("%s", choice) : path_format("%s/" DATASET_STATISTICS, import->folder);
    if (!is_file(path.text))
        error_set(import->error, SINEW_BAD_FILE,
                  "%s: missing statistics: there is no %s; name the converter's " DATASET_STATISTICS
                  " with --statistics, or the LeRobot folder with --base",
                  import->path, path.text);

    Json root = json_open(path.text, import->error);
    Json ranges = json_required(root, "new_embodiment");
    size_t side = vla_cpp_size(keys, "image_size");
    UnnamedFeatures features = {"groot", {side, side}, .mode = "MIN_MAX"};
    features.state_size = take_range(import, json_required(ranges, "state"), "observation.state");
    features.action_size = take_range(import, json_required(ranges, "action"), "action");
    json_close(root);

    vla_cpp_config(import, features);
    import_document(import, "policy_preprocessor.json",
                    "{'steps': [{'registry_name': '" GROOT_N15_PACK_STEP "', 'config':"
                    " {'max_state_dim': %zu}}, {'registry_name': '" GROOT_N15_ENCODE_STEP "'},"
                    " {'registry_name': '" GROOT_N15_COLLATE_STEP "'}]}",
                    vla_cpp_size(keys, "max_state_dim"));
    import_document(import, "policy_postprocessor.json",
                    "{'steps': [{'registry_name': '" GROOT_N15_UNPACK_STEP "'}]}");
}

void import_groot_n15(Import *import)
{
    GgufKeys keys = vla_cpp_keys(import, GROOT_N15_GGUF);
    bool is_nvidias = holds_document(keys, "metadata_json");
    import_tensors(import, import->file->tensors, is_nvidias ? N15 : LEROBOTS_N15);

    Json model = supply_n15_model(import, keys);
    if (is_nvidias) {
        import_parsed(import, "config.json", model);
        vla_cpp_document(import, keys, "metadata_json", GROOT_N15_METADATA_FILE);
    } else if (!vla_cpp_take_base(import, "groot", 0)) {
        supply_lerobots(import, keys);
    }
}
