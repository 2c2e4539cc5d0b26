#include "cli/hub/snapshot.h"

#include <dirent.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/hub/download.h"
#include "cli/hub/store.h"
#include "format/json_write.h"
#include "format/onnx_files.h"

/* huggingface_hub keeps full listings with hashes in the first. Ours have only names, and may come
 * from a mirror that leaves some out, so they are kept apart in the same form. */
#define FULL_LISTINGS "trees"
#define OWN_LISTINGS ".listings"

static Path path_under(const Snapshot *snapshot, const char *folder, const char *file)
{
    return path_format("%s/%s/%s%s%s", hub_model_folder(snapshot->name->repository).text, folder,
                       snapshot->commit.text, file[0] ? "/" : "", file);
}

Path snapshot_path(const Snapshot *snapshot, const char *file)
{
    return path_under(snapshot, "snapshots", file);
}

static Path listing_path(const Snapshot *snapshot, const char *folder)
{
    return path_format("%s.json", path_under(snapshot, folder, "").text);
}

static bool recall_listing(Snapshot *snapshot, const char *folder)
{
    Error ignored = {0};
    Path path = listing_path(snapshot, folder);
    Json root = json_open(path.text, &ignored);
    for (JsonCursor cursor = json_fields(json_required(root, "files")); json_next(&cursor);)
        file_list_add(&snapshot->files, cursor.field.key, snapshot->error);
    json_close(root);
    return !failed(&ignored);
}

static void recall_folder(Snapshot *snapshot, const char *prefix)
{
    struct dirent **entries = NULL;
    int count = scandir(snapshot_path(snapshot, prefix).text, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        Path file = path_format("%s%s", prefix, entries[i]->d_name);
        if (is_file(snapshot_path(snapshot, file.text).text) &&
            !file_list_has(&snapshot->files, file.text))
            file_list_add(&snapshot->files, file.text, snapshot->error);
        free(entries[i]);
    }
    free(entries);
}

void snapshot_recall_files(Snapshot *snapshot)
{
    const HubName *name = snapshot->name;
    snapshot->lists_all = recall_listing(snapshot, FULL_LISTINGS);
    snapshot->has_listing = snapshot->lists_all || recall_listing(snapshot, OWN_LISTINGS);
    recall_folder(snapshot, name->file[0] ? sibling_path(name->file, "").text : name->folder);
    recall_folder(snapshot, path_format("%s" ONNX_SUBFOLDER, name->folder).text);
}

/* Here and for absent files, a cache that cannot be written only costs later runs a request. */
void snapshot_remember_files(const Snapshot *snapshot)
{
    Error ignored = {0};
    Path path = listing_path(snapshot, OWN_LISTINGS);
    Json root = json_format(path.text, &ignored, "{'files': {}}");
    for (size_t i = 0; i < snapshot->files.count; i++)
        json_set(json_field(root, "files"), snapshot->files.names[i], (Json){0});

    const char *text = failed(&ignored) ? NULL : json_spelling(root);
    if (text)
        store_text(path.text, text, &ignored);
    json_close(root);
}

bool snapshot_lacks(const Snapshot *snapshot, const char *what)
{
    return fail(snapshot->error, SINEW_BAD_INPUT, "%s%s has no %s",
                snapshot->remote ? "" : "the cache's copy of ", snapshot->name->repository, what);
}

static bool fetch(Snapshot *snapshot, const char *file, const char *absence)
{
    RemoteFile found;
    if (remote_describe(snapshot->remote, file, &found, snapshot->error)) {
        unlink(absence);
        snapshot->download_failed = !download_file(snapshot->remote, &found, snapshot->error);
        return !snapshot->download_failed;
    }

    Error ignored = {0};
    if (!failed(snapshot->error))
        store_text(absence, "", &ignored);
    return false;
}

bool snapshot_get(Snapshot *snapshot, const char *file, Need need)
{
    if (failed(snapshot->error))
        return false;
    if (!is_safe_file_name(file))
        return fail(snapshot->error, SINEW_BAD_FILE,
                    "%s names the file \"%.200s\", which is not a path within it",
                    snapshot->name->repository, file);
    if (!snapshot->rechecks && is_file(snapshot_path(snapshot, file).text))
        return true;

    Path absence = path_under(snapshot, ".no_exist", file);
    bool is_listed = file_list_has(&snapshot->files, file);
    bool is_absent =
        !is_listed && !snapshot->rechecks && (snapshot->lists_all || is_file(absence.text));
    if (snapshot->remote && !is_absent && fetch(snapshot, file, absence.text))
        return true;

    bool may_exist = !snapshot->remote && !is_absent;
    if (need == NEED_REQUIRED || (may_exist && need == NEED_EXPECTED) ||
        (is_listed && need == NEED_OPTIONAL))
        return snapshot_lacks(snapshot, file);
    if (may_exist && need == NEED_OPTIONAL)
        listing_add(&snapshot->doubts, "%s", file);
    return false;
}
