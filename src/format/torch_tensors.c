#include "format/torch_tensors.h"

#include "base/strings.h"
#include "format/limits.h"

typedef struct {
    const char *global, *name;
    ElementType type;
    size_t bytes;
} StorageKind;

static const StorageKind STORAGE_KINDS[] = {{"torch.FloatStorage", "float32", ELEMENT_F32, 4},
                                            {"torch.BFloat16Storage", "bfloat16", ELEMENT_BF16, 2},
                                            {"torch.HalfStorage", "float16", ELEMENT_F16, 2},
                                            {"torch.DoubleStorage", "float64", ELEMENT_F64, 8},
                                            {"torch.LongStorage", "int64", ELEMENT_I64, 8},
                                            {"torch.IntStorage", "int32", ELEMENT_I32, 4},
                                            {"torch.ByteStorage", "uint8", ELEMENT_U8, 1},
                                            {"torch.ShortStorage", "int16", ELEMENT_OTHER, 2},
                                            {"torch.CharStorage", "int8", ELEMENT_OTHER, 1},
                                            {"torch.BoolStorage", "bool", ELEMENT_OTHER, 1}};

/* The arguments of _rebuild_tensor_v2, and the items of a storage's id. */
enum {
    VIEW_STORAGE,
    VIEW_OFFSET,
    VIEW_SIDES,
    VIEW_STEPS,
    VIEW_FLAGS = 6,

    STORAGE_KIND = 1,
    STORAGE_KEY = 2
};

/* In elements. */
typedef struct {
    size_t offset;
    size_t steps[MAX_RANK];
} View;

static bool refuse(const TorchArchive *archive, const Tensor *tensor, const char *cause)
{
    return fail(archive->error, SINEW_BAD_FILE, "%s: tensor %.200s %s", archive->path, tensor->name,
                cause);
}

const ZipEntry *torch_entry(const TorchArchive *archive, const char *name)
{
    const ZipEntry *entry = zip_find(&archive->zip, path_format("%s%s", archive->root, name).text);
    if (!entry)
        error_set(archive->error, SINEW_BAD_FILE, "%s has no entry %.200s", archive->path, name);
    else if (entry->is_packed)
        error_set(archive->error, SINEW_UNSUPPORTED,
                  "%s was compressed after torch.save wrote it; load it and save it again",
                  archive->path);
    return failed(archive->error) ? NULL : entry;
}

static bool is_made_by(const Pickle *value, const char *function)
{
    return pickle_is(value, PICKLE_OBJECT) && strcmp(value->text, function) == 0;
}

static const Pickle *without_parameter(const Pickle *value)
{
    bool is_parameter = is_made_by(value, "torch._utils._rebuild_parameter") ||
                        is_made_by(value, "torch._utils._rebuild_parameter_with_state");
    return is_parameter ? pickle_item(value->arguments, 0) : value;
}

bool is_torch_tensor(const Pickle *value)
{
    return is_made_by(without_parameter(value), "torch._utils._rebuild_tensor_v2");
}

static const StorageKind *find_kind(const Pickle *global)
{
    for (size_t i = 0; pickle_is(global, PICKLE_GLOBAL) && i < COUNT_OF(STORAGE_KINDS); i++)
        if (strcmp(global->text, STORAGE_KINDS[i].global) == 0)
            return &STORAGE_KINDS[i];
    return NULL;
}

static bool read_count(const Pickle *value, size_t *count)
{
    if (!pickle_is(value, PICKLE_INTEGER) || value->integer < 0)
        return false;

    *count = (size_t)value->integer;
    return true;
}

static bool read_view(const Pickle *arguments, Shape *shape, View *view)
{
    const Pickle *sides = pickle_item(arguments, VIEW_SIDES);
    if (!pickle_is(sides, PICKLE_TUPLE) || sides->count > MAX_RANK)
        return false;

    shape->rank = sides->count;
    for (size_t axis = 0; axis < shape->rank; axis++)
        if (!read_count(pickle_item(sides, axis), &shape->sides[axis]) ||
            !read_count(pickle_item(pickle_item(arguments, VIEW_STEPS), axis), &view->steps[axis]))
            return false;
    return read_count(pickle_item(arguments, VIEW_OFFSET), &view->offset);
}

/* One past the view's last element. It sticks at SIZE_MAX. */
static size_t view_end(Shape shape, const View *view)
{
    if (shape_elements(shape) == 0)
        return view->offset;

    size_t end = size_sum(view->offset, 1);
    for (size_t axis = 0; axis < shape.rank; axis++)
        end = size_sum(end, size_product(shape.sides[axis] - 1, view->steps[axis]));
    return end;
}

static bool is_in_order(Shape shape, const View *view)
{
    size_t step = 1;
    for (size_t axis = shape.rank; axis-- > 0;) {
        if (shape.sides[axis] > 1 && view->steps[axis] != step)
            return shape_elements(shape) == 0;
        step = size_product(step, shape.sides[axis]);
    }
    return true;
}

static bool copy_in_order(TorchArchive *archive, Tensor *tensor, const View *view, size_t bytes)
{
    size_t count = shape_elements(tensor->shape);
    if (size_product(count, bytes) > archive->room_for_copies)
        return refuse(archive, tensor, "repeats far more values than the file stores");

    archive->room_for_copies -= count * bytes;
    uint8_t *copy = region_allocate(archive->region, count, bytes, archive->error);
    for (size_t index = 0; copy && index < count; index++) {
        size_t place = 0;
        for (size_t axis = tensor->shape.rank, rest = index; axis-- > 0;) {
            place += rest % tensor->shape.sides[axis] * view->steps[axis];
            rest /= tensor->shape.sides[axis];
        }
        memcpy(copy + index * bytes, (const uint8_t *)tensor->data + place * bytes, bytes);
    }
    tensor->data = copy;
    return copy != NULL;
}

bool read_torch_tensor(TorchArchive *archive, const Pickle *value, Tensor *tensor)
{
    const Pickle *arguments = without_parameter(value)->arguments;
    const Pickle *storage = pickle_item(arguments, VIEW_STORAGE);
    const Pickle *id = pickle_is(storage, PICKLE_PERSISTENT) ? storage->arguments : NULL;
    const StorageKind *kind = find_kind(pickle_item(id, STORAGE_KIND));
    const Pickle *key = pickle_item(id, STORAGE_KEY);
    View view = {0};
    if (!kind || !pickle_is(key, PICKLE_TEXT) || !read_view(arguments, &tensor->shape, &view))
        return refuse(archive, tensor, "has no valid storage and shape");
    if (!check_sides(archive->path, tensor->name, tensor->shape, archive->error))
        return false;

    /* They mark a view that is negated or conjugated only as it is read. */
    const Pickle *flags = pickle_item(arguments, VIEW_FLAGS);
    if (flags && flags->count > 0)
        return refuse(archive, tensor, "is a lazy view; save a clone of it");

    const ZipEntry *entry = torch_entry(archive, path_format("data/%.200s", key->text).text);
    if (!entry)
        return false;
    if (view_end(tensor->shape, &view) > entry->size / kind->bytes)
        return refuse(archive, tensor, "reaches past the end of its storage");

    tensor->type = kind->type;
    tensor->type_name = kind->name;
    tensor->data = entry->bytes + view.offset * kind->bytes;
    return is_in_order(tensor->shape, &view) || copy_in_order(archive, tensor, &view, kind->bytes);
}
