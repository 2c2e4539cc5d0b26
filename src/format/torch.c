#include "format/torch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/strings.h"
#include "format/json_write.h"
#include "format/limits.h"
#include "format/torch_tensors.h"

#define PICKLE_ENTRY "data.pkl"

enum {
    MAX_NAME = 400,
    SPARE_COPY_BYTES = 1 << 24,
    PICKLE_START = 0x80
};

static const char *const GLOBALS[] = {
    /* Tensors. */
    "torch._utils._rebuild_tensor_v2", "torch._utils._rebuild_parameter",
    "torch._utils._rebuild_parameter_with_state", "torch.FloatStorage", "torch.BFloat16Storage",
    "torch.HalfStorage", "torch.DoubleStorage", "torch.LongStorage", "torch.IntStorage",
    "torch.ByteStorage", "torch.ShortStorage", "torch.CharStorage", "torch.BoolStorage",
    /* Containers. */
    "collections.OrderedDict", "collections.defaultdict", "collections.Counter",
    "argparse.Namespace", "types.SimpleNamespace", "__builtin__.dict", "__builtin__.list",
    "__builtin__.set", "builtins.dict", "builtins.list", "builtins.set", "torch.Size",
    /* Values that training scripts save beside the weights. They become nulls. */
    "torch.device", "torch.float32", "torch.bfloat16", "torch.float16", "pathlib.PosixPath",
    "pathlib._local.PosixPath", "numpy.ndarray", "numpy.dtype", "numpy.core.multiarray.scalar",
    "numpy._core.multiarray.scalar", "numpy.core.multiarray._reconstruct",
    "numpy._core.multiarray._reconstruct", "_codecs.encode", NULL};

typedef struct {
    TorchArchive archive;
    TensorSet *set;
    size_t capacity;
    size_t text_bytes, dictionaries;
    char name[MAX_NAME]; /* of the value that is being read */
} Walk;

static json_object *read_value(Walk *walk, const Pickle *value);

static void add_tensor(Walk *walk, const Pickle *value)
{
    TorchArchive *archive = &walk->archive;
    TensorSet *set = walk->set;
    Tensor tensor = {.name = region_format(archive->region, archive->error, "%s", walk->name)};
    if (!check_limit(archive->path, set->count + 1, MAX_TENSORS, "tensors", archive->error) ||
        !tensor.name || !read_torch_tensor(archive, value, &tensor))
        return;

    Tensor *tensors =
        grow(set->tensors, &walk->capacity, set->count + 1, sizeof tensor, archive->error);
    if (tensors) {
        set->tensors = tensors;
        tensors[set->count++] = tensor;
    }
}

static json_object *made(const Walk *walk, json_object *json)
{
    if (!json)
        error_set(walk->archive.error, SINEW_OUT_OF_MEMORY, "out of memory while reading %s",
                  walk->archive.path);
    return json;
}

static bool has_room_for_text(Walk *walk, size_t size)
{
    walk->text_bytes += size;
    return check_limit(walk->archive.path, walk->text_bytes, MAX_TORCH_TEXT_BYTES, "bytes of text",
                       walk->archive.error);
}

/* Extends the name, and returns its last part. Keys that are neither text nor whole numbers have
 * their place in the container instead. */
static const char *enter(Walk *walk, const Pickle *key, size_t place)
{
    size_t used = strlen(walk->name);
    char *end = walk->name + used;
    const char *dot = used > 0 ? "." : "";
    int64_t number = key->kind == PICKLE_INTEGER ? key->integer : (int64_t)place;
    int length = key->kind == PICKLE_TEXT
                     ? snprintf(end, MAX_NAME - used, "%s%.*s", dot, MAX_NAME, key->text)
                     : snprintf(end, MAX_NAME - used, "%s%" PRId64, dot, number);
    if ((size_t)length < MAX_NAME - used)
        return has_room_for_text(walk, (size_t)length) ? end + strlen(dot) : "";

    error_set(walk->archive.error, SINEW_UNSUPPORTED,
              "%s has a key that makes a name of %d bytes or more", walk->archive.path, MAX_NAME);
    return "";
}

/* NOLINTBEGIN(misc-no-recursion): the pickle's reader has limited its depth. */
static json_object *read_container(Walk *walk, const Pickle *container, bool is_keyed)
{
    static const Pickle no_key = {.kind = PICKLE_NONE};
    walk->dictionaries += is_keyed;
    if (!check_limit(walk->archive.path, walk->dictionaries, MAX_TORCH_DICTIONARIES, "dictionaries",
                     walk->archive.error))
        return NULL;

    size_t count = is_keyed ? container->count / 2 : container->count;
    json_object *json = made(walk, is_keyed ? json_object_new_object()
                                            : json_object_new_array_ext((int)larger(count, 1)));
    Json parent = {json, walk->archive.path, "a container", walk->archive.error};
    size_t used = strlen(walk->name);
    for (size_t i = 0; i < count && !failed(walk->archive.error); i++) {
        const Pickle *value = container->items[is_keyed ? 2 * i + 1 : i];
        const char *key = enter(walk, is_keyed ? container->items[2 * i] : &no_key, i);
        if (is_torch_tensor(value)) {
            add_tensor(walk, value);
        } else {
            Json item = {.value = read_value(walk, value)};
            json_set(parent, is_keyed ? key : NULL, item);
            json_close(item);
        }
        walk->name[used] = '\0';
    }
    return json;
}

