#include "format/gguf_values.h"

#include <stdlib.h>
#include <string.h>

#include "base/bits.h"
#include "base/sizes.h"
#include "base/strings.h"
#include "format/limits.h"

enum {
    MAX_STRING_BYTES = 1 << 30, /* json-c counts in int */
    MAX_JSON_ITEMS = 4096
};

static const struct {
    const char *name;
    size_t size;
    bool is_signed;
} TYPES[] = {[GGUF_U8] = {"uint8", 1, false},      [GGUF_I8] = {"int8", 1, true},
             [GGUF_U16] = {"uint16", 2, false},    [GGUF_I16] = {"int16", 2, true},
             [GGUF_U32] = {"uint32", 4, false},    [GGUF_I32] = {"int32", 4, true},
             [GGUF_F32] = {"float32", 4, false},   [GGUF_BOOL] = {"bool", 1, false},
             [GGUF_STRING] = {"string", 0, false}, [GGUF_LIST] = {"list", 0, false},
             [GGUF_U64] = {"uint64", 8, false},    [GGUF_I64] = {"int64", 8, true},
             [GGUF_F64] = {"float64", 8, false}};

const char *gguf_type_name(GgufType type)
{
    return TYPES[type].name;
}

static GgufType take_type(GgufReader *reader, const char *key)
{
    size_t type = gguf_take_number(reader, sizeof(uint32_t));
    if (type < COUNT_OF(TYPES))
        return (GgufType)type;

    error_set(reader->error, SINEW_BAD_FILE, "%s is damaged: key %.200s has the unknown type %zu",
              reader->path, key, type);
    return GGUF_U8;
}

static void skip_strings(GgufReader *reader, const GgufValue *value)
{
    for (size_t i = 0; i < value->count && !failed(reader->error); i++) {
        size_t length = gguf_take_number(reader, sizeof(uint64_t));
        if (length > MAX_STRING_BYTES)
            error_set(reader->error, SINEW_BAD_FILE,
                      "%s is damaged: key %.200s claims a string of %zu bytes", reader->path,
                      value->key, length);
        gguf_take(reader, length);
    }
}

static bool take_value(GgufReader *reader, GgufValue *value)
{
    *value = (GgufValue){.key = gguf_take_name(reader), .count = 1};
    if (!value->key)
        return false;

    value->type = take_type(reader, value->key);
    value->is_list = value->type == GGUF_LIST;
    if (value->is_list) {
        value->type = take_type(reader, value->key);
        value->count = gguf_take_number(reader, sizeof(uint64_t));
    }
    if (value->type == GGUF_LIST)
        return fail(reader->error, SINEW_UNSUPPORTED,
                    "%s: key %.200s is a list of lists, which sinew does not read", reader->path,
                    value->key);
    if (value->count > INT32_MAX)
        return fail(reader->error, SINEW_BAD_FILE, "%s is damaged: key %.200s claims %zu items",
                    reader->path, value->key, value->count);

    value->items = gguf_take(reader, size_product(value->count, TYPES[value->type].size));
    if (value->type == GGUF_STRING)
        skip_strings(reader, value);
    return !failed(reader->error);
}

static bool is_long_list(const GgufValue *value)
{
    static const char *const vocabulary[] = {"tokenizer.ggml.tokens", "tokenizer.ggml.token_type",
                                             "tokenizer.ggml.merges", "tokenizer.ggml.scores",
                                             NULL};
    return is_listed(vocabulary, value->key) || value->count > MAX_JSON_ITEMS;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp(((const GgufValue *)a)->key, ((const GgufValue *)b)->key);
}

bool gguf_metadata_read(GgufMetadata *metadata, GgufReader *reader, size_t count)
{
    reader->part = "its metadata";
    GgufValue *values = gguf_reserve(reader, count, MAX_GGUF_KEYS, sizeof *values, "keys");
    if (!values)
        return false;

    size_t items = 0;
    for (size_t i = 0; i < count; i++) {
        if (!take_value(reader, &values[i]))
            return false;
        items += is_long_list(&values[i]) ? 0 : values[i].count;
    }
    if (!check_limit(reader->path, items, MAX_GGUF_ITEMS, "values in its settings", reader->error))
        return false;

    qsort(values, count, sizeof *values, compare_keys);
    for (size_t i = 1; i < count; i++)
        if (compare_keys(&values[i - 1], &values[i]) == 0)
            return fail(reader->error, SINEW_BAD_FILE, "%s is damaged: it has key %.200s twice",
                        reader->path, values[i].key);

    *metadata = (GgufMetadata){values, count};
    return true;
}

const GgufValue *gguf_metadata_find(const GgufMetadata *metadata, const char *key)
{
    GgufValue wanted = {.key = key};
    if (metadata->count == 0)
        return NULL;
    return bsearch(&wanted, metadata->values, metadata->count, sizeof wanted, compare_keys);
}

int64_t gguf_next_integer(const uint8_t **item, GgufType type)
{
    size_t size = TYPES[type].size;
    bool is_negative = TYPES[type].is_signed && (*item)[size - 1] > INT8_MAX;
    int64_t number = is_negative ? -1 : 0;
    memcpy(&number, *item, size);
    *item += size;
    return number;
}

const char *gguf_next_string(const uint8_t **item, size_t *length)
{
    *length = (size_t)gguf_next_integer(item, GGUF_U64);
    const char *bytes = (const char *)*item;
    *item += *length;
    return bytes;
}

static json_object *next_json(const uint8_t **item, GgufType type)
{
    if (type == GGUF_STRING) {
        size_t length;
        const char *bytes = gguf_next_string(item, &length);
        return json_object_new_string_len(bytes, (int)length);
    }

    union {
        int64_t whole;
        double real;
    } stored = {gguf_next_integer(item, type)};

    switch (type) {
    case GGUF_BOOL:
        return json_object_new_boolean(stored.whole != 0);
    case GGUF_F32:
        return json_object_new_double(float_from_bits((uint32_t)stored.whole));
    case GGUF_F64:
        return json_object_new_double(stored.real);
    case GGUF_U64:
        return json_object_new_uint64((uint64_t)stored.whole);
    default:
        return json_object_new_int64(stored.whole);
    }
}

static json_object *value_json(const GgufValue *value)
{
    const uint8_t *next = value->items;
    if (!value->is_list)
        return next_json(&next, value->type);

    json_object *list = json_object_new_array();
    for (size_t i = 0; list && i < value->count; i++) {
        json_object *item = next_json(&next, value->type);
        if (!item || json_object_array_add(list, item) != 0) {
            json_object_put(item);
            json_object_put(list);
            return NULL;
        }
    }
    return list;
}

json_object *gguf_metadata_json(const GgufMetadata *metadata)
{
    /* The keys outlive the object, and are known to differ. */
    const unsigned borrowed = JSON_C_OBJECT_ADD_KEY_IS_NEW | JSON_C_OBJECT_KEY_IS_CONSTANT;

    json_object *object = json_object_new_object();
    for (size_t i = 0; object && i < metadata->count; i++) {
        const GgufValue *value = &metadata->values[i];
        if (is_long_list(value))
            continue;

        json_object *field = value_json(value);
        if (!field || json_object_object_add_ex(object, value->key, field, borrowed) != 0) {
            json_object_put(field);
            json_object_put(object);
            return NULL;
        }
    }
    return object;
}
