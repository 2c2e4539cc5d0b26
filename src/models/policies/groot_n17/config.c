/* What the readers of LeRobot's folders and of NVIDIA's share. */
#include "models/policies/groot_n17/config.h"

#include <string.h>

#include "format/published.h"
#include "models/policies/groot/groups.h"

enum {
    LIBERO_ACTION_STEPS = 8 /* NVIDIA's own evaluation predicts again after these */
};

void read_n17_model(GrootN17Config *c, const PolicySource *source, Json config)
{
    c->backbone =
        keep_text(source, json_text(json_field(config, "model_name"), GROOT_N17_BACKBONE));
    c->layers = read_count(json_field(config, "select_layer"), 16, MAX_LAYERS);
    c->feature_width = json_size(json_field(config, "backbone_embedding_dim"), 2048);
    c->head = read_groot_n17_head(config);

    Json count = json_field(source->config, "num_inference_timesteps");
    c->steps = read_solver_steps(source, count.value ? count : json_field(config, count.key), 4);
    c->head.steps = c->steps.taken;

    Json rate = json_field(source->config, "rtc_ramp_rate");
    c->head.has_ramp = true;
    c->head.ramp_rate = read_unsigned(rate.value ? rate : json_field(config, rate.key), 6);
}

Json usual_n17_embodiments(Error *error)
{
    static const char text[] = "{\"new_embodiment\": 10, \"libero_sim\": 2,"
                               " \"simpler_env_google\": 0, \"simpler_env_widowx\": 1,"
                               " \"oxe_droid_relative_eef_relative_joint\": 24,"
                               " \"real_g1_relative_eef_relative_joints\": 25,"
                               " \"unitree_g1_full_body_with_waist_height_nav_cmd\": 25,"
                               " \"real_r1_pro_sharpa_relative_eef\": 26,"
                               " \"real_r1_pro_sharpa_relative_eef_human\": 26,"
                               " \"real_r1_pro_sharpa_relative_eef_maxinsights\": 26,"
                               " \"real_r1_pro_sharpa_relative_eef_mecka\": 26,"
                               " \"xdof_relative_eef_relative_joint\": 27,"
                               " \"xdof_relative_eef_relative_joint_subtask\": 27}";
    return json_parse(text, strlen(text), "GR00T N1.7's usual mapping", error);
}

void limit_n17_chunk(const GrootN17Config *c, Json modalities, const char *tag, Features *features)
{
    size_t trained = modality_horizon(modalities, "action");
    size_t rows = smaller(features->chunk_size, c->head.horizon);
    features->chunk_size = trained > 0 ? smaller(rows, trained) : rows;
    features->action_steps = features->chunk_size;
    if (trained > 0 && strcmp(tag, "libero_sim") == 0)
        features->action_steps = smaller(features->action_steps, LIBERO_ACTION_STEPS);
}

void settle_n17_sizes(const GrootN17Config *c, const PolicySource *source, Features *features)
{
    if (c->state.size > 0)
        features->state_size = c->state.size;
    features->action_size = c->decoder.width;

    if (features->state_size == 0 || features->state_size > c->head.state_width)
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s: the state has %zu values, but it must have from 1 to max_state_dim, %zu",
                  source->folder, features->state_size, c->head.state_width);
    if (features->action_size > c->head.action_width)
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s: an action has %zu values, but max_action_dim is %zu", source->folder,
                  features->action_size, c->head.action_width);

    for (size_t i = 0; i < c->decoder.relative_count; i++) {
        RelativeGroup group = c->decoder.relative[i];
        if (group.state_column + group.columns.count > features->state_size)
            error_set(source->config.error, SINEW_BAD_FILE,
                      "%s: relative actions start from groups beyond the state's %zu values",
                      source->folder, features->state_size);
    }
}
