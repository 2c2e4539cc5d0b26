#include "format/gguf_tensors.h"

#include <stdlib.h>

#include "base/sizes.h"
#include "format/limits.h"

enum {
    MAX_GGML_RANK = 4
};

typedef struct {
    const char *name;
    ElementType type;
    size_t piece, piece_bytes; /* only where element.h does not know them */
} GgmlType;

/* By ggml's number. The gaps are types that it has withdrawn. */
static const GgmlType GGML_TYPES[] = {
    [0] = {.name = "F32", .type = ELEMENT_F32},
    [1] = {.name = "F16", .type = ELEMENT_F16},
    [2] = {.name = "Q4_0", .type = ELEMENT_Q4_0},
    [3] = {.name = "Q4_1", .type = ELEMENT_Q4_1},
    [6] = {.name = "Q5_0", .type = ELEMENT_Q5_0},
    [7] = {.name = "Q5_1", .type = ELEMENT_Q5_1},
    [8] = {.name = "Q8_0", .type = ELEMENT_Q8_0},
    [12] = {.name = "Q4_K", .type = ELEMENT_Q4_K},
    [13] = {.name = "Q5_K", .type = ELEMENT_Q5_K},
    [14] = {.name = "Q6_K", .type = ELEMENT_Q6_K},
    [20] = {.name = "IQ4_NL", .type = ELEMENT_IQ4_NL},
    [30] = {.name = "BF16", .type = ELEMENT_BF16},

    [9] = {"Q8_1", ELEMENT_OTHER, 32, 36},
    [10] = {"Q2_K", ELEMENT_OTHER, 256, 84},
    [11] = {"Q3_K", ELEMENT_OTHER, 256, 110},
    [15] = {"Q8_K", ELEMENT_OTHER, 256, 292},
    [16] = {"IQ2_XXS", ELEMENT_OTHER, 256, 66},
    [17] = {"IQ2_XS", ELEMENT_OTHER, 256, 74},
    [18] = {"IQ3_XXS", ELEMENT_OTHER, 256, 98},
    [19] = {"IQ1_S", ELEMENT_OTHER, 256, 50},
    [21] = {"IQ3_S", ELEMENT_OTHER, 256, 110},
    [22] = {"IQ2_S", ELEMENT_OTHER, 256, 82},
    [23] = {"IQ4_XS", ELEMENT_OTHER, 256, 136},
    [24] = {"I8", ELEMENT_OTHER, 1, 1},
    [25] = {"I16", ELEMENT_OTHER, 1, 2},
    [26] = {"I32", ELEMENT_OTHER, 1, 4},
    [27] = {"I64", ELEMENT_OTHER, 1, 8},
    [28] = {"F64", ELEMENT_OTHER, 1, 8},
    [29] = {"IQ1_M", ELEMENT_OTHER, 256, 56},
    [34] = {"TQ1_0", ELEMENT_OTHER, 256, 54},
    [35] = {"TQ2_0", ELEMENT_OTHER, 256, 66},
    [39] = {"MXFP4", ELEMENT_OTHER, 32, 17},
    [40] = {"NVFP4", ELEMENT_OTHER, 64, 36},
    [41] = {"Q1_0", ELEMENT_OTHER, 128, 18},
    [42] = {"Q2_0", ELEMENT_OTHER, 64, 18},
};

/* Where a tensor lies in the data. */
typedef struct {
    Tensor *tensor;
    size_t offset, size;
} Extent;

/* A type that nobody knows has no size, so only the start of its tensor can be checked. */
static GgmlType take_type(GgufReader *reader)
{
    size_t number = gguf_take_number(reader, sizeof(uint32_t));
    if (number >= COUNT_OF(GGML_TYPES) || !GGML_TYPES[number].name) {
        const char *name = region_format(reader->region, reader->error, "type %zu", number);
        return (GgmlType){name, ELEMENT_OTHER, .piece = 1};
    }

    GgmlType known = GGML_TYPES[number];
    if (known.type != ELEMENT_OTHER) {
        known.piece = element_piece(known.type);
        known.piece_bytes = element_bytes(known.type, known.piece);
    }
    return known;
}

