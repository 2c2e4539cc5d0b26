/* The files and documents of an import. */
#include "models/import/import.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "format/hub.h"
#include "format/json_write.h"

const WeightFile *import_open(Import *import, const char *path)
{
    if (import->file_count == MAX_IMPORTED_FILES) {
        error_set(import->error, SINEW_UNSUPPORTED, "%s has more than %d files of weights",
                  import->path, MAX_IMPORTED_FILES);
        return &import->files[0];
    }

    WeightFile *file = &import->files[import->file_count++];
    weight_file_open(file, path, import->error);
    return file;
}

/* Takes over the caller's reference. */
static Json keep_document(Import *import, const char *name, Json root)
{
    const char *own_name = region_format(&import->region, import->error, "%s", name);
    if (import->document_count == MAX_DOCUMENTS)
        error_set(import->error, SINEW_UNSUPPORTED, "%s has too many parts", import->path);
    if (failed(import->error)) {
        json_close(root);
        return (Json){NULL, import->path, "the file", import->error};
    }

    import->documents[import->document_count++] = (Document){own_name, root};
    return root;
}

Json import_document(Import *import, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Json root = json_format_list(import->path, import->error, format, arguments);
    va_end(arguments);
    return keep_document(import, name, root);
}

Json import_parsed(Import *import, const char *name, Json root)
{
    root.value = json_object_get(root.value);
    root.file = region_format(&import->region, import->error, "%s", root.file);
    root.key = "the top level";
    return keep_document(import, name, root);
}

Json imported_document(const Import *import, const char *name, Error *error)
{
    /* A later one replaces an earlier. */
    for (size_t i = import ? import->document_count : 0; i-- > 0;) {
        if (strcmp(import->documents[i].name, name) == 0) {
            Json root = import->documents[i].root;
            return (Json){json_object_get(root.value), root.file, root.key, error};
        }
    }
    return (Json){NULL, name, "the file", error};
}

bool import_begin(Import *import, const char *path)
{
    Error *error = import->error;
    bool is_one_file = !is_folder(path);
    import->path = region_format(&import->region, error, "%s", path);
    import->folder = is_one_file
                         ? region_format(&import->region, error, "%s", sibling_path(path, ".").text)
                         : import->path;
    const char *config = region_format(&import->region, error, "%s/config.json", path);
    if (failed(error))
        return false;

    import->weights.set.source = import->statistics.set.source = import->path;
    if (is_one_file) {
        import->file = import_open(import, path);
        import->settings = import->file->contents;
    } else {
        import->settings =
            keep_document(import, "config.json", json_open_if_present(config, error));
    }
    return !failed(error);
}

static bool sort_list(TensorList *list, Error *error)
{
    TensorSet *set = &list->set;
    tensor_set_sort(set);
    const char *repeated = tensor_set_repeated(set);
    if (repeated)
        return fail(error, SINEW_BAD_FILE, "%s has two tensors that stand for %.200s", set->source,
                    repeated);
    return true;
}

bool import_finish(Import *import)
{
    const sinew_load_options *options = import->options;
    if (options->base && !import->takes_base)
        error_set(import->error, SINEW_BAD_INPUT, "%s takes nothing from --base", import->path);
    if (options->mmproj && !import->takes_mmproj)
        error_set(import->error, SINEW_BAD_INPUT, "%s takes nothing from an mmproj", import->path);
    return !failed(import->error) && sort_list(&import->weights, import->error) &&
           sort_list(&import->statistics, import->error);
}

void import_close(Import *import)
{
    for (size_t i = 0; i < import->document_count; i++)
        json_close(import->documents[i].root);
    for (size_t i = 0; i < import->file_count; i++)
        weight_file_close(&import->files[i]);

    free(import->weights.set.tensors);
    free(import->statistics.set.tensors);
    tokenizer_free(import->tokenizer);
    region_free(&import->region);
    *import = (Import){0};
}

Gguf import_take_gguf(Import *import)
{
    Gguf file = import->files[0].gguf;
    import->files[0].gguf = (Gguf){0};
    import_close(import);
    return file;
}

void import_release_pages(const Import *import)
{
    for (size_t i = 0; i < import->file_count; i++)
        weight_file_release_pages(&import->files[i]);
}
