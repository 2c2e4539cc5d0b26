#include "models/policies/groot/embodiments.h"

#include <string.h>

Json choose_embodiment(const PolicySource *source, Json by_tag)
{
    if (source->embodiment) {
        Json chosen = json_field(by_tag, source->embodiment);
        if (!chosen.value)
            error_set(by_tag.error, SINEW_BAD_INPUT, "unknown embodiment \"%.100s\"; %s has: %s",
                      source->embodiment, by_tag.file, list_keys(by_tag).text);
        return chosen;
    }

    JsonCursor cursor = json_fields(by_tag);
    if (!json_next(&cursor))
        error_set(by_tag.error, SINEW_BAD_FILE, "%s has no embodiment", by_tag.file);
    else if (cursor.next)
        error_set(by_tag.error, SINEW_BAD_INPUT,
                  "%s has several embodiments; choose one with --embodiment: %s", by_tag.file,
                  list_keys(by_tag).text);
    return cursor.field;
}

size_t find_embodiment(const PolicySource *source, Json mapping, const char *recorded,
                       size_t embodiments)
{
    Json index =
        source->embodiment ? choose_embodiment(source, mapping) : json_field(mapping, recorded);
    if (source->embodiment && strcmp(source->embodiment, recorded) != 0)
        add_warning(source->warnings, mapping.error,
                    "the embodiment is %.100s, but the policy and its statistics are those of "
                    "%.100s",
                    source->embodiment, recorded);

    /* Such a fine-tune trained the first set, so that is the one to run. */
    if (!source->embodiment && !index.value)
        add_warning(source->warnings, mapping.error,
                    "the embodiment %.100s is not in the embodiment_mapping, so it has the first "
                    "set of weights, as in LeRobot",
                    recorded);
    return (size_t)json_integer(index, 0, 0, (int64_t)embodiments - 1);
}