static bool take_shape(GgufReader *reader, Tensor *tensor)
{
    size_t rank = gguf_take_number(reader, sizeof(uint32_t));
    if (rank > MAX_GGML_RANK)
        return fail(reader->error, SINEW_BAD_FILE,
                    "%s is damaged: tensor %.200s has %zu dimensions, and the most is %d",
                    reader->path, tensor->name, rank, MAX_GGML_RANK);

    tensor->shape.rank = rank;
    for (size_t axis = rank; axis > 0; axis--)
        tensor->shape.sides[axis - 1] = gguf_take_number(reader, sizeof(uint64_t));

    size_t elements = shape_elements(tensor->shape);
    if (elements == 0 || elements > PTRDIFF_MAX / sizeof(double))
        return fail(reader->error, SINEW_BAD_FILE, "%s is damaged: tensor %.200s has %s: [%s]",
                    reader->path, tensor->name,
                    elements ? "dimensions that overflow" : "a dimension of zero",
                    shape_listing(tensor->shape).text);
    return !failed(reader->error) &&
           check_sides(reader->path, tensor->name, tensor->shape, reader->error);
}

static bool take_tensor(GgufReader *reader, Extent *extent, size_t alignment)
{
    Tensor *tensor = extent->tensor;
    tensor->name = gguf_take_name(reader);
    if (!tensor->name || !take_shape(reader, tensor))
        return false;

    GgmlType type = take_type(reader);
    tensor->type = type.type;
    tensor->type_name = type.name;
    extent->offset = gguf_take_number(reader, sizeof(uint64_t));
    extent->size = larger(shape_elements(tensor->shape) / type.piece * type.piece_bytes, 1);
    if (failed(reader->error))
        return false;

    size_t row = tensor->shape.rank ? tensor->shape.sides[tensor->shape.rank - 1] : 1;
    if (row % type.piece != 0)
        return fail(reader->error, SINEW_BAD_FILE,
                    "%s is damaged: tensor %.200s has rows of %zu, but %s comes in blocks of %zu",
                    reader->path, tensor->name, row, type.name, type.piece);
    if (extent->offset % alignment != 0)
        return fail(reader->error, SINEW_BAD_FILE,
                    "%s is damaged: tensor %.200s has the offset %zu, but the alignment is %zu",
                    reader->path, tensor->name, extent->offset, alignment);
    return true;
}

static int compare_offsets(const void *first, const void *second)
{
    size_t a = ((const Extent *)first)->offset;
    size_t b = ((const Extent *)second)->offset;
    return (a > b) - (a < b);
}

static bool place_tensors(const GgufReader *reader, Extent *extents, size_t count, size_t start)
{
    qsort(extents, count, sizeof *extents, compare_offsets);

    for (size_t i = 0; i < count; i++) {
        Extent extent = extents[i];
        if (i > 0 && extent.offset - extents[i - 1].offset < extents[i - 1].size)
            return fail(reader->error, SINEW_BAD_FILE,
                        "%s is damaged: tensors %.200s and %.200s overlap", reader->path,
                        extents[i - 1].tensor->name, extent.tensor->name);

        size_t end = size_sum(size_sum(start, extent.offset), extent.size);
        if (end > reader->file.size)
            return fail(reader->error, SINEW_BAD_FILE,
                        "%s is truncated: it has %zu bytes, but tensor %.200s ends at byte %zu",
                        reader->path, reader->file.size, extent.tensor->name, end);
        extent.tensor->data = reader->file.bytes + start + extent.offset;
    }
    return true;
}

bool gguf_tensors_read(TensorSet *set, GgufReader *reader, size_t count, size_t alignment)
{
    reader->part = "its list of tensors";
    set->tensors = gguf_reserve(reader, count, MAX_TENSORS, sizeof(Tensor), "tensors");
    Extent *extents = gguf_reserve(reader, count, MAX_TENSORS, sizeof(Extent), "tensors");
    if (!set->tensors || !extents)
        return false;

    for (size_t i = 0; i < count; i++) {
        extents[i].tensor = &set->tensors[i];
        if (!take_tensor(reader, &extents[i], alignment))
            return false;
    }
    if (!place_tensors(reader, extents, count, round_up(reader->offset, alignment)))
        return false;

    set->count = count;
    tensor_set_sort(set);
    const char *repeated = tensor_set_repeated(set);
    return !repeated || fail(reader->error, SINEW_BAD_FILE,
                             "%s is damaged: it has tensor %.200s twice", reader->path, repeated);
}
