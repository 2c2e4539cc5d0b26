#include "api/statistics.h"

#include <stdio.h>
#include <string.h>

#include "base/file.h"
#include "base/strings.h"
#include "format/limits.h"

#define MARK ".buffer."

/* The old layout turned a name's dots into underscores, and LeRobot's migration turns all
 * underscores into dots. So the two count as one. */
static bool starts_alike(const char *text, const char *start)
{
    for (; *start; text++, start++)
        if ((*text == '_' ? '.' : *text) != (*start == '_' ? '.' : *start))
            return false;
    return true;
}

static bool is_alike(const char *first, const char *second)
{
    return starts_alike(first, second) && first[strlen(second)] == '\0';
}

static bool has_set(const StatisticsSets *sets, const char *name)
{
    for (size_t i = 0; i < sets->count; i++)
        if (is_alike(sets->names[i], name))
            return true;
    return false;
}

/* 0 if the key belongs to no named set. */
static int set_name_length(const char *key)
{
    for (int length = 0; length < MAX_SET_NAME && key[length]; length++)
        if (starts_alike(key + length, MARK "action.") ||
            starts_alike(key + length, MARK "observation."))
            return length;
    return 0;
}

void collect_sets(StatisticsSets *sets, const TensorSet *tensors, const char *module, Error *error)
{
    for (size_t i = 0; i < tensors->count; i++) {
        if (!starts_with(tensors->tensors[i].name, module))
            continue;

        const char *key = tensors->tensors[i].name + strlen(module);
        char name[MAX_SET_NAME];
        snprintf(name, sizeof name, "%.*s", set_name_length(key), key);
        if (!name[0] || has_set(sets, name))
            continue;
        if (!check_limit(tensors->source, sets->count + 1, MAX_SETS, "sets of statistics", error))
            return;
        memcpy(sets->names[sets->count++], name, sizeof name);
    }
}

Listing set_listing(const StatisticsSets *sets)
{
    Listing listing = {0};
    for (size_t i = 0; i < sets->count; i++)
        listing_add(&listing, "%s", sets->names[i]);
    return listing;
}

bool choose_set(StatisticsSets *sets, const char *choice, const char *folder, Error *error)
{
    if (!choice)
        return true;
    if (sets->count == 0)
        return fail(error, SINEW_BAD_INPUT,
                    "--statistics chooses among named sets of statistics, but %s has none", folder);

    sets->chosen = has_set(sets, choice) ? choice : NULL;
    sets->are_declined = !sets->chosen && strcmp(choice, "none") == 0;
    return sets->chosen || sets->are_declined ||
           fail(error, SINEW_BAD_INPUT, "unknown statistics \"%.100s\"; %s has: %s", choice, folder,
                set_listing(sets).text);
}

static const Tensor *find_alike(const TensorSet *tensors, Path key)
{
    const Tensor *found = tensor_set_find(tensors, key.text);
    for (size_t i = 0; !found && i < tensors->count; i++)
        if (is_alike(tensors->tensors[i].name, key.text))
            found = &tensors->tensors[i];
    return found;
}

const Tensor *find_statistic(const Statistics *statistics, const char *feature,
                             const char *statistic)
{
    const StatisticsSets *sets = statistics->sets;
    const char *module = statistics->module;
    const Tensor *unnamed = find_alike(
        statistics->tensors,
        path_format("%s%s%.300s.%s", module, module[0] ? "buffer." : "", feature, statistic));
    bool takes_only_set = !unnamed && sets->count == 1 && !sets->are_declined;
    if (!sets->chosen && !takes_only_set)
        return unnamed;

    const char *set = sets->chosen ? sets->chosen : sets->names[0];
    const Tensor *named = find_alike(
        statistics->tensors, path_format("%s%s" MARK "%.300s.%s", module, set, feature, statistic));
    return named ? named : unnamed;
}
