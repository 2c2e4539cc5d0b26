#include "answer/toolset.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <strings.h>

#include "base/sizes.h"
#include "format/json_syntax.h"

enum {
    MAX_NAME_BYTES = 256,
    MAX_SCHEMA_PARTS = 64 /* for one argument, as references may go round in a circle */
};

json_object *parse_given_json(const char *text, JsonKind kind, const char *what, Error *error)
{
    /* The first reading only measures. */
    ValueReader reader = {0};
    Scanner scanner = scanner_of(text_of(text));
    JsonOutput plain = {0};
    if (!value_reader_read_all(&reader, &scanner, &plain))
        error_set(error, SINEW_BAD_INPUT, "%s must be JSON, but at byte %zu it %s", what,
                  scanner.at,
                  reader.depth == MAX_VALUE_DEPTH ? "nests too deeply"
                  : scanner.at == scanner.length  ? "stops short"
                                                  : "is not");
    else if (reader.kind != kind || plain.length > INT_MAX)
        error_set(error, SINEW_BAD_INPUT, "%s must be a JSON %s, of under 2 GB", what,
                  kind == JSON_LIST ? "list" : "object");
    if (failed(error))
        return NULL;

    plain = (JsonOutput){allocate(plain.length, 1, error), .capacity = plain.length};
    scanner.at = 0;
    json_object *value = NULL;
    if (plain.bytes && value_reader_read_all(&(ValueReader){0}, &scanner, &plain) &&
        !json_parse_value(plain.bytes, plain.length, what, &value, error) &&
        error->status == SINEW_BAD_FILE)
        error->status = SINEW_BAD_INPUT;
    free(plain.bytes);
    return value;
}

/* Schemas are read leniently, as the model sees them whatever they hold. */
static json_object *field_of(json_object *object, const char *key, json_type type)
{
    json_object *field = json_object_object_get(object, key);
    return json_object_is_type(field, type) ? field : NULL;
}

static size_t length_of(json_object *list)
{
    return json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
}

static unsigned kinds_named(json_object *name)
{
    static const struct {
        const char *name;
        unsigned kinds;
    } types[] = {{"string", JSON_STRING},
                 {"integer", JSON_INTEGER},
                 {"number", JSON_INTEGER | JSON_FRACTION},
                 {"boolean", JSON_BOOLEAN},
                 {"null", JSON_NULL},
                 {"array", JSON_LIST},
                 {"object", JSON_OBJECT}};
    for (size_t i = 0; json_object_is_type(name, json_type_string) && i < COUNT_OF(types); i++)
        if (strcasecmp(json_object_get_string(name), types[i].name) == 0)
            return types[i].kinds;
    return 0;
}

static unsigned kind_of(json_object *value)
{
    static const JsonKind kinds[] = {
        [json_type_null] = JSON_NULL,       [json_type_boolean] = JSON_BOOLEAN,
        [json_type_double] = JSON_FRACTION, [json_type_int] = JSON_INTEGER,
        [json_type_object] = JSON_OBJECT,   [json_type_array] = JSON_LIST,
        [json_type_string] = JSON_STRING};
    return kinds[json_object_get_type(value)];
}

static unsigned own_kinds(json_object *schema)
{
    json_object *type = json_object_object_get(schema, "type");
    unsigned kinds = kinds_named(type);
    for (size_t i = 0; i < length_of(type); i++)
        kinds |= kinds_named(json_object_array_get_idx(type, i));

    json_object *choices = json_object_object_get(schema, "enum");
    for (size_t i = 0; i < length_of(choices); i++)
        kinds |= kind_of(json_object_array_get_idx(choices, i));

    json_object *only;
    if (json_object_object_get_ex(schema, "const", &only))
        kinds |= kind_of(only);
    if (json_object_get_boolean(field_of(schema, "nullable", json_type_boolean)))
        kinds |= JSON_NULL;
    return kinds;
}

/* Only errno tells a link that leads nowhere from one that json-c had no memory to follow. */
static bool follow_link(json_object *root, const char *link, json_object **target, Error *error)
{
    errno = 0;
    return json_pointer_get(root, link, target) == 0 ||
           (errno == ENOMEM && fail(error, SINEW_OUT_OF_MEMORY, "out of memory for the tools"));
}

