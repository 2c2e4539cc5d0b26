#include "cli/hub/pull.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/sizes.h"
#include "cli/hub/obtain.h"
#include "cli/hub/policy_names.h"
#include "format/peft.h"
#include "format/published.h"
#include "format/training_run.h"

/* A path that may not be looked at is given back too, for the library to say so. */
static bool is_local_path(const char *name)
{
    return access(name, F_OK) == 0 || errno == EACCES;
}

bool resolve_model(const char *name, PullScope scope, Path *path, Error *error)
{
    *path = path_format("%s", name);
    Contents contents = scope == PULL_TOKENIZER ? CONTENTS_WITHOUT_WEIGHTS : CONTENTS_MODEL;
    return is_local_path(name) || obtain(name, contents, false, path, error);
}

bool pull_model(const char *name, Path *path, Error *error)
{
    if (is_local_path(name) && !is_repository_name(name))
        return fail(error, SINEW_BAD_INPUT,
                    "\"%.500s\" is a local path, not a name on the hub such as owner/model", name);
    return obtain(name, CONTENTS_MODEL, true, path, error) &&
           pull_adapter_base(path->text, NULL, error) && pull_policy_files(path->text, NULL, error);
}

/* The next few follow the library's order of search, which docs/checkpoints.md gives. */
static bool has_tokenizer(const char *folder, const PolicyNames *names,
                          const sinew_load_options *options, Path *found)
{
    if (options->tokenizer) {
        *found = path_format("%s", options->tokenizer);
        return is_file(found->text) || find_tokenizer_file(".", options->tokenizer, found);
    }

    return holds_tokenizer(path_format("%s/tokenizer", folder).text, found) ||
           holds_tokenizer(folder, found) ||
           find_tokenizer_file(folder, names->tokenizer.text, found) ||
           (options->backbone && find_tokenizer_file(".", options->backbone, found));
}

/* The cache may have a file without the others that go with it. */
static bool is_from_cache(const char *name, const char *file)
{
    Path cached;
    return hub_cache_folder(name, &cached) &&
           strcmp(sibling_path(file, "").text, path_format("%s/", cached.text).text) == 0;
}

static bool pull_tokenizer(const char *folder, const PolicyNames *names,
                           const sinew_load_options *options, Error *error)
{
    const char *name = options->tokenizer ? options->tokenizer : names->tokenizer.text;
    Path found;
    if (!is_repository_name(name) ||
        (has_tokenizer(folder, names, options, &found) && !is_from_cache(name, found.text)))
        return true;

    Contents contents = names->needs_template ? CONTENTS_CHAT_TOKENIZER : CONTENTS_TOKENIZER;
    return obtain(name, contents, false, &found, error);
}

static bool pull_processor(const char *folder, const PolicyNames *names,
                           const sinew_load_options *options, Error *error)
{
    static const char *const files[] = {"preprocessor_config.json", "processor_config.json"};
    const char *name = options->backbone ? options->backbone : names->tokenizer.text;
    if (!names->needs_processor || !is_repository_name(name))
        return true;

    Path tokenizer;
    bool has_one = has_tokenizer(folder, names, options, &tokenizer);
    Path found;
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!find_model_file(options->backbone ? "." : folder, name, files[i], &found))
            found = has_one ? sibling_path(tokenizer.text, files[i]) : (Path){""};
        if (is_file(found.text) && !is_from_cache(name, found.text))
            return true;
    }
    return obtain(name, CONTENTS_PROCESSOR, false, &found, error);
}

static bool pull_backbone_config(const char *folder, const PolicyNames *names,
                                 const sinew_load_options *options, Error *error)
{
    const char *name = options->backbone ? options->backbone : names->backbone.text;
    Path found;
    if (!is_repository_name(name) ||
        find_model_file(options->backbone ? "." : folder, name, "config.json", &found))
        return true;

    if (!options->backbone && (names_model(name, SMOLVLA_BACKBONE) ||
                               (has_tokenizer(folder, names, options, &found) &&
                                describes_tower(sibling_path(found.text, "config.json").text))))
        return true;
    return obtain(name, CONTENTS_CONFIG, false, &found, error);
}

/* The library knows the published models' sizes. Beside an adapter, --base names another policy. */
static bool pull_base_config(const char *folder, const PolicyNames *names,
                             const sinew_load_options *options, Error *error)
{
    bool is_chosen = options->base && names->base.text[0] && !has_file(folder, ADAPTER_CONFIG);
    const char *name = is_chosen ? options->base : names->base.text;
    Path found;
    return !is_repository_name(name) || names_model(name, GROOT_N15_BASE) ||
           names_model(name, GROOT_N17_BASE) ||
           find_model_file(is_chosen ? "." : folder, name, "config.json", &found) ||
           obtain(name, CONTENTS_CONFIG, false, &found, error);
}

/* The library also takes a file of the folder, or the training run around it. */
static Path policy_folder(const char *path)
{
    return trained_policy_folder(is_file(path) ? sibling_path(path, ".").text : path);
}

bool pull_adapter_base(const char *folder, const sinew_load_options *options, Error *error)
{
    /* The library says what is wrong with a damaged file. */
    Error ignored = {0};
    Path policy = policy_folder(folder);
    Path config_path = path_format("%s/config.json", policy.text);
    Path adapter_path = path_format("%s/" ADAPTER_CONFIG, policy.text);
    Json config = json_open(config_path.text, &ignored);
    Json adapter = json_open(adapter_path.text, &ignored);
    AdapterBase base =
        options && options->base ? (AdapterBase){options->base, "main"} : adapter_base(adapter);

    Path found;
    bool is_needed = is_adapter_folder(policy.text, config) && is_repository_name(base.name) &&
                     !find_base_on_disk(policy.text, base, &found);
    Path name = strcmp(base.revision, "main") == 0 ? path_format("%s", base.name)
                                                   : path_format("%s@%s", base.name, base.revision);
    json_close(adapter);
    json_close(config);
    return !is_needed || obtain(name.text, CONTENTS_WEIGHTS, false, &found, error);
}

/* Only the library can tell. A guess stands if there are no choices yet to ask it with. */
static bool confirms_guess(const char *path, const PolicyNames *names,
                           const sinew_load_options *options)
{
    if (!options)
        return has_file(path, "config.json");

    Error error = {0};
    sinew_tokenizer *tokenizer;
    sinew_tokenizer_load(path, options, &tokenizer, &error);
    sinew_tokenizer_free(tokenizer);
    return strstr(error.message, names->tokenizer.text) != NULL;
}

bool pull_policy_files(const char *path, const sinew_load_options *given, Error *error)
{
    static const sinew_load_options defaults = {0};
    const sinew_load_options *options = given ? given : &defaults;

    /* Beside a GGUF file, --base names the folder that it was converted from. */
    bool is_gguf = is_gguf_name(path);
    bool follows_base = is_gguf && options->base && is_policy_gguf(path);
    Path policy = policy_folder(path);
    if (follows_base && !resolve_model(options->base, PULL_TOKENIZER, &policy, error))
        return false;

    PolicyNames names = is_gguf ? read_gguf_names(path, follows_base ? policy.text : NULL)
                                : read_policy_names(policy.text);
    if (!is_gguf && !pull_base_config(policy.text, &names, options, error))
        return false;
    if (!names.tokenizer.text[0] || (names.is_guess && !confirms_guess(path, &names, given)))
        return true;

    return pull_tokenizer(policy.text, &names, options, error) &&
           pull_processor(policy.text, &names, options, error) &&
           pull_backbone_config(policy.text, &names, options, error);
}
