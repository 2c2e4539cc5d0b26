#include "models/policies/prismatic/files.h"

#include "base/folder.h"
#include "base/strings.h"
#include "models/policies/prismatic/film.h"

static Path adapter_folder(const Import *import)
{
    return path_format("%s/lora_adapter", import->folder);
}

Path prismatic_backbone_folder(const Import *import)
{
    Path inner = adapter_folder(import);
    bool is_inside = !holds_weights(import->folder) && has_file(inner.text, "config.json");
    return is_inside ? inner : path_format("%s", import->folder);
}

static bool is_unmerged(const Import *import)
{
    Path adapter = adapter_folder(import);
    return !holds_weights(import->folder) && has_file(import->folder, DATASET_STATISTICS) &&
           is_folder(adapter.text) && !has_file(adapter.text, "config.json");
}

const char *prismatic_text_type(const Import *import)
{
    /* Training saves the config only as it merges. The first importer may as well say so. */
    Json config = import->settings;
    if (!import->file && !config.value && is_unmerged(import))
        return "llama";
    if (import->file || !reads_as(json_field(config, "model_type"), "openvla"))
        return NULL;
    return json_text(json_field(json_field(config, "text_config"), "model_type"), "llama");
}

/* Its name is PART--STEP_checkpoint.pt, with "latest" or nothing for some steps. */
static bool find_part(Import *import, const char *part, Path *path)
{
    size_t count = 0;
    for (FolderCursor entry = folder_entries(import->folder); folder_next(&entry);) {
        const char *name = entry.name;
        if (starts_with(name, part) && strstr(name, "checkpoint") && is_torch_name(name)) {
            *path = path_format("%s/%s", import->folder, name);
            count++;
        }
    }

    if (count > 1)
        error_set(import->error, SINEW_BAD_FILE,
                  "%s has %zu files of %s; keep only the one of the shards' step", import->folder,
                  count, part);
    return count > 0;
}

/* Training on several GPUs wraps each part in a module. */
static bool import_part(Import *import, const char *part)
{
    Path path;
    if (!find_part(import, part, &path))
        return false;

    Path start = path_format("%s.", part);
    const NameRule rules[] = {{"module.", start.text, NULL}, {"", start.text, NULL}, {0}};
    import_tensors(import, import_open(import, path.text)->tensors, rules);
    return true;
}

static bool imports_any(const Import *import, const char *start)
{
    const TensorSet *set = &import->weights.set;
    for (size_t i = 0; i < set->count; i++)
        if (starts_with(set->tensors[i].name, start))
            return true;
    return false;
}

static void import_head(Import *import)
{
    if (!import_part(import, "action_head"))
        error_set(import->error, SINEW_UNSUPPORTED,
                  "%s has no action_head--STEP_checkpoint.pt; get that file, as sinew does not run "
                  "OpenVLA's discrete action tokens",
                  import->folder);
    if (imports_any(import, "action_head.noise_predictor."))
        error_set(import->error, SINEW_UNSUPPORTED,
                  "%s has a diffusion head (use_diffusion), but sinew runs only that of L1 "
                  "regression",
                  import->folder);
}

void import_prismatic_folder(Import *import, bool takes_film)
{
    import_head(import);
    import_part(import, "proprio_projector");
    if (is_unmerged(import))
        error_set(import->error, SINEW_UNSUPPORTED,
                  "%s has only a lora_adapter; merge it into its base with the authors' "
                  "merge_lora_weights_and_save.py",
                  import->folder);

    Path film;
    bool has_film = find_part(import, "vision_backbone", &film);
    if (has_film && !takes_film)
        error_set(import->error, SINEW_UNSUPPORTED,
                  "%s has towers with FiLM (use_film), which sinew runs only for OpenVLA-OFT",
                  film.text);
    if (failed(import->error))
        return;

    static const NameRule without_towers[] = {{"vision_backbone.", NULL, NULL}, {0}};
    import_tensors(import, import_open(import, prismatic_backbone_folder(import).text)->tensors,
                   has_film ? without_towers : NULL);
    if (has_film)
        import_film_towers(import, import_open(import, film.text)->tensors);
}

/* A fine-tune's config keeps the statistics of its base's datasets, so the file goes first. */
void prepare_prismatic(Prismatic *p, const PolicySource *source, Features *features)
{
    Json in_config = json_field(source->config, "norm_stats");
    Json in_file = open_document(source, DATASET_STATISTICS, !in_config.value);
    if (!in_file.value && in_config.value)
        add_warning(source->warnings, in_config.error,
                    "%s has no " DATASET_STATISTICS ", so the statistics are its config's, which "
                    "may be those of the model that it was tuned from",
                    source->folder);

    bool has_state = imports_any(source->import, "proprio_projector.");
    read_prismatic(p, source, in_file.value ? in_file : in_config, has_state, features);
    json_close(in_file);
}
