#include "text/fields.h"

#include "text/spacing.h"
#include "text/vocabulary.h"

bool field_has_type(Json step, const char *type)
{
    return strcmp(json_text(json_required(step, "type"), ""), type) == 0;
}

bool field_refuse_type(Json step, const char *supported)
{
    return fail(step.error, SINEW_UNSUPPORTED,
                "%s: %s has the type \"%.100s\", but sinew supports only %s there", step.file,
                step.key, json_text(json_field(step, "type"), ""), supported);
}

static bool expand_sequence(Steps *steps, size_t index, const char *key)
{
    Json sequence = steps->items[index];
    Json list = json_required(sequence, key);
    size_t length = json_length(list);
    if (steps->count - 1 + length > MAX_STEPS)
        return fail(sequence.error, SINEW_UNSUPPORTED, "%s: %s has more than %d steps",
                    sequence.file, sequence.key, MAX_STEPS);

    Json *place = &steps->items[index];
    memmove(place + length, place + 1, (steps->count - index - 1) * sizeof *place);
    for (size_t i = 0; i < length; i++) {
        place[i] = json_item(list, i);
        place[i].key = sequence.key;
    }
    steps->count = steps->count - 1 + length;
    return true;
}

Steps field_steps(Json stage, const char *key)
{
    Steps steps = {.items = {stage}, .count = stage.value != NULL};
    size_t index = 0;
    while (index < steps.count) {
        if (!field_has_type(steps.items[index], "Sequence"))
            index++;
        else if (!expand_sequence(&steps, index, key))
            return (Steps){0};
    }
    return steps;
}

Text field_text(Json json)
{
    const char *bytes = json_text(json, NULL);
    if (!bytes) {
        json_refuse(json, SINEW_BAD_FILE, "it must be a string");
        return text_of("");
    }

    Text text = {bytes, (size_t)json_object_get_string_len(json.value)};
    if (text_valid_length(text) == text.length)
        return text;

    error_set(json.error, SINEW_BAD_FILE, "%s: %s is not valid UTF-8", json.file, json.key);
    return text_of("");
}

int32_t field_id(Json json)
{
    if (!json.value)
        json_refuse(json, SINEW_BAD_FILE, "it must be a token id");
    return (int32_t)json_integer(json, 0, 0, MAX_ID);
}

void field_expect(Json json, const char *only)
{
    Listing reason = {0};
    listing_add(&reason, "sinew supports only \"%s\" there", only);
    if (!texts_equal(field_text(json), text_of(only)))
        json_refuse(json, SINEW_UNSUPPORTED, reason.text);
}

void field_expect_replacement(Json step, const char *before, const char *after)
{
    Json pattern = json_required(step, "pattern");
    if (!json_field(pattern, "String").value)
        json_refuse(pattern, SINEW_UNSUPPORTED, "sinew supports only a String in a Replace");

    field_expect(json_field(pattern, "String"), before);
    field_expect(json_required(step, "content"), after);
}

Prefixing field_prefixing(Json step)
{
    field_expect(json_required(step, "replacement"), MARK);

    Json scheme = json_field(step, "prepend_scheme");
    const char *name = json_text(scheme, "always");
    if (strcmp(name, "never") == 0 || !json_flag(json_field(step, "add_prefix_space"), true))
        return PREFIX_NEVER;
    if (strcmp(name, "first") == 0)
        return PREFIX_AT_START;
    if (strcmp(name, "always") != 0)
        json_refuse(scheme, SINEW_UNSUPPORTED, "sinew knows always, first and never");
    return PREFIX_ALWAYS;
}
