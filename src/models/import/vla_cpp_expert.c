#include "models/import/vla_cpp_expert.h"

#include "base/strings.h"
#include "format/hub.h"

/* Each is honoured, is repeated by a tensor's shape, or changes nothing. */
static const char *const KNOWN_KEYS[] = {
    /* The networks. */
    "architecture", "paligemma_variant", "action_expert_variant", "hidden", "intermediate",
    "n_q_heads", "n_kv_heads", "head_dim", "n_layers", "vocab_size", "rope_theta", "rms_norm_eps",
    "expert_h", "expert_inter", "expert_width_multiplier", "self_attn_every_n_layers",
    "use_adarms_expert", "adarms_cond_dim",
    /* The tower. */
    "vit_hidden", "vit_inter", "vit_layers", "vit_heads", "vit_ln_eps", "vit_pixel_shuffle",
    "image_size", "patch_size", "n_img_tokens",
    /* The policy. */
    "chunk_size", "n_action_steps", "num_steps", "min_period", "max_period", "max_state_dim",
    "max_action_dim", "real_state_dim", "real_action_dim", "norm_mode", "norm_eps", "state.q01",
    "state.q99", "tokenizer_max_length", "tokenizer.spm_model", NULL};

static const Renaming TOWER_FIELDS[] = {{"hidden_size", "vit_hidden"},
                                        {"num_hidden_layers", "vit_layers"},
                                        {"image_size", "image_size"},
                                        {"num_attention_heads", "vit_heads"},
                                        {"patch_size", "patch_size"},
                                        {"layer_norm_eps", "vit_ln_eps"},
                                        {0}};

static const Renaming MMPROJ_FIELDS[] = {{"hidden_size", "embedding_length"},
                                         {"intermediate_size", "feed_forward_length"},
                                         {"num_hidden_layers", "block_count"},
                                         {"image_size", "image_size"},
                                         {"num_attention_heads", "attention.head_count"},
                                         {"patch_size", "patch_size"},
                                         {"layer_norm_eps", "attention.layer_norm_epsilon"},
                                         {0}};

static const Renaming POLICY_FIELDS[] = {
    {"chunk_size", "chunk_size"}, {"max_state_dim", "max_state_dim"},
    {"min_period", "min_period"}, {"max_action_dim", "max_action_dim"},
    {"max_period", "max_period"}, {0}};

static const NameRule WITHOUT_STATISTICS[] = {
    {"mean", NULL, NULL}, {"std", NULL, NULL}, {"q#", NULL, NULL}, {0}};

static void judge_keys(Import *import, GgufKeys keys)
{
    if (!gguf_key(keys, "architecture").value && !gguf_key(keys, "expert_h").value)
        error_set(import->error, SINEW_UNSUPPORTED,
                  "%s calls itself %s, but it is not laid out as vla.cpp's files are, and may be "
                  "qvac's; use the LeRobot folder that it was converted from",
                  import->path, keys.prefix);

    Listing ignored = {0};
    for (JsonCursor c = json_fields(keys.settings); json_next(&c);) {
        const char *name = gguf_short_name(keys, c.field.key);
        if (name && !is_listed(KNOWN_KEYS, name))
            listing_add(&ignored, "%s", c.field.key);
    }
    if (ignored.text[0])
        add_warning(import->warnings, import->error, "%s: unknown keys are ignored: %s",
                    import->path, ignored.text);
}

static void take_tensors(Import *import, const ExpertLayout *layout)
{
    const NameRule names[] = {{"vit.", layout->tower, VLA_CPP_SIGLIP},
                              {"mm.fc.", layout->projector, NULL},
                              {"mm.proj.", layout->projector, NULL},
                              {"token_embd.", layout->table, NULL},
                              {"vlm.", layout->text, VLA_CPP_DECODER},
                              {"aex.", layout->expert, layout->expert_names},
                              {"state_", "model.state_", WITHOUT_STATISTICS},
                              {"action_", "model.action_", WITHOUT_STATISTICS},
                              {"time_mlp_", "model.time_mlp_", NULL},
                              {0}};
    import_tensors(import, import->file->tensors, names);
}

