/* The authors train in two ways. For LIBERO, one archive holds the weights and the config. For
 * RoboTwin, StarVLA saves the weights alone, below a folder with its config.yaml. */
#include "models/policies/turbovla/files.h"

#include "base/folder.h"
#include "base/strings.h"
#include "format/hub.h"
#include "format/published.h"

#define AVERAGED "ema_model_state_dict."
#define LATEST "model_state_dict."

static const NameRule OLD_PROJECTION[] = {
    {"norm_in.", "input_norm.", NULL}, {"norm_out.", "output_norm.", NULL}, {0}};

/* The published RoboTwin files have the names of an older model. */
static const NameRule NAMES[] = {
    {"module.", "", NAMES},
    {"model.", "", NULL},
    {"dinov3.model.", TURBOVLA_TOWER ".", NULL},
    {"vision_proj.", "vision_projection.", OLD_PROJECTION},
    {"view_embedding", "view_embedding", NULL},
    {"view_embed", "view_embedding", NULL},
    {"vision_pos_embed", "patch_position_embedding", NULL},
    {"vision_pos_scale", "patch_position_scale", NULL},
    {"text_encoder.text_proj.", "text_encoder.text_projection.", NULL},
    {"feature_enhancer.", "vision_language_interaction.", NULL},
    {"action_model.state_proj.pos", "action_head.state_projection.position", NULL},
    {"action_model.state_proj.out_norm.", "action_head.state_projection.output_norm.", NULL},
    {"action_model.state_proj.", "action_head.state_projection.", NULL},
    {"action_model.action_policy.action_head.", "action_head.decoder.action_projection.", NULL},
    {"action_model.action_policy.", "action_head.decoder.", NULL},
    {0}};

bool find_near_weights(const Import *import, const char *name, Path *found)
{
    static const char *const ascents[] = {"", "../", "../../"};
    for (size_t i = 0; i < COUNT_OF(ascents); i++) {
        Path relative = path_format("%s%s", ascents[i], name);
        *found = sibling_path(import->weights.set.source, relative.text);
        if (is_file(found->text) || is_folder(found->text))
            return true;
    }
    return false;
}

static bool holds_model(const TensorSet *set, const char *prefix)
{
    for (const Tensor *tensor = set->tensors; tensor < set->tensors + set->count; tensor++)
        if (starts_with(tensor->name, prefix) &&
            (ends_with(tensor->name, "action_head.decoder.action_queries.weight") ||
             ends_with(tensor->name, "action_model.action_policy.action_queries.weight")))
            return true;
    return false;
}

/* What comes before the names in a LIBERO archive, whose moving average goes first. Else NULL. */
static const char *libero_prefix(const TensorSet *set)
{
    if (holds_model(set, AVERAGED))
        return AVERAGED;
    return holds_model(set, LATEST) ? LATEST : NULL;
}

static void import_libero_config(Import *import, const WeightFile *file)
{
    Json config = json_field(file->contents, "model_config");
    if (config.value) {
        import_parsed(import, "config.json", config);
        return;
    }

    import_document(import, "config.json", "{\"text\": {\"padding_length\": 21}}");
    add_warning(import->warnings, import->error,
                "%s has no model_config, so it is run with the defaults of the authors' evaluation",
                import->weights.set.source);
}

static void import_file(Import *import, const WeightFile *file, const char *path)
{
    const char *prefix = libero_prefix(file->tensors);
    const NameRule inside[] = {{prefix, "", NAMES}, {"", NULL, NULL}, {0}};
    import->weights.set.source = path;
    import_tensors(import, file->tensors, prefix ? inside : NAMES);

    /* A folder may have the model's own config. The release's config.json is only an index. */
    if (prefix)
        import_libero_config(import, file);
    else if (!json_has(import->settings, "interaction"))
        import_star_config(import);
}

/* A file that does not open might be the model, so its fault is kept in case no other is. */
static bool is_wanted(const char *path, const char *embodiment, Error *fault)
{
    Error error = {0};
    WeightFile file;
    weight_file_open(&file, path, &error);
    const char *kind = libero_prefix(file.tensors) ? "libero" : "robotwin";
    bool matches = holds_model(file.tensors, "") && (!embodiment || strcmp(embodiment, kind) == 0);
    weight_file_close(&file);

    if (failed(&error) && is_torch_name(path))
        *fault = error;
    return matches;
}

typedef struct {
    const char *embodiment; /* NULL for either */
    size_t top_length;      /* of the path of the folder that was named */
    size_t count;
    Path last;
    Listing names;
    Error fault;
} Search;

/* NOLINTNEXTLINE(misc-no-recursion): at most two folders deep */
static void search_folder(Search *search, const char *folder, size_t depth)
{
    for (FolderCursor entry = folder_entries(folder); folder_next(&entry);) {
        const char *name = entry.name;
        Path path = path_format("%s/%s", folder, name);
        if (is_weight_file_name(name) && is_wanted(path.text, search->embodiment, &search->fault)) {
            search->count++;
            search->last = path;
            listing_add(&search->names, "%s", path.text + search->top_length + 1);
        } else if (depth == 0 ? strcmp(name, "checkpoints") == 0 : depth == 1 && *name != '.') {
            search_folder(search, path.text, depth + 1);
        }
    }
}

static Search find_models(const char *folder, const char *embodiment)
{
    Search search = {.embodiment = embodiment, .top_length = strlen(folder)};
    search_folder(&search, folder, 0);
    return search;
}

static bool import_folder(Import *import)
{
    if (import->settings.value && authors_layout(import->settings) != LAYOUT_TURBOVLA)
        return false;

    Search found = find_models(import->path, import->options->embodiment);
    if (found.count == 0 && found.embodiment)
        found = find_models(import->path, NULL);

    if (found.count == 0)
        return failed(&found.fault) &&
               fail(import->error, found.fault.status, "%s", found.fault.message);
    if (found.count > 1)
        return fail(import->error, SINEW_BAD_INPUT,
                    "%.300s holds several of TurboVLA's checkpoints; choose between libero and "
                    "robotwin with --embodiment, or name one of: %s",
                    import->path, found.names.text);

    const char *path = region_format(&import->region, import->error, "%s", found.last.text);
    if (path)
        import_file(import, import_open(import, path), path);
    return path != NULL;
}

bool import_turbovla(Import *import)
{
    if (!import->file)
        return import_folder(import);
    if (!holds_model(import->file->tensors, ""))
        return false;

    import_file(import, import->file, import->path);
    return true;
}
