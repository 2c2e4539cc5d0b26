#include "format/onnx_data.h"

#include <limits.h>
#include <stdlib.h>

#include "base/strings.h"
#include "base/watch.h"
#include "format/hub.h"
#include "format/limits.h"

typedef struct OnnxMapping {
    struct OnnxMapping *older;
    const char *path;
    MappedFile file;
} OnnxMapping;

const MappedFile *onnx_data_map(OnnxData *data, const char *path, Error *error)
{
    for (const OnnxMapping *mapping = data->newest; mapping; mapping = mapping->older)
        if (strcmp(mapping->path, path) == 0)
            return &mapping->file;

    if (!check_limit(path, data->file_count + 1, MAX_WEIGHT_FILES, "files in its model", error))
        return NULL;

    OnnxMapping *mapping = region_allocate(&data->region, 1, sizeof *mapping, error);
    const char *kept = region_format(&data->region, error, "%s", path);
    if (!mapping || !kept || !file_map(&mapping->file, path, error))
        return NULL;

    mapping->older = data->newest;
    mapping->path = kept;
    data->newest = mapping;
    data->file_count++;
    data->bytes += mapping->file.size;
    return &mapping->file;
}

void onnx_data_release_pages(const OnnxData *data)
{
    for (const OnnxMapping *mapping = data->newest; mapping; mapping = mapping->older)
        file_release_pages(&mapping->file);
}

void onnx_data_close(OnnxData *data)
{
    for (OnnxMapping *mapping = data->newest; mapping; mapping = mapping->older)
        file_unmap(&mapping->file);
    region_free(&data->region);
    *data = (OnnxData){0};
}

ElementType onnx_real_type(const OnnxConstant *constant)
{
    switch (constant->type) {
    case ONNX_FLOAT:
        return ELEMENT_F32;
    case ONNX_FLOAT16:
        return ELEMENT_F16;
    case ONNX_BFLOAT16:
        return ELEMENT_BF16;
    case ONNX_DOUBLE:
        return ELEMENT_F64;
    default:
        return ELEMENT_OTHER;
    }
}

unsigned onnx_bits(const OnnxConstant *constant)
{
    if (constant->type == ONNX_UINT8 || constant->type == ONNX_INT8)
        return 8;
    if (constant->type == ONNX_UINT4 || constant->type == ONNX_INT4)
        return 4;
    return 8 * (unsigned)element_bytes(onnx_real_type(constant), 1);
}

/* Once links are followed. The hub's cache links a snapshot's files to blobs elsewhere in it. */
static bool lies_within(const char *folder, const char *path)
{
    char outer[PATH_MAX];
    char inner[PATH_MAX];
    if (!resolve_path(folder, outer) || !resolve_path(path, inner))
        return false;

    const char *repository = strstr(outer, "/models--");
    size_t length = repository && strstr(repository, "/snapshots/") ? (size_t)(repository - outer)
                                                                    : strlen(outer);
    return strncmp(inner, outer, length) == 0 && (inner[length] == '/' || length == 1);
}

static const MappedFile *map_external(OnnxData *data, const OnnxGraph *graph,
                                      const OnnxConstant *constant)
{
    const char *location = constant->location;
    Path folder = sibling_path(graph->path, ".");
    Path path = sibling_path(graph->path, location);
    bool is_below = location[0] != '/' && !strstr(path_format("/%s/", location).text, "/../");

    if (is_below && !is_file(path.text))
        error_set(graph->error, SINEW_BAD_FILE,
                  "%s keeps tensor %.200s in the file \"%.200s\", which is missing", graph->path,
                  constant->name, location);
    else if (!is_below || !lies_within(folder.text, path.text))
        error_set(graph->error, SINEW_BAD_FILE,
                  "%s keeps tensor %.200s in \"%.200s\", which is outside its folder", graph->path,
                  constant->name, location);
    return failed(graph->error) ? NULL : onnx_data_map(data, path.text, graph->error);
}

static ProtobufBytes read_external(OnnxData *data, const OnnxGraph *graph,
                                   const OnnxConstant *constant, size_t size)
{
    const MappedFile *file = map_external(data, graph, constant);
    size_t length = constant->length == SIZE_MAX ? size : constant->length;
    if (file && size_sum(constant->offset, length) > file->size)
        error_set(graph->error, SINEW_BAD_FILE,
                  "%s is truncated: it ends before tensor %.200s does",
                  sibling_path(graph->path, constant->location).text, constant->name);
    return file && !failed(graph->error) ? (ProtobufBytes){file->bytes + constant->offset, length}
                                         : (ProtobufBytes){0};
}

/* Each is one half or one byte, and takes at least a byte of the file. */
static ProtobufBytes read_numbers(OnnxData *data, const OnnxGraph *graph,
                                  const OnnxConstant *constant)
{
    size_t width = onnx_bits(constant) == 16 ? 2 : 1;
    uint8_t *bytes = region_allocate(&data->region, constant->numbers.size, width, graph->error);
    ProtobufBytes rest = constant->numbers;
    size_t size = 0;
    for (uint64_t number; bytes && protobuf_take_number(&rest, &number); size += width)
        memcpy(bytes + size, &number, width);
    return (ProtobufBytes){bytes, size};
}

const uint8_t *onnx_bytes(OnnxData *data, const OnnxGraph *graph, OnnxConstant *constant)
{
    constant->is_read = true;
    if (failed(graph->error) || constant->bytes)
        return failed(graph->error) ? NULL : constant->bytes;

    size_t size = divide_up(size_product(shape_elements(constant->shape), onnx_bits(constant)), 8);
    ProtobufBytes found = constant->location           ? read_external(data, graph, constant, size)
                          : constant->numbers.size > 0 ? read_numbers(data, graph, constant)
                                                       : constant->raw;
    if (found.size != size || size == 0)
        error_set(graph->error, SINEW_BAD_FILE,
                  "%s: tensor %.200s has %zu bytes, which cannot fill its shape [%s]", graph->path,
                  constant->name, found.size, shape_listing(constant->shape).text);

    constant->bytes = failed(graph->error) ? NULL : found.bytes;
    return constant->bytes;
}