/* llama.cpp's files from before May 2025 swap the names of the MLP's two layers. */
static void take_mmproj_tensors(Import *import, const ExpertLayout *layout,
                                const TensorSet *tensors, size_t hidden)
{
    const Tensor *up = tensor_set_find(tensors, "v.blk.0.ffn_up.weight");
    bool is_swapped = up && up->shape.sides[0] != hidden;
    const NameRule layer[] = {{"attn_out.", "self_attn.out_proj.", NULL},
                              {"ffn_up.", is_swapped ? "mlp.fc2." : "mlp.fc1.", NULL},
                              {"ffn_down.", is_swapped ? "mlp.fc1." : "mlp.fc2.", NULL},
                              {"", "", VLA_CPP_SIGLIP_LAYER},
                              {0}};
    const NameRule tower[] = {{"blk.#.", "encoder.layers.#.", layer},
                              {"position_embd.", "embeddings.position_embedding.", NULL},
                              {"", "", VLA_CPP_SIGLIP},
                              {0}};
    const NameRule names[] = {{"v.", layout->tower, tower},
                              {"mm.model.fc.", layout->projector, NULL},
                              {"mm.input_projection.", layout->projector, NULL},
                              {0}};
    import_tensors(import, tensors, names);
}

static void take_mmproj(const ExpertFile *file, const ExpertLayout *layout)
{
    Import *import = file->import;
    const char *path = import->options->mmproj;
    if (!path) {
        error_set(import->error, SINEW_BAD_FILE,
                  "%s has no vision tower, as files from before vla.cpp 0.1 do not; name the "
                  "mmproj that came with it with --mmproj",
                  import->path);
        return;
    }
    if (!is_gguf_file(path)) {
        error_set(import->error, SINEW_BAD_FILE, "the mmproj %s is not a GGUF file", path);
        return;
    }

    const WeightFile *mmproj = import_open(import, path);
    GgufKeys keys = {mmproj->contents, "clip.vision"};
    vla_cpp_copy(json_field(file->backbone, "vision_config"), keys, MMPROJ_FIELDS);
    json_set(file->backbone, "scale_factor", gguf_key(keys, "projector.scale_factor"));
    take_mmproj_tensors(import, layout, mmproj->tensors, vla_cpp_size(keys, "feed_forward_length"));
    import->takes_mmproj = true;
}

static void take_own_tower(const ExpertFile *file)
{
    Json tower = json_field(file->backbone, "vision_config");
    vla_cpp_copy(tower, file->keys, TOWER_FIELDS);
    json_set(tower, "intermediate_size", gguf_key(file->keys, "vit_inter"));
    json_set(file->backbone, "scale_factor", gguf_key(file->keys, "vit_pixel_shuffle"));
}

/* The converter never reads the backbone's config, and writes the published count of the tower's
 * heads for any tower. So a config that the user names goes before the file's keys. */
Json open_imported_backbone(const PolicySource *source)
{
    Path path;
    bool is_named =
        source->backbone && find_model_file(".", source->backbone, "config.json", &path);
    return imported_document(is_named ? NULL : source->import, BACKBONE_DOCUMENT,
                             source->config.error);
}

ExpertFile open_expert_file(Import *import, ExpertLayout layout)
{
    ExpertFile file = {.import = import, .keys = vla_cpp_keys(import, layout.type)};
    judge_keys(import, file.keys);
    file.backbone = import_document(import, BACKBONE_DOCUMENT,
                                    "{'model_type': '%s', 'vision_config': {}, 'text_config': {}}",
                                    layout.backbone_type);

    if (tensor_set_find(import->file->tensors, "vit.patch_embd.weight"))
        take_own_tower(&file);
    else
        take_mmproj(&file, &layout);
    take_tensors(import, &layout);

    size_t side =
        json_size(json_field(json_field(file.backbone, "vision_config"), "image_size"), 1);
    file.canvas = (Grid){side, side};
    return file;
}

Json describe_expert_policy(const ExpertFile *file, ExpertSteps steps)
{
    Import *import = file->import;
    GgufKeys keys = file->keys;
    if (vla_cpp_take_base(import, keys.prefix, vla_cpp_size(keys, "chunk_size")))
        return (Json){.error = import->error};

    UnnamedFeatures features = {.type = keys.prefix, .frame = file->canvas, .mode = steps.mode};
    features.state_size = vla_cpp_size(keys, "real_state_dim");
    features.action_size = vla_cpp_size(keys, "real_action_dim");
    Json config = vla_cpp_config(import, features);
    vla_cpp_copy(config, keys, POLICY_FIELDS);
    json_set(config, "n_action_steps", gguf_key(keys, "n_action_steps"));
    vla_cpp_statistics(import, config, steps.first, steps.second);

    Path text_steps =
        path_format(", {'registry_name': '%s', 'config': {}}, {'registry_name': "
                    "'tokenizer_processor', 'config': {'tokenizer_name': '%s', 'max_length': %zu}}",
                    steps.prompt_step, steps.tokenizer, vla_cpp_size(keys, "tokenizer_max_length"));
    vla_cpp_processors(import, config, gguf_key(keys, "norm_eps"), text_steps.text);
    return config;
}
