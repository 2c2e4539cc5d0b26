#include "cli/hub/folder.h"

#include <fnmatch.h>

#include "base/strings.h"
#include "format/hub.h"
#include "format/json.h"

#define TEMPLATE "chat_template.jinja"
#define VOCABULARY "vocab.json"
#define WEIGHTS "model.safetensors"
#define INDEX WEIGHTS ".index.json"

Folder subfolder(const Folder *folder, const char *prefix)
{
    return (Folder){folder->snapshot, path_format("%s%s", folder->prefix.text, prefix)};
}

bool get_file(const Folder *folder, const char *file, Need need)
{
    return snapshot_get(folder->snapshot, subfolder(folder, file).prefix.text, need);
}

Path path_of(const Folder *folder, const char *file)
{
    return snapshot_path(folder->snapshot, subfolder(folder, file).prefix.text);
}

bool is_known(const Folder *folder, const char *file)
{
    return file_list_has(&folder->snapshot->files, subfolder(folder, file).prefix.text) ||
           is_file(path_of(folder, file).text);
}

bool has_safetensors(const Folder *folder)
{
    return is_known(folder, WEIGHTS) || is_known(folder, INDEX);
}

const char *tokenizer_file(const Folder *folder)
{
    for (size_t i = 0; i < TOKENIZER_FORMS; i++)
        if (is_known(folder, TOKENIZER_FILES[i]))
            return TOKENIZER_FILES[i];
    return TOKENIZER_FILES[0];
}

bool get_tokenizer(const Folder *folder, Need need)
{
    const char *file = tokenizer_file(folder);
    return get_file(folder, file, need) &&
           (strcmp(file, VOCABULARY) != 0 || get_file(folder, "merges.txt", need));
}

void get_weights(const Folder *folder)
{
    Snapshot *snapshot = folder->snapshot;
    if (get_file(folder, WEIGHTS, NEED_SPARE))
        return;
    if (!get_file(folder, INDEX, NEED_SPARE)) {
        snapshot_lacks(snapshot, snapshot->remote ? WEIGHTS
                                     " or GGUF file, nor ONNX, and sinew reads no "
                                     "other form of weights"
                                                  : WEIGHTS);
        return;
    }

    Path path = path_of(folder, INDEX);
    Json index = json_open(path.text, snapshot->error);
    FileList shards = {0};
    for (JsonCursor cursor = json_fields(json_required(index, "weight_map")); json_next(&cursor);) {
        const char *shard = json_text(cursor.field, "");
        if (!file_list_has(&shards, shard) && get_file(folder, shard, NEED_REQUIRED))
            file_list_add(&shards, shard, snapshot->error);
    }
    file_list_free(&shards);
    json_close(index);
}

bool get_backbone_tokenizer(const Folder *folder, Need need)
{
    if (!get_tokenizer(folder, need))
        return false;

    get_file(folder, "tokenizer_config.json", NEED_OPTIONAL);
    return true;
}

void get_chat_tokenizer(const Folder *folder, Need need)
{
    if (get_backbone_tokenizer(folder, need))
        get_file(folder, TEMPLATE, is_known(folder, TEMPLATE) ? NEED_OPTIONAL : NEED_SPARE);
}

void get_matching(const Folder *folder, const char *pattern)
{
    const FileList *files = &folder->snapshot->files;
    const char *prefix = folder->prefix.text;
    for (size_t i = 0; i < files->count; i++) {
        const char *name = files->names[i];
        if (starts_with(name, prefix) && fnmatch(pattern, name + strlen(prefix), FNM_PATHNAME) == 0)
            snapshot_get(folder->snapshot, name, NEED_REQUIRED);
    }
}
