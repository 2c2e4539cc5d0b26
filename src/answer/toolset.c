#include "answer/toolset.h"

#include <limits.h>
#include <stdlib.h>

#include "answer/schema.h"
#include "format/json_syntax.h"

enum {
    MAX_NAME_BYTES = 256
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

static bool read_parameters(Toolset *set, Tool *tool, json_object *schema, Error *error)
{
    Json properties = {field_of_type(schema, "properties", json_type_object), "", "", error};
    size_t count = properties.value ? (size_t)json_object_object_length(properties.value) : 0;
    tool->parameters = region_allocate(&set->region, count, sizeof(ToolParameter), error);
    if (!tool->parameters)
        return false;

    for (JsonCursor cursor = json_fields(properties); json_next(&cursor);)
        tool->parameters[tool->parameter_count++] = (ToolParameter){
            cursor.field.key, schema_kinds(cursor.field.value, schema, &set->schema_steps)};
    tool->other_kinds = schema_kinds(json_object_object_get(schema, "additionalProperties"), schema,
                                     &set->schema_steps);
    return set->schema_steps <= MAX_SCHEMA_STEPS ||
           fail(error, SINEW_BAD_INPUT,
                "the schemas up to tool \"%s\" have over %d parts and choices, counting each "
                "$ref anew",
                tool->name, MAX_SCHEMA_STEPS);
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
    json_object *given = field_of_type(function, "name", json_type_string);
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
    return read_parameters(set, tool, schema, error);
}

bool toolset_open(Toolset *set, const char *text, Error *error)
{
    *set = (Toolset){0};
    if (!text)
        return true;

    set->list = parse_given_json(text, JSON_LIST, "the text of the tools", error);
    size_t count = list_length(set->list);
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
