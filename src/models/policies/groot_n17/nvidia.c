/* NVIDIA's own folders of GR00T N1.7, read as LeRobot reads them. */
#include <string.h>

#include "models/policies/groot/processor.h"
#include "models/policies/groot_n17/config.h"

/* These would change the model's inputs or actions, and LeRobot, the reference, passes over them.
 */
static void refuse_other_encodings(Json settings, Json modalities)
{
    static const char *const switches[] = {"exclude_state", "use_mean_std"};
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        require_flag(json_field(settings, switches[i]), false, "sinew lacks that");

    Json state = json_field(modalities, "state");
    Json angles = json_field(state, "sin_cos_embedding_keys");
    if (json_flag(json_field(settings, "apply_sincos_state_encoding"), false) &&
        json_length(angles) > 0)
        json_refuse(angles, SINEW_UNSUPPORTED, "sinew scales every group by its range");

    Json parts[] = {state, json_field(modalities, "action")};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        Json keys = json_field(parts[i], "mean_std_embedding_keys");
        if (json_length(keys) > 0)
            json_refuse(keys, SINEW_UNSUPPORTED, "sinew scales every group by its range");
    }
}

static void read_statistics(GrootN17Config *c, const PolicySource *source,
                            const GrootProcessor *files, Features *features)
{
    ActionGroups actions = processor_groups(files, features->chunk_size);
    actions.converts_gripper = strcmp(files->modalities.key, "libero_sim") == 0;

    c->state = read_state_groups(source, actions.state);
    c->clips_state = json_flag(json_field(files->settings, "clip_outliers"), true);
    c->decoder = read_action_groups(source, actions);
    name_groups(source, actions, features);
    c->state_range = read_group_range(source, actions.state, "state");
    c->action_range = read_group_range(source, actions.actions, "action");
}

void read_nvidia_n17(GrootN17Config *c, const PolicySource *source, Features *features)
{
    Error *error = source->config.error;
    read_n17_model(c, source, source->config);
    c->processor = c->backbone;

    GrootProcessor files;
    open_groot_processor(&files, source);
    Json usual = usual_n17_embodiments(error);
    if (!failed(error)) {
        refuse_other_encodings(files.settings, files.modalities);
        Json mapping = files.indices.value ? files.indices : usual;
        c->head.embodiment = processor_embodiment(&files, mapping, c->head.embodiments);
        c->formalises_task = json_flag(json_field(files.settings, "formalize_language"), true);
        c->view = read_nvidia_view_steps(source, files.settings);

        Json keys = declare_video_cameras(source, &files, c->view.target, features);
        if (!failed(error))
            c->order = order_views(source, keys, modality_horizon(files.modalities, "video"));

        features->chunk_size = c->head.horizon;
        limit_n17_chunk(c, files.modalities, files.modalities.key, features);
        read_statistics(c, source, &files, features);
        settle_n17_sizes(c, source, features);
    }
    json_close(usual);
    close_groot_processor(&files);
}
