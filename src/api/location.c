#include "api/location.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/folder.h"
#include "base/strings.h"
#include "base/watch.h"
#include "format/gguf.h"
#include "format/hub.h"
#include "format/onnx_files.h"
#include "format/published.h"
#include "format/shards.h"
#include "format/training_run.h"
#include "format/weight_file.h"
#include "models/policy.h"

static bool names_part_of_a_folder(const char *path)
{
    const char *name = base_name(path);
    return strcmp(name, "model.safetensors") == 0 || strcmp(name, "config.json") == 0;
}

/* A longer name is a variant's, such as MiniCPM-V's "-4x". */
static bool is_better_tower(const char *path, const char *best)
{
    bool is_half = strcasestr(base_name(path), "-f16") != NULL;
    bool best_is_half = strcasestr(base_name(best), "-f16") != NULL;
    if (is_half != best_is_half)
        return is_half;
    return strlen(path) != strlen(best) ? strlen(path) < strlen(best) : strcmp(path, best) < 0;
}

/* Counts a folder's GGUF files of one kind, and gives the best. */
static size_t find_ggufs(const char *folder, bool wants_towers, Path *best, Listing *names)
{
    size_t count = 0;
    for (FolderCursor entry = folder_entries(folder); folder_next(&entry);) {
        Path path = path_format("%s/%s", folder, entry.name);
        bool is_tower = strstr(entry.name, "mmproj") != NULL;
        if (!ends_with(path.text, ".gguf") || is_tower != wants_towers || !is_file(path.text))
            continue;

        if (count++ == 0 || is_better_tower(path.text, best->text))
            *best = path;
        listing_add(names, "%s", entry.name);
    }

    return count;
}

static bool look_inside(Location *location, Error *error)
{
    Path *folder = &location->path;
    *folder = trained_policy_folder(folder->text);

    /* A converter may have left its file beside the folder's own weights. */
    if (holds_weights(folder->text) ||
        (has_file(folder->text, EVO1_DEEPSPEED_FILE) && has_file(folder->text, EVO1_STATISTICS)))
        return true;

    Path file;
    Listing names = {0};
    size_t count = find_ggufs(folder->text, false, &file, &names);
    if (count > 1)
        return fail(error, SINEW_BAD_FILE, "%.500s holds several GGUF files; name one of: %s",
                    folder->text, names.text);
    if (count == 1)
        *location = (Location){.path = file, .is_gguf = true};
    return true;
}

/* The configs are beside it, or one folder up as in onnx/model_q4.onnx. */
static bool locate_onnx(const char *file, Location *location)
{
    char folder[PATH_MAX];
    if (!resolve_path(sibling_path(file, ".").text, folder))
        return false;

    Path above = path_format("%.*s", (int)(base_name(folder) - folder) - 1, folder);
    Path tokenizer;
    bool is_whole = has_file(folder, "config.json") && holds_tokenizer(folder, &tokenizer);
    bool goes_up = !is_whole && has_file(above.text, "config.json");
    location->path = goes_up ? above : path_format("%s", folder);
    location->onnx = path_format("%s%s%s", goes_up ? base_name(folder) : "", goes_up ? "/" : "",
                                 base_name(file));
    return true;
}

bool locate_model(const char *name, Location *location, Error *error)
{
    *location = (Location){.path = path_format("%s", name)};
    char *path = location->path.text;
    for (size_t end = strlen(path); end > 1 && path[end - 1] == '/';)
        path[--end] = '\0';

    if (is_file(name) && (ends_with(name, ".gguf") || is_gguf_file(name))) {
        location->is_gguf = true;
        return true;
    }
    if (is_file(name) && is_onnx_name(name) && locate_onnx(name, location))
        return true;
    if (is_file(name) && !names_part_of_a_folder(name) && is_weight_file_name(name)) {
        location->is_weight_file = true;
        return true;
    }
    if (is_file(name) && !names_part_of_a_folder(name))
        return fail(error, SINEW_BAD_FILE,
                    "%.500s is a file, but not a GGUF, ONNX or PyTorch one; name a checkpoint's "
                    "folder, or its model.safetensors",
                    name);

    if (is_file(name))
        location->path = sibling_path(name, ".");
    else if (!is_folder(name) && !hub_cache_folder(name, &location->path))
        return fail(error, SINEW_BAD_FILE,
                    "\"%.500s\" is neither a folder nor a model in the Hugging Face cache", name);
    return look_inside(location, error);
}

bool is_language_config(const char *folder, Json config)
{
    return !json_field(config, "type").value && json_field(config, "model_type").value &&
           !find_architecture(folder, config);
}

bool find_mmproj(const char *model, Path *mmproj)
{
    const char *repository = strstr(model, "models--");
    Listing names = {0};
    return repository && strstr(repository, "/snapshots/") &&
           find_ggufs(sibling_path(model, ".").text, true, mmproj, &names) > 0;
}
