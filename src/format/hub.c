#include "format/hub.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "base/watch.h"

const char *const TOKENIZER_FILES[] = {"tokenizer.json", "tokenizer.model", "spiece.model",
                                       "vocab.json", "vocab.txt"};

bool hub_path_variable(const char *variable, Path *path)
{
    const char *value = getenv(variable);
    const char *home = getenv("HOME");
    if (!value || !value[0])
        return false;

    /* A service's or a container's settings pass through no shell that would expand this. */
    bool is_from_home = home && value[0] == '~' && (value[1] == '/' || !value[1]);
    *path = is_from_home ? path_format("%s%s", home, value + 1) : path_format("%s", value);
    return true;
}

/* Here and below, the order is that in which huggingface_hub consults the variables. */
Path hub_home(void)
{
    Path path;
    if (hub_path_variable("HF_HOME", &path))
        return path;
    if (hub_path_variable("XDG_CACHE_HOME", &path))
        return path_format("%s/huggingface", path.text);
    return path_format("%s/.cache/huggingface", hub_path_variable("HOME", &path) ? path.text : ".");
}

Path hub_model_folder(const char *name)
{
    Path root;
    if (!hub_path_variable("HF_HUB_CACHE", &root) &&
        !hub_path_variable("HUGGINGFACE_HUB_CACHE", &root))
        root = path_format("%s/hub", hub_home().text);

    int owner = (int)strcspn(name, "/");
    return path_format("%s/models--%.*s--%s", root.text, owner, name,
                       name + owner + (name[owner] == '/'));
}

bool hub_read_reference(const char *name, const char *revision, Commit *commit)
{
    Path path = path_format("%s/refs/%s", hub_model_folder(name).text, revision);
    FILE *file = fopen(path.text, "re");
    bool has_commit = file && fscanf(file, "%64[0-9a-zA-Z]", commit->text) == 1;
    if (!file || ferror(file))
        note_unreadable(path.text);
    if (file)
        fclose(file);
    return has_commit;
}

bool hub_revision_folder(const char *name, const char *revision, Path *folder)
{
    Commit commit;
    const char *slash = strchr(name, '/');
    if (!slash || slash == name || strchr(slash + 1, '/') || !revision[0] || strstr(revision, ".."))
        return false;

    *folder = path_format("%s/snapshots/%s", hub_model_folder(name).text,
                          hub_read_reference(name, revision, &commit) ? commit.text : revision);
    return is_folder(folder->text);
}

bool hub_cache_folder(const char *name, Path *folder)
{
    return hub_revision_folder(name, "main", folder);
}

static bool try_folder(Path folder, const char *file, Path *found)
{
    *found = path_format("%s/%s", folder.text, file);
    return is_file(found->text);
}

/* LeRobot downloads some repositories into a folder of its own, and not into the cache. */
static Path lerobot_folder(const char *name)
{
    Path home;
    if (!hub_path_variable("HF_LEROBOT_HOME", &home))
        home = path_format("%s/lerobot", hub_home().text);
    return path_format("%s/%s", home.text, name);
}

bool find_model_file(const char *checkpoint, const char *source, const char *file, Path *found)
{
    Path cached;
    return (source[0] != '/' &&
            try_folder(path_format("%s/%s", checkpoint, source), file, found)) ||
           try_folder(path_format("%s", source), file, found) ||
           (hub_cache_folder(source, &cached) && try_folder(cached, file, found)) ||
           (source[0] != '/' && try_folder(lerobot_folder(source), file, found));
}

bool find_tokenizer_file(const char *checkpoint, const char *source, Path *found)
{
    for (size_t i = 0; i < COUNT_OF(TOKENIZER_FILES); i++)
        if (find_model_file(checkpoint, source, TOKENIZER_FILES[i], found))
            return true;
    return false;
}

bool holds_tokenizer(const char *folder, Path *found)
{
    for (size_t i = 0; i < COUNT_OF(TOKENIZER_FILES); i++)
        if (try_folder(path_format("%s", folder), TOKENIZER_FILES[i], found))
            return true;
    return false;
}

bool names_model(const char *source, const char *model)
{
    const char *match = strstr(source, model);
    return match && (match[strlen(model)] == '\0' || match[strlen(model)] == '/');
}

Path sibling_path(const char *path, const char *file)
{
    const char *slash = strrchr(path, '/');
    return path_format("%.*s%s", slash ? (int)(slash - path) + 1 : 0, path, file);
}
