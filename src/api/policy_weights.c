#include "api/policy_weights.h"

#include <string.h>

#include "api/adapter.h"
#include "api/location.h"
#include "format/hub.h"
#include "format/peft.h"

/* torch.compile wraps a module in another, at any depth, and this is its name for the first. */
static const char *unwrapped_name(const char *name, Region *region, Error *error)
{
    static const char wrapper[] = "_orig_mod.";
    const size_t length = sizeof wrapper - 1;
    char *copy = strstr(name, wrapper) ? region_format(region, error, "%s", name) : NULL;
    if (!copy)
        return name;

    for (char *found = copy; (found = strstr(found, wrapper));)
        memmove(found, found + length, strlen(found + length) + 1);
    return copy;
}

bool unwrap_names(TensorSet *set, Region *region, Error *error)
{
    for (size_t i = 0; i < set->count; i++)
        set->tensors[i].name = unwrapped_name(set->tensors[i].name, region, error);

    tensor_set_sort(set);
    const char *repeated = tensor_set_repeated(set);
    if (repeated)
        return fail(error, SINEW_BAD_FILE,
                    "%s has tensor %.200s twice, with and without torch.compile's _orig_mod",
                    set->source, repeated);
    return !failed(error);
}

static bool open_whole(PolicyWeights *weights, const char *folder, Error *error)
{
    if (!holds_weights(folder) && is_folder(path_format("%s/pytorch_model_fsdp_0", folder).text))
        return fail(error, SINEW_UNSUPPORTED,
                    "%s has only FSDP's sharded weights; join them with lerobot-convert-dcp",
                    folder);
    if (!shards_open(&weights->shards, folder, error))
        return false;

    weights->set = weights->shards.set;
    return unwrap_names(&weights->set, &weights->region, error);
}

static bool find_recorded_base(const char *folder, Json adapter_config, Path *found)
{
    AdapterBase base = adapter_base(adapter_config);
    if (!base.name[0])
        return fail(adapter_config.error, SINEW_BAD_FILE,
                    "%s has no base_model_name_or_path; name the policy that the adapter was "
                    "trained on with --base",
                    adapter_config.file);

    return find_base_on_disk(folder, base, found) ||
           hub_revision_folder(base.name, base.revision, found) ||
           fail(
               adapter_config.error, SINEW_BAD_FILE,
               "%.300s is an adapter of \"%.300s\", which is neither a folder nor (at revision "
               "%.64s) in the Hugging Face cache; get it with `sinew pull`, or name it with --base",
               folder, base.name, base.revision);
}

static bool open_base(PolicyWeights *weights, const char *folder, Json adapter_config,
                      const char *choice)
{
    Error *error = adapter_config.error;
    Path recorded;
    Location base;
    if ((!choice && !find_recorded_base(folder, adapter_config, &recorded)) ||
        !locate_model(choice ? choice : recorded.text, &base, error))
        return false;

    if (is_adapter_folder(base.path.text, (Json){.error = error}))
        return fail(
            error, SINEW_UNSUPPORTED,
            "the base %s is itself an adapter; name a policy with whole weights with --base",
            base.path.text);
    return open_whole(weights, base.path.text, error);
}

static bool open_adapter(PolicyWeights *weights, const char *folder, Error *error)
{
    if (!has_file(folder, ADAPTER_WEIGHTS) && has_file(folder, "adapter_model.bin"))
        return fail(error, SINEW_UNSUPPORTED,
                    "%s has its adapter only as adapter_model.bin; save it as safetensors", folder);

    Path path = path_format("%s/" ADAPTER_WEIGHTS, folder);
    return safetensors_open(&weights->adapter, path.text, error) &&
           unwrap_names(&weights->adapter.set, &weights->region, error);
}

bool open_policy_weights(PolicyWeights *weights, const char *folder, Json config, const char *base)
{
    Error *error = config.error;
    bool lacks_adapter = json_flag(json_field(config, "use_peft"), false) && !holds_weights(folder);
    if (!is_adapter_folder(folder, config) && !lacks_adapter)
        return open_whole(weights, folder, error);

    Path path = path_format("%s/" ADAPTER_CONFIG, folder);
    Json adapter_config = json_open(path.text, error);
    bool is_open =
        check_adapter_config(adapter_config) && open_adapter(weights, folder, error) &&
        open_base(weights, folder, adapter_config, base) &&
        apply_adapter(&weights->set, &weights->adapter.set, adapter_config, &weights->region);
    json_close(adapter_config);
    return is_open;
}

void close_policy_weights(PolicyWeights *weights)
{
    shards_close(&weights->shards);
    safetensors_close(&weights->adapter);
    import_close(&weights->import);
    region_free(&weights->region);
}

void release_policy_pages(const PolicyWeights *weights)
{
    shards_release_pages(&weights->shards);
    file_release_pages(&weights->adapter.file);
    import_release_pages(&weights->import);
}
