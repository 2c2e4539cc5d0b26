#include "models/policies/groot/processor.h"

#include "models/policies/groot/cameras.h"
#include "models/policies/groot/embodiments.h"

#define PROCESSOR_FILE "processor_config.json"

void open_groot_processor(GrootProcessor *files, const PolicySource *source)
{
    /* A training run's top folder keeps these files apart. */
    bool is_apart = !source->import && !has_file(source->folder, PROCESSOR_FILE) &&
                    has_file(source->folder, "processor/" PROCESSOR_FILE);
    const char *folder = is_apart ? "processor/" : "";
    files->root = open_document(source, path_format("%s" PROCESSOR_FILE, folder).text, true);
    files->statistics = open_document(source, path_format("%sstatistics.json", folder).text, true);
    files->indices = open_document(source, path_format("%sembodiment_id.json", folder).text, false);

    files->settings = json_required(files->root, "processor_kwargs");
    files->modalities =
        choose_embodiment(source, json_required(files->settings, "modality_configs"));
}

void close_groot_processor(GrootProcessor *files)
{
    json_close(files->indices);
    json_close(files->statistics);
    json_close(files->root);
}

size_t processor_embodiment(const GrootProcessor *files, Json mapping, size_t embodiments)
{
    const char *tag = files->modalities.key;
    Json index = json_field(mapping, tag);
    if (!index.value)
        error_set(mapping.error, SINEW_BAD_FILE,
                  "unknown embodiment \"%.100s\": %s gives it no weights", tag,
                  files->indices.value ? files->indices.file : mapping.file);
    return (size_t)json_integer(index, 0, 0, (int64_t)embodiments - 1);
}

Json declare_video_cameras(const PolicySource *source, const GrootProcessor *files, Extent seen,
                           Features *features)
{
    Json keys = json_required(json_required(files->modalities, "video"), "modality_keys");
    if (json_length(keys) == 0 || json_length(keys) > MAX_CAMERAS)
        json_refuse(keys, SINEW_UNSUPPORTED, "a policy must have from 1 to 32 cameras");

    for (size_t i = 0; !failed(keys.error) && i < json_length(keys); i++) {
        const char *key = json_text(json_item(keys, i), "");
        Camera *camera = &features->cameras[features->camera_count++];
        camera->name = region_format(source->region, keys.error, CAMERA_PREFIX "%s", key);
        camera->frame = (Grid){seen.height, seen.width};
    }
    return keys;
}

ActionGroups processor_groups(const GrootProcessor *files, size_t rows)
{
    Json settings = files->settings;
    Groups groups = {json_required(files->statistics, files->modalities.key), files->modalities,
                     .uses_percentiles = json_flag(json_field(settings, "use_percentiles"), false)};
    return (ActionGroups){groups, groups,
                          json_flag(json_field(settings, "use_relative_action"), false),
                          .rows = rows};
}
