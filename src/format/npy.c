#include "format/npy.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/sizes.h"
#include "base/strings.h"
#include "format/zip.h"

static const char MAGIC[] = "\x93NUMPY";

enum {
    VERSION_OFFSET = sizeof MAGIC - 1,
    LENGTH_OFFSET = VERSION_OFFSET + 2,
    MAX_HEADER_BYTES = 1024
};

/* The header is a Python dictionary. This returns the text of a key's value, or "". */
static const char *value_of(const char *header, const char *key)
{
    const char *found = strstr(header, key);
    return found ? found + strlen(key) + strspn(found + strlen(key), "'\": ") : "";
}

static bool read_shape(const char *text, Shape *shape)
{
    if (*text++ != '(')
        return false;

    shape->rank = 0;
    while (isdigit((unsigned char)*text) && shape->rank < MAX_RANK) {
        char *end;
        shape->sides[shape->rank++] = strtoull(text, &end, 10);
        text = end + strspn(end, ", ");
    }
    return *text == ')';
}

static ElementType read_type(const char *text)
{
    if (strcmp(text, "<f4") == 0)
        return ELEMENT_F32;
    if (strcmp(text, "<f8") == 0)
        return ELEMENT_F64;
    return strcmp(text, "<f2") == 0 ? ELEMENT_F16 : ELEMENT_OTHER;
}

static bool read_layout(NpyLayout *layout, const uint8_t *bytes, size_t size, const char *name,
                        Error *error)
{
    *layout = (NpyLayout){0};
    if (starts_like_zip((MappedFile){bytes, size}))
        return fail(error, SINEW_UNSUPPORTED,
                    "%s is an archive, as numpy.savez writes; save one array with numpy.save",
                    name);
    if (size < LENGTH_OFFSET + sizeof(uint32_t) || memcmp(bytes, MAGIC, VERSION_OFFSET) != 0)
        return fail(error, SINEW_BAD_FILE, "%s is not a .npy file", name);

    uint32_t length = 0;
    size_t length_bytes = bytes[VERSION_OFFSET] == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    memcpy(&length, bytes + LENGTH_OFFSET, length_bytes);
    size_t start = LENGTH_OFFSET + length_bytes;
    if (length > size - start)
        return fail(error, SINEW_BAD_FILE, "%s is truncated: it ends inside its header", name);

    char header[MAX_HEADER_BYTES] = "";
    memcpy(header, bytes + start, smaller(length, sizeof header - 1));
    const char *dtype = value_of(header, "descr");
    memcpy(layout->dtype, dtype, smaller(strcspn(dtype, "'\""), sizeof layout->dtype - 1));
    layout->data_offset = start + length;

    const char *order = value_of(header, "fortran_order");
    layout->is_fortran = starts_with(order, "True");
    if (!layout->is_fortran && !starts_with(order, "False"))
        return fail(error, SINEW_BAD_FILE, "%s is damaged: its header has no fortran_order", name);
    return read_shape(value_of(header, "shape"), &layout->shape) ||
           fail(error, SINEW_UNSUPPORTED, "%s must have a shape of at most %d axes", name,
                MAX_RANK);
}

bool npy_parse(NpyLayout *layout, const uint8_t *bytes, size_t size, const char *name, Error *error)
{
    return read_layout(layout, bytes, size, name, error) &&
           (!layout->is_fortran || fail(error, SINEW_UNSUPPORTED, "%s must be in C order", name));
}

static bool check_values(const NpyLayout *layout, size_t file_size, const char *path, Error *error)
{
    ElementType type = read_type(layout->dtype);
    if (type == ELEMENT_OTHER)
        return fail(error, SINEW_UNSUPPORTED,
                    "%s has the dtype \"%s\", but must hold little-endian floats; save "
                    "array.astype(\"<f4\")",
                    path, layout->dtype);
    return element_bytes(type, shape_elements(layout->shape)) <= file_size - layout->data_offset ||
           fail(error, SINEW_BAD_FILE, "%s is truncated: it has too few values", path);
}

/* In Fortran's order the first axis runs fastest, so a row's values are far apart. */
static void read_values(const NpyLayout *layout, const uint8_t *data, float *values)
{
    Shape shape = layout->shape;
    size_t count = shape_elements(shape);
    Matrix stored = matrix_dense(read_type(layout->dtype), data, 1, count);
    if (!layout->is_fortran) {
        matrix_read_row(&stored, 0, values);
        return;
    }

    for (size_t index = 0; index < count; index++) {
        size_t place = 0;
        for (size_t axis = 0, rest = index; axis < shape.rank; rest /= shape.sides[axis++])
            place = place * shape.sides[axis] + rest % shape.sides[axis];
        matrix_read_part(&stored, 0, (Span){index, 1}, &values[place]);
    }
}

float *npy_read(const char *path, Shape *shape, Error *error)
{
    MappedFile file;
    NpyLayout layout = {0};
    float *values = NULL;
    if (file_map(&file, path, error) && read_layout(&layout, file.bytes, file.size, path, error) &&
        check_values(&layout, file.size, path, error))
        values = allocate(shape_elements(layout.shape), sizeof(float), error);

    if (values)
        read_values(&layout, file.bytes + layout.data_offset, values);
    *shape = layout.shape;
    file_unmap(&file);
    return values;
}

NpyHeader npy_header(Shape shape)
{
    const size_t start = LENGTH_OFFSET + sizeof(uint16_t);
    NpyHeader header = {0};
    memcpy(header.bytes, MAGIC, VERSION_OFFSET);
    header.bytes[VERSION_OFFSET] = 1;
    header.bytes[LENGTH_OFFSET] = (char)(sizeof header - start);

    Listing sides = {0};
    for (size_t i = 0; i < shape.rank; i++)
        listing_add(&sides, "%zu", shape.sides[i]);
    size_t end =
        start + (size_t)snprintf(header.bytes + start, sizeof header - start,
                                 "{'descr': '<f4', 'fortran_order': False, 'shape': (%.64s,)}",
                                 sides.text);
    memset(header.bytes + end, ' ', sizeof header - end);
    header.bytes[sizeof header - 1] = '\n';
    return header;
}
