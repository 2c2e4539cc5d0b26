#include "server/wire/numpy.h"

#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "base/bits.h"
#include "base/sizes.h"
#include "base/strings.h"
#include "image/picture.h"
#include "server/frames.h"
#include "server/limits.h"

Listing numpy_shape(const NumpyArray *array)
{
    Listing shape = {0};
    for (size_t i = 0; i < array->rank; i++)
        listing_add(&shape, "%zu", array->shape[i]);
    return shape;
}

bool numpy_check(Request *request, NumpyArray *array, const char *dtype)
{
    static const char *const types[] = {"b1", "u1", "u2", "u4", "u8", "i1", "i2",
                                        "i4", "i8", "f2", "f4", "f8", NULL};
    if (failed(&request->error))
        return false;
    if (!dtype[0] || !strchr("<>|=", dtype[0]) || !is_listed(types, dtype + 1))
        return fail(&request->error, SINEW_BAD_INPUT,
                    "%.200s has the dtype \"%.40s\", which is not one of real or whole numbers",
                    array->name, dtype);

    array->is_big_endian = dtype[0] == '>';
    array->kind = dtype[1];
    array->item_size = (size_t)(dtype[2] - '0');
    size_t count = 1;
    for (size_t i = 0; i < array->rank; i++)
        count = size_product(count, array->shape[i]);
    if (size_product(count, array->item_size) != array->data.size)
        return fail(&request->error, SINEW_BAD_INPUT,
                    "%.200s has %zu bytes, which do not fit its shape [%s] and dtype %s",
                    array->name, array->data.size, numpy_shape(array).text, dtype);

    array->count = count;
    return true;
}

static bool read_shape(NumpyArray *array, const Packed *shape)
{
    if (!shape || shape->type != MSGPACK_OBJECT_ARRAY || shape->via.array.size > MAX_NUMPY_RANK)
        return false;

    for (; array->rank < shape->via.array.size; array->rank++) {
        const Packed *side = &shape->via.array.ptr[array->rank];
        if (side->type != MSGPACK_OBJECT_POSITIVE_INTEGER)
            return false;
        array->shape[array->rank] = side->via.u64;
    }
    return true;
}

NumpyArray numpy_of_map(Request *request, const char *name, const Packed *map,
                        const char *dtype_key)
{
    NumpyArray array = {name, .data = packed_bytes(packed_find(map, "data"))};
    PackedBytes dtype = packed_bytes(packed_find(map, dtype_key));
    if (!array.data.bytes || !dtype.bytes || !read_shape(&array, packed_find(map, "shape"))) {
        error_set(&request->error, SINEW_BAD_INPUT,
                  "%.200s is not a NumPy array, with data, a %s and a shape of at most %d axes",
                  name, dtype_key, MAX_NUMPY_RANK);
        return array;
    }

    char text[40] = "";
    memcpy(text, dtype.bytes, smaller(dtype.size, sizeof text - 1));
    numpy_check(request, &array, text);
    return array;
}