/* Every kind that the schema or one of its parts names, or all kinds if they name none. */
static unsigned schema_kinds(json_object *schema, json_object *root, Error *error)
{
    static const char *const joins[] = {"anyOf", "oneOf", "allOf"};
    json_object *parts[MAX_SCHEMA_PARTS] = {schema};
    size_t count = 1;
    unsigned kinds = 0;

    for (size_t part = 0; part < count; part++) {
        kinds |= own_kinds(parts[part]);
        const char *link = json_object_get_string(field_of(parts[part], "$ref", json_type_string));
        if (link && link[0] == '#' && count < MAX_SCHEMA_PARTS)
            count += follow_link(root, link + 1, &parts[count], error);

        for (size_t join = 0; join < COUNT_OF(joins); join++) {
            json_object *list = json_object_object_get(parts[part], joins[join]);
            for (size_t i = 0; i < length_of(list) && count < MAX_SCHEMA_PARTS; i++)
                parts[count++] = json_object_array_get_idx(list, i);
        }
    }
    return kinds ? kinds : JSON_ANY;
}

static bool read_parameters(Tool *tool, json_object *schema, Region *region, Error *error)
{
    Json properties = {field_of(schema, "properties", json_type_object), "", "", error};
    size_t count = properties.value ? (size_t)json_object_object_length(properties.value) : 0;
    tool->parameters = region_allocate(region, count, sizeof(ToolParameter), error);
    if (!tool->parameters)
        return false;

    for (JsonCursor cursor = json_fields(properties); json_next(&cursor);)
        tool->parameters[tool->parameter_count++] =
            (ToolParameter){cursor.field.key, schema_kinds(cursor.field.value, schema, error)};
    tool->other_kinds =
        schema_kinds(json_object_object_get(schema, "additionalProperties"), schema, error);
    return !failed(error);
}

/* Templates write a name without escapes, so it may hold nothing that ends one. */
static bool is_tool_name(Text name)
{
    for (size_t i = 0; i < name.length; i++)
        if ((uint8_t)name.bytes[i] < ' ' || strchr("<>{\"\\", name.bytes[i]))
            return false;
    return name.length > 0 && name.length <= MAX_NAME_BYTES;
}

static bool add_tool(Toolset *set, json_object *item, Error *error)
{
    size_t number = set->count + 1;
    json_object *nested = json_object_object_get(item, "function");
    json_object *function = nested ? nested : item;
    json_object *given = field_of(function, "name", json_type_string);
    if (!given)
        return fail(error, SINEW_BAD_INPUT,
                    "tool %zu has no name; write {\"type\": \"function\", \"function\": {\"name\": "
                    "..., \"description\": ..., \"parameters\": ...}}",
                    number);

    Text name = {json_object_get_string(given), (size_t)json_object_get_string_len(given)};
    if (!is_tool_name(name))
        return fail(error, SINEW_BAD_INPUT,
                    "tool %zu is named \"%.100s\", but a name has 1 to %d bytes, and no control "
                    "codes or any of < > { \" \\",
                    number, name.bytes, MAX_NAME_BYTES);
    if (toolset_find(set, name))
        return fail(error, SINEW_BAD_INPUT, "two tools are named \"%s\"", name.bytes);

    json_object *schema = json_object_object_get(function, "parameters");
    if (schema && !json_object_is_type(schema, json_type_object))
        return fail(error, SINEW_BAD_INPUT, "the parameters of tool \"%s\" must be a JSON schema",
                    name.bytes);

    Tool *tool = &set->tools[set->count++];
    tool->name = name.bytes;
    return read_parameters(tool, schema, &set->region, error);
}

bool toolset_open(Toolset *set, const char *text, Error *error)
{
    *set = (Toolset){0};
    if (!text)
        return true;

    set->list = parse_given_json(text, JSON_LIST, "the text of the tools", error);
    size_t count = length_of(set->list);
    if (count > MAX_TOOLS)
        return fail(error, SINEW_BAD_INPUT, "there are %zu tools, but the limit is %d", count,
                    MAX_TOOLS);

    set->tools = region_allocate(&set->region, count, sizeof(Tool), error);
    for (size_t i = 0; set->tools && i < count; i++)
        if (!add_tool(set, json_object_array_get_idx(set->list, i), error))
            return false;
    return !failed(error);
}

void toolset_close(Toolset *set)
{
    json_object_put(set->list);
    region_free(&set->region);
    *set = (Toolset){0};
}

const Tool *toolset_find(const Toolset *set, Text name)
{
    for (size_t i = 0; i < set->count; i++)
        if (texts_equal(text_of(set->tools[i].name), name))
            return &set->tools[i];
    return NULL;
}

unsigned parameter_kinds(const Tool *tool, Text key)
{
    for (size_t i = 0; i < tool->parameter_count; i++)
        if (texts_equal(text_of(tool->parameters[i].key), key))
            return tool->parameters[i].kinds;
    return tool->other_kinds;
}
