#include "models/policies/groot/versions.h"

#include "format/hub.h"
#include "format/peft.h"
#include "format/published.h"

/* A damaged file is reported later, when its steps are read. */
static bool packs_as_n15(const char *folder)
{
    Error ignored = {0};
    Path path = path_format("%s/policy_preprocessor.json", folder);
    Json root = json_open(path.text, &ignored);
    Json steps = json_field(root, "steps");

    bool is_found = false;
    for (size_t i = 0; i < json_length(steps); i++)
        is_found |= reads_as(json_field(json_item(steps, i), "registry_name"), GROOT_N15_PACK_STEP);
    json_close(root);
    return is_found;
}

bool is_groot_n15(const char *folder, Json config)
{
    if (!json_field(config, "type").value)
        return reads_as(json_field(config, "model_type"), GROOT_N15_TYPE);
    return reads_as(json_field(config, "type"), "groot") &&
           (json_field(config, "tokenizer_assets_repo").value || packs_as_n15(folder));
}

bool is_groot_n16(const char *folder, Json config)
{
    (void)folder;
    return !json_field(config, "type").value &&
           reads_as(json_field(config, "model_type"), GROOT_N16_TYPE);
}

bool is_groot_n17(const char *folder, Json config)
{
    if (!json_field(config, "type").value)
        return reads_as(json_field(config, "model_type"), GROOT_N17_TYPE);
    return reads_as(json_field(config, "type"), "groot") && !is_groot_n15(folder, config);
}

bool find_groot_base(const PolicySource *source, const char *published, Path *path)
{
    /* Beside an adapter, the user's base is the policy that was adapted. */
    bool is_adapter = is_adapter_folder(source->folder, source->config);
    bool is_chosen = source->base && !is_adapter;
    Path usual = path_format("nvidia/%s", published);
    Json recorded = json_field(source->config, "base_model_path");
    const char *name = is_chosen ? source->base : json_text(recorded, usual.text);
    if (find_model_file(is_chosen ? "." : source->folder, name, "config.json", path))
        return true;

    if (!names_model(name, published))
        error_set(source->config.error, SINEW_BAD_FILE,
                  "cannot find config.json of the base \"%.300s\", as a path or in the Hugging "
                  "Face cache; give its folder %s, or else %s if it has those sizes",
                  name, is_adapter ? "as base_model_path in config.json" : "with --base",
                  usual.text);
    return false;
}
