/* The authors train in two ways. For LIBERO, one archive holds the weights and the config. For
 * RoboTwin, StarVLA saves the weights alone, below a folder with its config.yaml. */
#include "models/policies/turbovla/files.h"

#include "base/folder.h"
#include "base/strings.h"
#include "format/hub.h"
#include "format/published.h"
#include "format/yaml.h"
#include "models/import/vla_cpp.h"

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

/* ---- StarVLA's config ---- */

/* A key of the model's config, and its section and name in StarVLA's newer and older layouts. */
typedef struct {
    const char *section, *key;
    const char *newer;
    const char *old_section, *older; /* NULL if the older layout has no choice */
} StarSetting;

static const StarSetting STAR_SETTINGS[] = {
    {"text", "model_name_or_path", "bert_path", "text", "bert_path"},
    {"text", "model_name_or_path", NULL, "text", "model_path"},
    {"text", "max_length", "max_text_len", "text", "max_text_len"},
    {"text", "sub_sentence_present", "sub_sentence_present", "text", "sub_sentence_present"},
    {"vision", "model_name_or_path", "model_path", "dinov3", "model_path"},
    {"vision", "image_size", "image_size", "dinov3", "image_size"},
    {"vision", "num_views", "num_views", "dinov3", "num_views"},
    {"interaction", "hidden_dim", "hidden_dim", "fusion", "hidden_dim"},
    {"interaction", "nheads", "nheads", "fusion", "nheads"},
    {"interaction", "num_layers", "num_layers", "fusion", "num_layers"},
    {"interaction", "padding_strategy", "padding_strategy", NULL, NULL},
    {"interaction", "residual_style", "residual_style", NULL, NULL},
    {"action", "action_dim", "action_dim", "action_model", "action_dim"},
    {"action", "state_dim", "state_dim", "action_model", "state_dim"},
    {"action", "horizon", "horizon", "action_model", "action_horizon"},
    {"action", "num_layers", "num_layers", "action_model", "act_num_layers"}};

static const char STAR_DEFAULTS[] =
    "{\"compatibility_profile\": \"robotwin\", \"text\": {},"
    " \"vision\": {\"model_name_or_path\": \"dinov3\", \"image_size\": 224, \"num_views\": 3,"
    " \"position_embedding\": \"learned_patch\"},"
    " \"interaction\": {\"padding_strategy\": \"zero_fill\", \"residual_style\": \"pre_norm\"},"
    " \"action\": {\"action_dim\": 14, \"state_dim\": 14, \"horizon\": 50}}";

static void require_only(Json setting, const char *only, const char *reason)
{
    if (strcasecmp(json_text(setting, only), only) != 0)
        json_refuse(setting, SINEW_UNSUPPORTED, reason);
}

static void check_star_config(Json root, Json framework)
{
    Json head = json_field(framework, "action_model");
    Json data = json_field(json_field(root, "datasets"), "vla_data");
    require_only(json_field(data, "action_mode"), "abs", "sinew has only absolute actions");
    require_only(json_field(json_field(framework, "text"), "encoder_type"), "bert",
                 "TurboVLA reads its task with BERT");
    require_only(json_field(head, "action_model_type"), "act", "TurboVLA's head is ACT's");

    Json own_heads = json_field(head, "act_nheads");
    size_t heads = json_size(json_field(json_field(framework, "fusion"), "nheads"), 8);
    if (json_size(own_heads, heads) != heads)
        json_refuse(own_heads, SINEW_UNSUPPORTED, "it must be the same as fusion.nheads");
}

static void convert_star_config(Json root, Json config)
{
    Json framework = json_required(root, "framework");
    bool is_older = json_field(framework, "dinov3").value != NULL;
    check_star_config(root, framework);

    for (size_t i = 0; i < COUNT_OF(STAR_SETTINGS); i++) {
        const StarSetting *setting = &STAR_SETTINGS[i];
        const char *name = is_older ? setting->older : setting->newer;
        const char *section = is_older ? setting->old_section : setting->section;
        Json value = name ? json_field(json_field(framework, section), name) : (Json){0};
        if (value.value)
            json_set(json_field(config, setting->section), setting->key, value);
    }
}

static void import_star_config(Import *import)
{
    Path path;
    if (!find_near_weights(import, "config.yaml", &path)) {
        error_set(import->error, SINEW_BAD_FILE,
                  "%s holds only TurboVLA's weights; put its run's config.yaml and "
                  "dataset_statistics.json in its folder, or up to two folders above",
                  import->weights.set.source);
        return;
    }

    Json root = yaml_open(path.text, import->error);
    Json config = json_parse(STAR_DEFAULTS, strlen(STAR_DEFAULTS), path.text, import->error);
    convert_star_config(root, config);
    import_parsed(import, "config.json", config);
    json_close(config);
    json_close(root);
}

/* ---- Files and folders ---- */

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
