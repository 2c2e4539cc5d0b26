#include "models/shared/settings.h"

#include <math.h>
#include <string.h>

#include "base/strings.h"

bool reads_as(Json text, const char *expected)
{
    return strcmp(json_text(text, ""), expected) == 0;
}

size_t read_choice(Json option, const char *const *names, const char *reason)
{
    const char *text = json_text(option, names[0]);
    for (size_t i = 0; names[i]; i++)
        if (strcmp(text, names[i]) == 0)
            return i;

    json_refuse(option, SINEW_UNSUPPORTED, reason);
    return 0;
}

void require_flag(Json flag, bool only, const char *reason)
{
    if (json_flag(flag, only) != only)
        json_refuse(flag, SINEW_UNSUPPORTED, reason);
}

void require_text(Json text, const char *only, const char *reason)
{
    read_choice(text, (const char *const[]){only, NULL}, reason);
}

void require_known(Json object, const char *const *keys, const char *reason)
{
    for (JsonCursor c = json_fields(object); json_next(&c);)
        if (!is_listed(keys, c.field.key))
            json_refuse(c.field, SINEW_UNSUPPORTED, reason);
}

Listing list_keys(Json object)
{
    Listing keys = {0};
    for (JsonCursor c = json_fields(object); json_next(&c);)
        listing_add(&keys, "%s", c.field.key);
    if (!keys.text[0])
        listing_add(&keys, "none");
    return keys;
}

MapOp read_activation(Json name, MapOp fallback)
{
    static const struct {
        const char *name;
        MapOp op;
    } known[] = {{"relu", MAP_RELU},          {"gelu", MAP_GELU},
                 {"silu", MAP_SILU},          {"swish", MAP_SILU},
                 {"gelu_new", MAP_GELU_TANH}, {"gelu_pytorch_tanh", MAP_GELU_TANH}};

    const char *text = json_text(name, NULL);
    for (size_t i = 0; text && i < COUNT_OF(known); i++)
        if (strcmp(text, known[i].name) == 0)
            return known[i].op;

    if (text)
        json_refuse(name, SINEW_UNSUPPORTED, "sinew has only relu, gelu, tanh gelu and silu");
    return fallback;
}

ResnetConfig read_resnet(Json name)
{
    ResnetConfig config = {0};
    if (!resnet_named(json_text(name, "resnet18"), &config))
        json_refuse(name, SINEW_UNSUPPORTED, "it must be resnet18, 34, 50, 101 or 152");
    return config;
}

size_t read_count(Json count, size_t fallback, size_t most)
{
    return (size_t)json_integer(count, (int64_t)fallback, 1, (int64_t)most);
}

size_t read_layer_count(Json count, size_t fallback)
{
    return (size_t)json_integer(count, (int64_t)fallback, 0, MAX_LAYERS);
}

size_t read_head_size(Json size, size_t fallback)
{
    if (size.value)
        return read_count(size, 2, MAX_HEAD_SIZE);
    if (fallback > 0 && fallback <= MAX_HEAD_SIZE)
        return fallback;

    error_set(size.error, SINEW_BAD_FILE,
              "%s: the width and the count of heads give heads of %zu channels, but they must have "
              "from 1 to %d",
              size.file, fallback, MAX_HEAD_SIZE);
    return 2;
}

size_t read_padded_width(Json width, size_t fallback, size_t real_size)
{
    size_t padded = json_size(width, fallback);
    if (padded < real_size)
        error_set(width.error, SINEW_BAD_FILE, "%s: %s is %zu, but its feature has %zu values",
                  width.file, width.key, padded, real_size);
    return padded;
}

float read_float(Json number, float fallback)
{
    float value = (float)json_number(number, fallback);
    if (isfinite(value))
        return value;

    json_refuse(number, SINEW_BAD_FILE, "it must fit a float");
    return fallback;
}

float read_unsigned(Json number, float fallback)
{
    float value = (float)json_number(number, fallback);
    if (value >= 0 && isfinite(value))
        return value;

    json_refuse(number, SINEW_BAD_FILE, "it must be a float that is not negative");
    return fallback;
}

float read_positive(Json number, float fallback)
{
    float value = read_unsigned(number, fallback);
    if (value == 0)
        json_refuse(number, SINEW_BAD_FILE, "it must be above 0");
    return value > 0 ? value : 1;
}

void read_floats(Json list, size_t count, float *values)
{
    for (size_t i = 0; i < count && !failed(list.error); i++) {
        values[i] = (float)json_number(json_item(list, i), NAN);
        if (!isfinite(values[i]))
            json_refuse(list, SINEW_BAD_FILE, "each of its items must be a finite float");
    }
}

Grid read_sides(Json pair, size_t most)
{
    if (pair.value &&
        (json_length(pair) != 2 || !json_item(pair, 0).value || !json_item(pair, 1).value))
        json_refuse(pair, SINEW_BAD_FILE, "it must be a height and a width");

    size_t height = read_count(json_item(pair, 0), 0, most);
    return (Grid){height, read_count(json_item(pair, 1), 0, most)};
}

Extent read_extent(Json pair, size_t most)
{
    Grid sides = read_sides(pair, most);
    return (Extent){sides.width, sides.height};
}
