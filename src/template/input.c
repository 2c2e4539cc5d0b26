/* The input as values. Strings stay where json-c keeps them. */
#include "base/sizes.h"
#include "template/containers.h"
#include "template/interpreter.h"
#include "template/letters.h"

/* Where a value lies, as far as the marks care. */
typedef enum {
    PLACE_TRUSTED,
    PLACE_TYPED,
    PLACE_TYPED_VARIABLES,
    PLACE_MESSAGES,
    PLACE_MESSAGE
} Place;

typedef struct {
    Render *render;
    size_t bytes, messages;
} Reader;

static Value reject_input(Reader *reader, const char *cause)
{
    error_set(reader->render->error, SINEW_BAD_INPUT, "the conversation for %s %s",
              reader->render->name, cause);
    return of_kind(KIND_UNDEFINED);
}

static Value read_string(Reader *reader, const char *bytes, size_t length, Place place)
{
    if (length > MAX_STRING_BYTES) {
        error_set(reader->render->error, SINEW_BAD_INPUT,
                  "the conversation for %s has a string of over %d MB", reader->render->name,
                  MAX_STRING_BYTES >> 20);
        return of_kind(KIND_UNDEFINED);
    }
    if (valid_text_length(bytes, length) < length)
        return reject_input(reader, "is not valid UTF-8");

    Value string = of_bytes(bytes, length);
    string.is_typed = place != PLACE_TRUSTED;
    reader->bytes += length;
    return string;
}

static Place place_of_field(Place place, const char *key, json_object *value)
{
    if (place == PLACE_TYPED_VARIABLES && strcmp(key, "messages") == 0)
        return PLACE_MESSAGES;

    bool is_role = place == PLACE_MESSAGE && strcmp(key, "role") == 0 &&
                   json_object_is_type(value, json_type_string);
    return is_role || place == PLACE_TRUSTED ? PLACE_TRUSTED : PLACE_TYPED;
}

static Value read_value(Reader *reader, json_object *json, Place place);

static Value read_object(Reader *reader, json_object *json, Place place)
{
    Render *render = reader->render;
    Value dict = list_create(render, KIND_DICT, 2 * (size_t)json_object_object_length(json));
    const struct lh_entry *entry = json_object_get_object(json)->head;
    for (size_t i = 0; i < dict.length && running(render); i += 2, entry = entry->next) {
        const char *key = lh_entry_k(entry);
        json_object *field = lh_entry_v(entry);
        value_store(render, &dict.items[i], read_string(reader, key, strlen(key), place));
        value_store(render, &dict.items[i + 1],
                    read_value(reader, field, place_of_field(place, key, field)));
    }
    return dict;
}

static Value read_array(Reader *reader, json_object *json, Place place)
{
    Render *render = reader->render;
    Value list = list_create(render, KIND_LIST, json_object_array_length(json));
    Place inner = place == PLACE_TRUSTED ? PLACE_TRUSTED : PLACE_TYPED;
    if (place == PLACE_MESSAGES) {
        inner = PLACE_MESSAGE;
        reader->messages = list.length;
    }

    for (size_t i = 0; i < list.length && running(render); i++)
        value_store(render, &list.items[i],
                    read_value(reader, json_object_array_get_idx(json, i), inner));
    return list;
}

static Value read_value(Reader *reader, json_object *json, Place place)
{
    json_type type = json_object_get_type(json);
    reader->bytes += sizeof(Value);
    if (type == json_type_null)
        return of_kind(KIND_NONE);
    if (type == json_type_boolean)
        return of_boolean(json_object_get_boolean(json));
    if (type == json_type_double)
        return of_float(json_object_get_double(json));
    if (type == json_type_int && json_object_get_uint64(json) > INT64_MAX)
        return reject_input(reader, "has an integer beyond 64 bits");
    if (type == json_type_int)
        return of_integer(json_object_get_int64(json));
    if (type == json_type_string)
        return read_string(reader, json_object_get_string(json),
                           (size_t)json_object_get_string_len(json), place);
    if (!descend(reader->render))
        return of_kind(KIND_UNDEFINED);

    Value value = type == json_type_array ? read_array(reader, json, place)
                                          : read_object(reader, json, place);
    reader->render->depth--;
    return value;
}

static Value read_variables(Reader *reader, json_object *json, Place place)
{
    if (!json)
        return of_kind(KIND_DICT);
    if (!json_object_is_type(json, json_type_object))
        return reject_input(reader, "must be an object of variables");
    return read_value(reader, json, place);
}

static Value find_global(Render *render, Value trusted, Value typed, Value name)
{
    const Value *found = dict_find(render, trusted, name);
    if (!found)
        found = dict_find(render, typed, name);
    if (found)
        return *found;

    const Builtin *function = builtin_find(FAMILY_FUNCTION, name);
    return (Value){.kind = function ? KIND_FUNCTION : KIND_UNDEFINED, .builtin = function};
}

void read_template_input(Render *render, const Template *template, const TemplateInput *input)
{
    Reader reader = {.render = render};
    render->step_limit = MAX_STEPS;
    Value trusted = read_variables(&reader, input->trusted, PLACE_TRUSTED);
    Value typed = read_variables(&reader, input->typed, PLACE_TYPED_VARIABLES);

    render->globals = list_create(render, KIND_LIST, template->symbol_count);
    for (const Symbol *symbol = template->symbols; symbol && running(render);
         symbol = symbol->next_in_template)
        if (symbol->start == START_GLOBAL)
            value_store(render, &render->globals.items[symbol->number],
                        find_global(render, trusted, typed, symbol->name));

    size_t pairs = size_product(reader.messages, reader.messages);
    size_t earned = size_sum(size_product(reader.bytes, STEPS_PER_INPUT_BYTE),
                             size_product(pairs, STEPS_PER_MESSAGE_PAIR));
    render->step_limit =
        smaller(size_sum(BASE_STEPS, earned), input->max_steps ? input->max_steps : MAX_STEPS);
}
