/* NVIDIA's own folders of GR00T N1.7, read as LeRobot reads them. */
#include <string.h>

#include "base/file.h"
#include "models/groot_n17_config.h"
#include "models/groot_n17_groups.h"

#define PROCESSOR_FILE "processor_config.json"

/* These would change the model's inputs or actions, and LeRobot, the reference, passes over them.
 */
static void refuse_other_encodings(Json settings, Json modalities)
{
    static const char *const switches[] = {"exclude_state", "use_mean_std"};
    for (size_t i = 0; i < COUNT_OF(switches); i++)
        if (json_flag(json_field(settings, switches[i]), false))
            json_refuse(json_field(settings, switches[i]), SINEW_UNSUPPORTED, "sinew lacks that");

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

/* The folder tells no sizes of frames, so the cameras declare the size that the model sees. */
static void read_cameras(GrootN17Config *c, const PolicySource *source, Json modalities,
                         Features *features)
{
    Json keys = json_required(json_required(modalities, "video"), "modality_keys");
    if (json_length(keys) == 0 || json_length(keys) > MAX_CAMERAS)
        json_refuse(keys, SINEW_UNSUPPORTED, "a policy must have from 1 to 32 cameras");

    for (size_t i = 0; !failed(keys.error) && i < json_length(keys); i++) {
        const char *key = json_text(json_item(keys, i), "");
        const char *name = region_format(source->region, keys.error, CAMERA_PREFIX "%s", key);
        Grid frame = {c->view.target.height, c->view.target.width};
        features->cameras[features->camera_count++] = (Camera){.name = name, .frame = frame};
    }

    if (!failed(keys.error))
        c->order = order_views(source, keys, modality_horizon(modalities, "video"));
}

static void read_embodiment(GrootN17Config *c, const char *folder, const char *tag, Error *error)
{
    Path path = path_format("%s/embodiment_id.json", folder);
    Json mapping = is_file(path.text) ? json_open(path.text, error) : usual_n17_embodiments(error);
    Json index = json_field(mapping, tag);
    if (!index.value)
        error_set(error, SINEW_BAD_FILE, "unknown embodiment \"%.100s\": %s gives it no weights",
                  tag, mapping.file);

    c->head.embodiment = (size_t)json_integer(index, 0, 0, (int64_t)c->head.embodiments - 1);
    json_close(mapping);
}

static void read_statistics(GrootN17Config *c, const PolicySource *source, const char *folder,
                            Json settings, Json modalities, Features *features)
{
    Path path = path_format("%s/statistics.json", folder);
    Json root = json_open(path.text, settings.error);
    Groups groups = {json_required(root, modalities.key), modalities,
                     json_flag(json_field(settings, "use_percentiles"), false)};
    ActionGroups actions = {.actions = groups,
                            .state = groups,
                            .allows_relative =
                                json_flag(json_field(settings, "use_relative_action"), false),
                            .converts_gripper = strcmp(modalities.key, "libero_sim") == 0,
                            .rows = source->features->chunk_size};

    c->state = read_state_groups(source, groups);
    c->clips_state = json_flag(json_field(settings, "clip_outliers"), true);
    c->decoder = read_action_groups(source, actions);
    name_groups(source, actions, features);
    c->state_range = read_group_range(source, groups, "state");
    c->action_range = read_group_range(source, groups, "action");
    json_close(root);
}

void read_nvidia_n17(GrootN17Config *c, const PolicySource *source, Features *features)
{
    Error *error = source->config.error;
    read_n17_model(c, source, source->config);
    c->processor = c->backbone;

    /* A training run's top folder keeps these files apart. */
    Path folder = path_format("%s/processor", source->folder);
    if (has_file(source->folder, PROCESSOR_FILE) || !has_file(folder.text, PROCESSOR_FILE))
        folder = path_format("%s", source->folder);

    Path path = path_format("%s/" PROCESSOR_FILE, folder.text);
    Json root = json_open(path.text, error);
    Json settings = json_required(root, "processor_kwargs");
    Json modalities = choose_embodiment(source, json_required(settings, "modality_configs"));
    if (!failed(error)) {
        refuse_other_encodings(settings, modalities);
        read_embodiment(c, folder.text, modalities.key, error);
        c->formalises_task = json_flag(json_field(settings, "formalize_language"), true);
        c->view = read_nvidia_view_steps(source, settings);
        read_cameras(c, source, modalities, features);

        features->chunk_size = c->head.horizon;
        limit_n17_chunk(c, modalities, modalities.key, features);
        read_statistics(c, source, folder.text, settings, modalities, features);
        settle_n17_sizes(c, source, features);
    }
    json_close(root);
}
