#include "cli/hub/gguf_choice.h"

#include <fnmatch.h>
#include <string.h>

#include "base/sizes.h"

static bool matches(const char *file, const char *pattern)
{
    return fnmatch(pattern, base_name(file), FNM_CASEFOLD) == 0;
}

/* "F16" is not in "x-BF16.gguf", nor "Q4_K" in "x-Q4_K_M.gguf". */
static bool has_quantisation(const char *file, const char *quantisation)
{
    return matches(path_format("-%s", base_name(file)).text,
                   path_format("*[-._]%s[-.]*", quantisation).text);
}

static bool is_split(const char *file)
{
    return matches(file, "*-0*[0-9]-of-0*[0-9].gguf");
}

static bool is_model(const Snapshot *snapshot, const char *file)
{
    const char *folder = snapshot->name->folder;
    return is_gguf_name(file) && strncmp(file, folder, strlen(folder)) == 0 &&
           !matches(file, "*mmproj*") && !matches(file, "imatrix*") && !matches(file, "._*") &&
           (!is_split(file) || matches(file, "*-00001-of-*"));
}

bool chooses_gguf(const HubName *name)
{
    return is_gguf_name(name->file) || name->quantisation[0];
}

bool lists_gguf(const Snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->files.count; i++)
        if (is_model(snapshot, snapshot->files.names[i]))
            return true;
    return false;
}

void guess_gguf_files(const HubName *name, FileList *guesses, Error *error)
{
    Path stem = path_format("%s", base_name(name->repository));
    if (matches(stem.text, "*-GGUF"))
        stem.text[strlen(stem.text) - strlen("-GGUF")] = '\0';

    Path models[] = {path_format("%s-%s.gguf", stem.text, name->quantisation),
                     path_format("%s.%s.gguf", stem.text, name->quantisation)};
    file_list_add(guesses, name->file, error);
    for (size_t i = 0; !name->file[0] && i < COUNT_OF(models); i++)
        file_list_add(guesses, models[i].text, error);

    Path towers[] = {path_format("mmproj-%s-f16.gguf", stem.text),
                     {"mmproj-model-f16.gguf"},
                     {"mmproj-F16.gguf"},
                     {"mmproj.gguf"}};
    for (size_t i = 0; i < COUNT_OF(towers); i++)
        file_list_add(guesses, sibling_path(name->file, towers[i].text).text, error);
}

/* What all of the names start with, up to a separator. */
static size_t shared_start(const FileList *files)
{
    const char *first = base_name(files->names[0]);
    size_t length = strlen(first);
    for (size_t i = 1; i < files->count; i++)
        while (strncmp(first, base_name(files->names[i]), length) != 0)
            length--;

    while (length > 0 && !strchr("-.", first[length - 1]))
        length--;
    return length;
}

/* Dozens of whole names do not fit in a message, but their quantisations do. */
static Listing list_choices(const FileList *files)
{
    Listing names = {0};
    for (size_t i = 0; i < files->count; i++)
        listing_add(&names, "%s", files->names[i]);
    if (strlen(names.text) + 1 < sizeof names.text)
        return names;

    Listing endings = {0};
    size_t start = shared_start(files);
    for (size_t i = 0; i < files->count; i++) {
        const char *ending = base_name(files->names[i]) + start;
        const char *dot = strrchr(ending, '.');
        listing_add(&endings, "%.*s", dot ? (int)(dot - ending) : 0, ending);
    }
    return endings;
}

static void refuse_choice(const Snapshot *snapshot, const FileList *models, const FileList *chosen)
{
    const HubName *name = snapshot->name;
    const char *wanted = name->file[0] ? name->file : name->quantisation;
    if (chosen->count > 1)
        error_set(snapshot->error, SINEW_BAD_INPUT,
                  "%s has several GGUF files; choose one with :QUANTISATION or /FILE after its "
                  "name: %s",
                  name->repository, list_choices(chosen).text);
    else if (models->count > 0)
        snapshot_lacks(snapshot,
                       path_format("file for %s, only %s", wanted, list_choices(models).text).text);
    else
        snapshot_lacks(snapshot, path_format("GGUF file for %s", wanted).text);
}

static bool choose_model(const Snapshot *snapshot, Path *file)
{
    const HubName *name = snapshot->name;
    FileList models = {0};
    FileList chosen = {0};
    for (size_t i = 0; i < snapshot->files.count; i++) {
        const char *listed = snapshot->files.names[i];
        bool fits = !name->quantisation[0] || has_quantisation(listed, name->quantisation);
        if (is_model(snapshot, listed))
            file_list_add(&models, listed, snapshot->error);
        if (name->file[0] ? strcmp(listed, name->file) == 0 : fits && is_model(snapshot, listed))
            file_list_add(&chosen, listed, snapshot->error);
    }

    if (chosen.count == 1)
        *file = path_format("%s", chosen.names[0]);
    else
        refuse_choice(snapshot, &models, &chosen);
    file_list_free(&models);
    file_list_free(&chosen);
    return !failed(snapshot->error);
}

/* 0 if the library would not look for the file as this model's mmproj. */
static size_t merit_as_mmproj(const Snapshot *snapshot, const char *file, const char *model)
{
    static const char *const worst_first[] = {"Q8_0", "F32", "BF16", "F16"};
    if (fnmatch("mmproj*.gguf", base_name(file), 0) != 0 ||
        strcmp(sibling_path(model, base_name(file)).text, file) != 0)
        return 0;

    size_t merit = 1;
    for (size_t i = 0; i < COUNT_OF(worst_first); i++)
        merit = has_quantisation(file, worst_first[i]) ? i + 2 : merit;

    /* One that another tool has brought will do. */
    bool is_here = !snapshot->rechecks && is_file(snapshot_path(snapshot, file).text);
    return merit + (is_here ? COUNT_OF(worst_first) + 1 : 0);
}

/* Among equals, a longer name is a variant's. */
static void get_mmproj(Snapshot *snapshot, const char *model)
{
    const char *best = NULL;
    size_t best_merit = 0;
    for (size_t i = 0; i < snapshot->files.count; i++) {
        const char *file = snapshot->files.names[i];
        size_t merit = merit_as_mmproj(snapshot, file, model);
        if (merit > best_merit || (best && merit == best_merit && strlen(file) < strlen(best)))
            best = file;
        best_merit = larger(merit, best_merit);
    }

    if (best)
        snapshot_get(snapshot, best, NEED_REQUIRED);
    else if (!snapshot->has_listing)
        listing_add(&snapshot->doubts, "an mmproj");
}

bool get_gguf(Snapshot *snapshot, bool with_mmproj, Path *path)
{
    Path file;
    if (!choose_model(snapshot, &file))
        return false;
    if (is_split(file.text))
        return fail(snapshot->error, SINEW_UNSUPPORTED,
                    "%s of %s is one part of a split GGUF file, which sinew does not read",
                    file.text, snapshot->name->repository);

    if (with_mmproj && !matches(file.text, "*mmproj*"))
        get_mmproj(snapshot, file.text);
    *path = snapshot_path(snapshot, file.text);
    return snapshot_get(snapshot, file.text, NEED_REQUIRED);
}