double numpy_value(const NumpyArray *array, size_t index)
{
    size_t size = array->item_size;
    const uint8_t *item = array->data.bytes + index * size;
    bool is_negative = array->kind == 'i' && item[array->is_big_endian ? 0 : size - 1] > INT8_MAX;
    uint64_t bits = is_negative ? UINT64_MAX : 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | item[array->is_big_endian ? i : size - 1 - i];

    if (array->kind != 'f')
        return is_negative ? (double)(int64_t)bits : (double)bits;
    if (size < sizeof(double))
        return size == sizeof(float) ? float_from_bits((uint32_t)bits)
                                     : float_from_half((uint16_t)bits);

    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

float *numpy_floats(Request *request, const NumpyArray *array)
{
    if (array->count > MAX_ARRAY_NUMBERS)
        error_set(&request->error, SINEW_BAD_INPUT, "%.200s has %zu values, but the most is %d",
                  array->name, array->count, MAX_ARRAY_NUMBERS);

    float *values =
        failed(&request->error) ? NULL : request_allocate(request, array->count, sizeof *values);
    for (size_t i = 0; values && i < array->count; i++)
        values[i] = (float)numpy_value(array, i);
    return values;
}

/* NumPy gives each text the same room, in UTF-32, and pads it with zeros. */
const char *numpy_text(Request *request, const NumpyArray *array, const char *dtype, size_t index,
                       size_t count)
{
    const char *name = array->name;
    size_t length = starts_with(dtype, "<U") ? strtoul(dtype + 2, NULL, 10) : 0;
    size_t room = size_product(length, sizeof(utf8proc_int32_t));
    if (length == 0 || !array->data.bytes || size_product(room, count) != array->data.size) {
        error_set(&request->error, SINEW_BAD_INPUT, "%.200s must be an array of %zu texts", name,
                  count);
        return NULL;
    }

    uint8_t *text = failed(&request->error) ? NULL : request_allocate(request, room + 1, 1);
    size_t size = 0;
    for (size_t i = 0; text && i < length; i++) {
        utf8proc_int32_t code;
        memcpy(&code, array->data.bytes + index * room + i * sizeof code, sizeof code);
        if (!utf8proc_codepoint_valid(code)) {
            error_set(&request->error, SINEW_BAD_INPUT, "%.200s is not Unicode", name);
            return NULL;
        }
        size += (size_t)utf8proc_encode_char(code, text + size);
    }

    while (size > 0 && text[size - 1] == '\0')
        size--;
    return text ? request_text(request, name, text, size) : NULL;
}

sinew_frame numpy_frame(Request *request, const NumpyArray *array)
{
    size_t first = 0;
    while (first + 3 < array->rank && array->shape[first] == 1)
        first++;

    const size_t *sides = array->shape + first;
    bool has_three_axes = array->rank == first + 3;
    if (array->kind != 'u' || array->item_size != 1)
        error_set(&request->error, SINEW_BAD_INPUT,
                  "%.200s has the dtype %c%zu, but a picture must be uint8", array->name,
                  array->kind, array->item_size);
    else if (has_three_axes && sides[2] == COLOURS)
        return frame_of_pixels(request, array->name, array->data.bytes, sides[1], sides[0]);
    else if (has_three_axes && sides[0] == COLOURS)
        return frame_of_planes(request, array->name, array->data.bytes, sides[2], sides[1]);
    else
        error_set(&request->error, SINEW_BAD_INPUT,
                  "%.200s has the shape [%s], but must be one picture: [height, width, 3] or [3, "
                  "height, width]",
                  array->name, numpy_shape(array).text);
    return (sinew_frame){.camera = array->name};
}

/* NumPy rounds the product to the array's own type, which decides the level of k / 255. */
static uint8_t level_of(double value, size_t item_size)
{
    double product = value * UINT8_MAX;
    if (item_size == sizeof(float))
        return (uint8_t)(float)product;
    if (item_size == sizeof(double))
        return (uint8_t)product;

    const int half_digits = 11;
    int exponent;
    double digits = rint(ldexp(frexp(product, &exponent), half_digits));
    return (uint8_t)ldexp(digits, exponent - half_digits);
}

NumpyArray numpy_levels(Request *request, const NumpyArray *array)
{
    NumpyArray levels = *array;
    if (failed(&request->error) || array->kind != 'f')
        return levels;

    /* A resize in floats may overshoot by less than a level, which NumPy's cast forgives. */
    uint8_t *bytes = request_allocate(request, array->count, 1);
    for (size_t i = 0; bytes && i < array->count && !failed(&request->error); i++) {
        double value = numpy_value(array, i);
        if (fabs(value - 0.5) < 0.5 + 0.5 / UINT8_MAX)
            bytes[i] = level_of(fmax(value, 0), array->item_size);
        else
            error_set(&request->error, SINEW_BAD_INPUT,
                      "%.200s holds %g, but a picture of floats must be from 0 to 1", array->name,
                      value);
    }

    levels.kind = 'u';
    levels.item_size = 1;
    levels.data = (PackedBytes){bytes, array->count};
    return levels;
}

void pack_float_array(msgpack_packer *packer, void (*pack_key)(msgpack_packer *, const char *),
                      const float *values, const size_t *shape, size_t rank)
{
    msgpack_pack_map(packer, 4);
    pack_key(packer, "__ndarray__");
    msgpack_pack_true(packer);
    pack_key(packer, "dtype");
    pack_text(packer, "<f4");

    size_t count = 1;
    pack_key(packer, "shape");
    msgpack_pack_array(packer, rank);
    for (size_t i = 0; i < rank; i++) {
        msgpack_pack_uint64(packer, shape[i]);
        count *= shape[i];
    }

    pack_key(packer, "data");
    msgpack_pack_bin_with_body(packer, values, count * sizeof *values);
}
