#include "api/language/onnx_folder.h"

#include <stdlib.h>

#include "base/folder.h"
#include "format/onnx_files.h"
#include "format/shards.h"

typedef struct {
    const char **paths;
    size_t count, capacity;
    Region region;
} Paths;

static void add_path(Paths *list, const char *path, Error *error)
{
    const char **all = grow(list->paths, &list->capacity, list->count + 1, sizeof *all, error);
    const char *kept = region_format(&list->region, error, "%s", path);
    list->paths = all ? all : list->paths;
    if (all && kept)
        all[list->count++] = kept;
}

/* Subfolders are listed too, with a slash at their end. */
static void add_entries(Paths *list, const char *folder, const char *prefix, Error *error)
{
    Path path = path_format("%s/%s", folder, prefix);
    for (FolderCursor entry = folder_entries(path.text); folder_next(&entry);) {
        bool has_more = is_folder(path_format("%s/%s%s", folder, prefix, entry.name).text);
        if (entry.name[0] != '.')
            add_path(list, path_format("%s%s%s", prefix, entry.name, has_more ? "/" : "").text,
                     error);
    }
}

/* The folder's files, and those one level down. It borrows `list`, which the caller frees. */
static OnnxFolder list_folder(const Location *location, Paths *list, Error *error)
{
    const char *folder = location->path.text;
    add_entries(list, folder, "", error);
    for (size_t i = 0, count = list->count; i < count; i++)
        if (!*base_name(list->paths[i]))
            add_entries(list, folder, list->paths[i], error);
    return (OnnxFolder){folder, list->paths, list->count, location->onnx.text, ""};
}

static void free_paths(Paths *list)
{
    region_free(&list->region);
    free(list->paths);
}

bool takes_onnx(const Location *location, Error *error)
{
    if (*location->onnx.text || holds_weights(location->path.text))
        return *location->onnx.text;

    Paths list = {0};
    OnnxFolder folder = list_folder(location, &list, error);
    bool is_so = lists_onnx(&folder);
    free_paths(&list);
    return is_so;
}

static bool choose_files(const Location *location, OnnxFiles *files, Error *error)
{
    Paths list = {0};
    OnnxFolder folder = list_folder(location, &list, error);
    Path settings = path_format("%s/" GENAI_CONFIG, location->path.text);
    Json genai = json_open_if_present(settings.text, error);
    bool is_chosen = onnx_choose(&folder, genai, files);
    json_close(genai);
    free_paths(&list);
    return is_chosen;
}

bool open_onnx_folder(Onnx *onnx, TensorSet *set, const Location *location, Json config,
                      Warnings *warnings)
{
    Error *error = config.error;
    const char *folder = location->path.text;
    OnnxFiles files;
    if (!choose_files(location, &files, error))
        return false;

    const char *decoder = files.parts[ONNX_DECODER].text;
    if (files.is_usual)
        add_warning(warnings, error,
                    "%s has several ONNX models, and %s is used; name a file to use another",
                    folder, decoder);

    Listing names = {0};
    for (size_t part = 0; part < ONNX_PARTS && !failed(error); part++) {
        const char *file = files.parts[part].text;
        if (*file &&
            onnx_add_file(onnx, path_format("%s/%s", folder, file).text, part != ONNX_TOWER, error))
            listing_add(&names, "%s", file);
    }

    set->source = region_format(&onnx->data.region, error, "%s/%s", folder, names.text);
    return !failed(error) && restore_checkpoint(onnx, config, set);
}
