#include "models/policies/groot_n16/config.h"

#include <string.h>

#include "base/strings.h"
#include "format/published.h"
#include "models/policies/groot/processor.h"

/* These serve wherever embodiment_id.json lacks a tag. */
static const char USUAL_EMBODIMENTS[] =
    "{\"oxe_google\": 0, \"oxe_widowx\": 1, \"libero_panda\": 2, \"unitree_g1\": 8,"
    " \"new_embodiment\": 10, \"robocasa_panda_omron\": 13, \"oxe_droid\": 16, \"gr1\": 20,"
    " \"behavior_r1_pro\": 24}";

static const char *const SETTINGS[] = {
    "modality_configs", "use_percentiles", "clip_outliers", "apply_sincos_state_encoding",
    "use_relative_action", "formalize_language", "use_albumentations", "letter_box_transform",
    "shortest_image_edge", "crop_fraction", "image_target_size", "image_crop_size",
    /* The model's config repeats these. */
    "model_name", "model_type", "max_state_dim", "max_action_dim",
    /* Only for training. */
    "max_action_horizon", "random_rotation_angle", "color_jitter_params",
    "extra_augmentation_config", NULL};

static void refuse_unknown(Json settings)
{
    for (JsonCursor c = json_fields(settings); json_next(&c);)
        if (c.field.value && !is_listed(SETTINGS, c.field.key))
            json_refuse(c.field, SINEW_UNSUPPORTED,
                        "NVIDIA's processor has no such setting; remove it if it has no effect");
}

static void refuse_history(Json modalities, const char *modality)
{
    if (modality_horizon(modalities, modality) > 1)
        error_set(modalities.error, SINEW_UNSUPPORTED,
                  "%s: %.100s has several delta_indices of %s, but sinew gives GR00T N1.6 only the "
                  "latest observation",
                  modalities.file, modalities.key, modality);
}

static size_t read_chunk_size(Json modalities, size_t horizon)
{
    Json rows = json_required(json_required(modalities, "action"), "delta_indices");
    if (json_length(rows) == 0 || json_length(rows) > horizon)
        json_refuse(rows, SINEW_BAD_FILE, "the action must have from 1 to action_horizon of them");
    return json_length(rows);
}

static void read_statistics(GrootN16Config *c, const PolicySource *source,
                            const GrootProcessor *files, Features *features)
{
    ActionGroups actions = processor_groups(files, features->chunk_size);
    actions.actions.may_standardise = actions.state.may_standardise = true;
    name_groups(source, actions, features);
    c->state = read_state_encoder(source, actions.state, files->settings, features->state_groups);
    c->decoder = read_action_groups(source, actions);
    c->state_range = read_group_range(source, actions.state, "state");
    c->action_range = read_group_range(source, actions.actions, "action");

    features->state_size = c->state.bounds.size;
    features->action_size = c->decoder.width;
    if (c->state.encoded_size > c->head.state_width || c->decoder.width > c->head.action_width)
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s: the state takes %zu values and an action %zu, but max_state_dim is %zu and "
                  "max_action_dim %zu",
                  source->folder, c->state.encoded_size, c->decoder.width, c->head.state_width,
                  c->head.action_width);
}

static GrootN16Config read_model(const PolicySource *source)
{
    Json config = source->config;
    const char *name = json_text(json_field(config, "model_name"), EAGLE3_NAME);
    GrootN16Config c = {.backbone = keep_text(source, name)};
    c.layers = read_count(json_field(config, "select_layer"), 16, MAX_LAYERS);
    c.feature_width = json_size(json_field(config, "backbone_embedding_dim"), 2048);
    c.head = read_groot_n16_head(config);
    c.steps = read_solver_steps(source, json_field(config, "num_inference_timesteps"), 4);
    c.head.steps = c.steps.taken;
    return c;
}

GrootN16Config read_groot_n16_config(const PolicySource *source, Features *features)
{
    Error *error = source->config.error;
    GrootN16Config c = read_model(source);
    GrootProcessor files;
    open_groot_processor(&files, source);
    refuse_unknown(files.settings);
    refuse_history(files.modalities, "video");
    refuse_history(files.modalities, "state");

    Json usual = json_parse(USUAL_EMBODIMENTS, strlen(USUAL_EMBODIMENTS), "GR00T N1.6", error);
    if (!failed(error)) {
        bool is_saved = json_field(files.indices, files.modalities.key).value != NULL;
        c.head.embodiment =
            processor_embodiment(&files, is_saved ? files.indices : usual, c.head.embodiments);
        c.formalises_task = json_flag(json_field(files.settings, "formalize_language"), true);
        c.view = read_n16_view_steps(source, files.settings);
        declare_video_cameras(source, &files, c.view.target, features);
        features->chunk_size = read_chunk_size(files.modalities, c.head.horizon);
        features->action_steps = features->chunk_size;
    }
    if (!failed(error))
        read_statistics(&c, source, &files, features);

    json_close(usual);
    close_groot_processor(&files);
    return c;
}
