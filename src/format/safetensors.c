#include "format/safetensors.h"

#include <stdlib.h>
#include <string.h>

#include "base/sizes.h"
#include "format/json.h"
#include "format/limits.h"

enum {
    LENGTH_BYTES = 8,
    FORMAT_HEADER_BYTES = 100 * 1000 * 1000 /* no header of this format is longer */
};

static const char METADATA_KEY[] = "__metadata__";

static ElementType element_type(const char *name)
{
    static const char *const names[] = {
        [ELEMENT_F32] = "F32", [ELEMENT_F16] = "F16", [ELEMENT_BF16] = "BF16",
        [ELEMENT_F64] = "F64", [ELEMENT_U8] = "U8",   [ELEMENT_I32] = "I32",
        [ELEMENT_I64] = "I64"};
    for (size_t type = 0; type < COUNT_OF(names); type++)
        if (strcmp(name, names[type]) == 0)
            return (ElementType)type;
    return ELEMENT_OTHER;
}

static size_t read_count(Json list, size_t index)
{
    Json item = json_item(list, index);
    if (!item.value)
        json_refuse(list, SINEW_BAD_FILE, "it lacks a number");
    return (size_t)json_integer(item, 0, 0, PTRDIFF_MAX);
}

static bool read_tensor(Tensor *tensor, Span *bytes, Json entry, MappedFile body)
{
    tensor->name = entry.key;
    tensor->type_name = json_text(json_required(entry, "dtype"), "");
    tensor->type = element_type(tensor->type_name);

    Json shape = json_required(entry, "shape");
    if (json_length(shape) > MAX_RANK)
        return json_refuse(entry, SINEW_UNSUPPORTED, "a tensor may have at most 6 axes");
    tensor->shape.rank = json_length(shape);
    for (size_t axis = 0; axis < tensor->shape.rank; axis++)
        tensor->shape.sides[axis] = read_count(shape, axis);

    Json offsets = json_required(entry, "data_offsets");
    size_t begin = read_count(offsets, 0);
    size_t end = read_count(offsets, 1);
    if (failed(entry.error))
        return false;

    size_t size = element_bytes(tensor->type, shape_elements(tensor->shape));
    if (begin > end || (tensor->type != ELEMENT_OTHER && end - begin != size))
        return json_refuse(entry, SINEW_BAD_FILE, "its offsets do not fit its shape and type");
    if (!check_sides(entry.file, entry.key, tensor->shape, entry.error))
        return false;
    if (end > body.size)
        return fail(entry.error, SINEW_BAD_FILE,
                    "%s is truncated: tensor %s ends %zu bytes past the end of the file",
                    entry.file, entry.key, end - body.size);

    tensor->data = body.bytes + begin;
    *bytes = (Span){begin, end - begin};
    return true;
}

static int compare_spans(const void *first, const void *second)
{
    const Span *a = first;
    const Span *b = second;
    if (a->first != b->first)
        return a->first < b->first ? -1 : 1;
    return (a->count > b->count) - (a->count < b->count);
}

/* Tensors must tile the body. A gap or an overlap means that the offsets cannot be trusted. */
static bool check_tiling(Span *spans, const TensorSet *set, size_t body_size, Error *error)
{
    qsort(spans, set->count, sizeof *spans, compare_spans);

    size_t covered = 0;
    for (size_t i = 0; i < set->count && spans[i].first == covered; i++)
        covered += spans[i].count;

    size_t total = 0;
    for (size_t i = 0; i < set->count; i++)
        total = size_sum(total, spans[i].count);

    if (covered != body_size || total != body_size)
        return fail(error, SINEW_BAD_FILE,
                    "%s is damaged: its tensors overlap or leave a gap at byte %zu of the data",
                    set->source, covered);
    return true;
}

static bool read_tensors(Safetensors *file, Json header, MappedFile body)
{
    TensorSet *set = &file->set;
    size_t entries = (size_t)json_object_object_length(header.value);
    set->tensors = region_allocate(&file->region, entries, sizeof(Tensor), header.error);
    Span *spans = region_allocate(&file->region, entries, sizeof(Span), header.error);
    if (!set->tensors || !spans)
        return false;

    for (JsonCursor cursor = json_fields(header); json_next(&cursor);) {
        if (strcmp(cursor.field.key, METADATA_KEY) == 0)
            continue;
        if (!check_limit(set->source, set->count + 1, MAX_TENSORS, "tensors", header.error) ||
            !read_tensor(&set->tensors[set->count], &spans[set->count], cursor.field, body))
            return false;
        set->count++;
    }

    tensor_set_sort(set);
    return check_tiling(spans, set, body.size, header.error);
}

bool safetensors_open(Safetensors *file, const char *path, Error *error)
{
    *file = (Safetensors){0};
    file->set.source = region_format(&file->region, error, "%s", path);
    if (!file->set.source || !file_map(&file->file, path, error))
        return false;

    const uint8_t *bytes = file->file.bytes;
    size_t size = file->file.size;
    if (size <= LENGTH_BYTES)
        return fail(error, SINEW_BAD_FILE, "%s is truncated: it has only %zu bytes", path, size);

    uint64_t length;
    memcpy(&length, bytes, sizeof length);
    if (length > FORMAT_HEADER_BYTES || bytes[LENGTH_BYTES] != '{')
        return fail(error, SINEW_BAD_FILE, "%s is not a safetensors file", path);
    if (length > size - LENGTH_BYTES)
        return fail(error, SINEW_BAD_FILE, "%s is truncated: it ends inside its header", path);
    if (!check_limit(path, length, MAX_SAFETENSORS_HEADER_BYTES, "bytes in its header", error))
        return false;

    Json header = json_parse((const char *)bytes + LENGTH_BYTES, length, path, error);
    file->header = header.value;

    size_t start = LENGTH_BYTES + length;
    return header.value && read_tensors(file, header, (MappedFile){bytes + start, size - start});
}

void safetensors_close(Safetensors *file)
{
    json_object_put(file->header);
    file_unmap(&file->file);
    region_free(&file->region);
    *file = (Safetensors){0};
}

const char *safetensors_metadata(const Safetensors *file, const char *key)
{
    Error ignored = {0};
    Json header = {file->header, file->set.source, "the header", &ignored};
    return json_text(json_field(json_field(header, METADATA_KEY), key), NULL);
}
