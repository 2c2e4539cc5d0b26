#include "answer/schema.h"

#include <stdlib.h>
#include <strings.h>

#include "base/sizes.h"

enum {
    MAX_PARTS = 64,     /* for one argument, as references may go round in a circle */
    MAX_KEY_BYTES = 256 /* in a reference */
};

json_object *field_of_type(json_object *object, const char *key, json_type type)
{
    json_object *field = json_object_object_get(object, key);
    return json_object_is_type(field, type) ? field : NULL;
}

size_t list_length(json_object *list)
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

static unsigned own_kinds(json_object *schema, size_t *steps)
{
    json_object *type = json_object_object_get(schema, "type");
    unsigned kinds = kinds_named(type);
    for (size_t i = 0; i < list_length(type); i++)
        kinds |= kinds_named(json_object_array_get_idx(type, i));

    json_object *choices = json_object_object_get(schema, "enum");
    for (size_t i = 0; i < list_length(choices); i++)
        kinds |= kind_of(json_object_array_get_idx(choices, i));

    json_object *only;
    if (json_object_object_get_ex(schema, "const", &only))
        kinds |= kind_of(only);
    if (json_object_get_boolean(field_of_type(schema, "nullable", json_type_boolean)))
        kinds |= JSON_NULL;

    *steps += 1 + list_length(type) + list_length(choices);
    return kinds;
}

/* Takes "/key" from the front of a JSON pointer, in which ~0 is a tilde and ~1 a slash. */
static json_object *follow_key(json_object *parent, const char **pointer)
{
    char key[MAX_KEY_BYTES + 1];
    size_t length = 0;
    const char *next = *pointer + 1;
    for (; *next && *next != '/'; next++) {
        if (length == MAX_KEY_BYTES)
            return NULL;
        key[length++] = *next;
        if (*next == '~' && (next[1] == '0' || next[1] == '1'))
            key[length - 1] = *++next == '0' ? '~' : '/';
    }
    key[length] = '\0';
    *pointer = next;

    if (length == 0 || strspn(key, "0123456789") < length || list_length(parent) == 0)
        return json_object_object_get(parent, key);
    return json_object_array_get_idx(parent, strtoul(key, NULL, 10));
}

/* NULL if it has no reference, or one that leads nowhere in `root`. */
static json_object *referred_part(json_object *schema, json_object *root, size_t *steps)
{
    const char *link = json_object_get_string(field_of_type(schema, "$ref", json_type_string));
    if (!link || link[0] != '#')
        return NULL;

    *steps += strlen(link++);
    while (root && *link == '/')
        root = follow_key(root, &link);
    return *link ? NULL : root;
}

unsigned schema_kinds(json_object *schema, json_object *root, size_t *steps)
{
    static const char *const joins[] = {"anyOf", "oneOf", "allOf"};
    json_object *parts[MAX_PARTS] = {schema};
    size_t count = 1;
    unsigned kinds = 0;

    for (size_t part = 0; part < count && *steps <= MAX_SCHEMA_STEPS; part++) {
        kinds |= own_kinds(parts[part], steps);
        json_object *referred = referred_part(parts[part], root, steps);
        if (referred && count < MAX_PARTS)
            parts[count++] = referred;

        for (size_t join = 0; join < COUNT_OF(joins); join++) {
            json_object *list = json_object_object_get(parts[part], joins[join]);
            for (size_t i = 0; i < list_length(list) && count < MAX_PARTS; i++)
                parts[count++] = json_object_array_get_idx(list, i);
        }
    }
    return kinds ? kinds : JSON_ANY;
}