static json_object *read_object(Walk *walk, const Pickle *object)
{
    if (object->is_keyed)
        return read_container(walk, object, true);
    if (ends_with(object->text, "Namespace"))
        return read_value(walk, object->state);
    if (ends_with(object->text, ".set") || ends_with(object->text, ".Size"))
        return read_value(walk, pickle_item(object->arguments, 0));
    return NULL;
}

static json_object *read_value(Walk *walk, const Pickle *value)
{
    switch (value ? value->kind : PICKLE_NONE) {
    case PICKLE_BOOL:
        return made(walk, json_object_new_boolean(value->integer != 0));
    case PICKLE_INTEGER:
        return made(walk, json_object_new_int64(value->integer));
    case PICKLE_FLOAT:
        return made(walk, json_object_new_double(value->real));
    case PICKLE_TEXT:
        return has_room_for_text(walk, value->size)
                   ? made(walk, json_object_new_string_len(value->text, (int)value->size))
                   : NULL;
    case PICKLE_TUPLE:
    case PICKLE_LIST:
    case PICKLE_SET:
    case PICKLE_DICT:
        return read_container(walk, value, value->kind == PICKLE_DICT);
    case PICKLE_OBJECT:
        return read_object(walk, value);
    default:
        return NULL;
    }
}

/* NOLINTEND(misc-no-recursion) */

static bool find_root(TorchArchive *archive, Region *scratch)
{
    for (size_t i = 0; i < archive->zip.count; i++) {
        const char *name = archive->zip.entries[i].name;
        const char *slash = strchr(name, '/');
        if (slash && strcmp(slash + 1, PICKLE_ENTRY) == 0) {
            archive->root =
                region_format(scratch, archive->error, "%.*s", (int)(slash + 1 - name), name);
            return archive->root != NULL;
        }
    }
    return fail(archive->error, SINEW_BAD_FILE,
                "%s is a ZIP archive, but not one of torch.save's: it has no " PICKLE_ENTRY,
                archive->path);
}

static bool open_archive(TorchArchive *archive, MappedFile file, Region *scratch)
{
    if (file.bytes[0] == PICKLE_START)
        return fail(archive->error, SINEW_UNSUPPORTED,
                    "%s is a bare pickle, as PyTorch wrote before 1.6; load it and save it again",
                    archive->path);
    if (!starts_like_zip(file))
        return fail(archive->error, SINEW_BAD_FILE, "%s is not a file of torch.save's",
                    archive->path);
    if (!zip_read(&archive->zip, file, archive->path, scratch, archive->error) ||
        !find_root(archive, scratch))
        return false;

    static const char little[] = "little";
    const ZipEntry *order = zip_find(&archive->zip, path_format("%sbyteorder", archive->root).text);
    return !order || order->is_packed ||
           (order->size == strlen(little) && memcmp(order->bytes, little, order->size) == 0) ||
           fail(archive->error, SINEW_UNSUPPORTED, "%s was saved on a big-endian machine",
                archive->path);
}

static bool check_result(TorchFile *file, Error *error)
{
    TensorSet *set = &file->set;
    if (!json_object_is_type(file->contents, json_type_object))
        return fail(error, SINEW_BAD_FILE, "%s holds no dictionary, such as a state_dict",
                    set->source);

    tensor_set_sort(set);
    const char *repeated = tensor_set_repeated(set);
    if (repeated)
        return fail(error, SINEW_BAD_FILE, "%s has tensor %.200s twice", set->source, repeated);
    return true;
}

static void read_archive(TorchFile *file, Region *scratch, Error *error)
{
    Walk walk = {.archive = {.path = file->set.source,
                             .room_for_copies = file->file.size + SPARE_COPY_BYTES,
                             .region = &file->region,
                             .error = error},
                 .set = &file->set};
    const ZipEntry *entry = open_archive(&walk.archive, file->file, scratch)
                                ? torch_entry(&walk.archive, PICKLE_ENTRY)
                                : NULL;
    PickleRules rules = {file->set.source, GLOBALS, MAX_TORCH_ITEMS, MAX_TORCH_NESTING,
                         MAX_TORCH_ITEMS};
    if (entry)
        file->contents =
            read_value(&walk, pickle_read(entry->bytes, entry->size, NULL, &rules, scratch, error));
}

bool is_torch_name(const char *path)
{
    return ends_with(path, ".pt") || ends_with(path, ".pth") || ends_with(path, ".ckpt");
}

bool torch_open(TorchFile *file, const char *path, Error *error)
{
    *file = (TorchFile){0};
    file->set.source = region_format(&file->region, error, "%s", path);
    if (!file->set.source || !file_map(&file->file, path, error))
        return false;

    Region scratch = {0};
    read_archive(file, &scratch, error);
    region_free(&scratch);
    return !failed(error) && check_result(file, error);
}

void torch_close(TorchFile *file)
{
    json_object_put(file->contents);
    free(file->set.tensors);
    region_free(&file->region);
    file_unmap(&file->file);
    *file = (TorchFile){0};
}

Json torch_contents(const TorchFile *file, Error *error)
{
    return (Json){file->contents, file->set.source, "the top level", error};
}
