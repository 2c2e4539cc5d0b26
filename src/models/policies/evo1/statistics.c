#include "models/policies/evo1/statistics.h"

#include <string.h>

#include "base/file.h"
#include "format/published.h"

#define DEVIATION_EPSILON 1e-8f

typedef struct {
    const char *wanted; /* an arm, a dataset, or ARM/DATASET. NULL takes any */
    Json found;
    size_t matches;
    Listing names;
} Search;

/* `dataset` is NULL for an arm that has one set. */
static void consider(Search *search, const char *arm, const char *dataset, Json set)
{
    Path whole = dataset ? path_format("%s/%s", arm, dataset) : path_format("%s", arm);
    listing_add(&search->names, "%s", whole.text);

    const char *wanted = search->wanted;
    if (!wanted || strcmp(wanted, whole.text) == 0 || strcmp(wanted, arm) == 0 ||
        (dataset && strcmp(wanted, dataset) == 0)) {
        search->found = set;
        search->matches++;
    }
}

static Json choose_set(Json arms, const char *wanted)
{
    Search search = {wanted, .found = {.file = arms.file, .key = arms.key, .error = arms.error}};
    for (JsonCursor arm = json_fields(arms); json_next(&arm);) {
        if (json_field(arm.field, "observation.state").value ||
            json_field(arm.field, "action").value) {
            consider(&search, arm.field.key, NULL, arm.field);
            continue;
        }
        for (JsonCursor dataset = json_fields(arm.field); json_next(&dataset);)
            consider(&search, arm.field.key, dataset.field.key, dataset.field);
    }

    if (!search.names.text[0])
        error_set(arms.error, SINEW_BAD_FILE, "%s has no statistics", arms.file);
    else if (search.matches != 1)
        error_set(arms.error, SINEW_BAD_INPUT,
                  "%s has %s sets of statistics%s; choose one with --statistics: %s", arms.file,
                  search.matches ? "several" : "no", wanted ? " by that name" : "",
                  search.names.text);
    return search.found;
}

static Evo1Scaling read_scaling(const PolicySource *source, Json vector)
{
    Json type = json_field(source->config, "normalization_type");
    const char *name = json_text(type, "bounds");
    Evo1Scaling scaling = {0};
    if (strcmp(name, "normal") == 0) {
        scaling.moments = read_statistic_pair(source, vector, "mean", "std");
        scaling.size = scaling.moments.size;
        return scaling;
    }

    /* Without percentiles, the authors go back to the extremes. */
    bool uses_percentiles = strcmp(name, "bounds_q99") == 0;
    if (!uses_percentiles && strcmp(name, "bounds") != 0)
        json_refuse(type, SINEW_UNSUPPORTED, "it must be bounds, bounds_q99 or normal");
    uses_percentiles &= json_field(vector, "q01").value && json_field(vector, "q99").value;

    scaling.range = read_unit_range(source, vector, uses_percentiles);
    scaling.size = scaling.range.ends.size;
    return scaling;
}

Evo1Statistics read_evo1_statistics(const PolicySource *source)
{
    Json arms = open_document(source, EVO1_STATISTICS, true);
    Json set = choose_set(arms, source->statistics);
    Evo1Statistics statistics;
    statistics.state = read_scaling(source, json_required(set, "observation.state"));
    statistics.action = read_scaling(source, json_required(set, "action"));
    json_close(arms);
    return statistics;
}

void evo1_normalise(const Evo1Scaling *scaling, float *values)
{
    Bounds moments = scaling->moments;
    for (size_t i = 0; i < moments.size; i++)
        values[i] = (values[i] - moments.low[i]) / (moments.high[i] + DEVIATION_EPSILON);
    scale_to_unit(&scaling->range, values);
}

void evo1_unnormalise(const Evo1Scaling *scaling, float *values)
{
    Bounds moments = scaling->moments;
    for (size_t i = 0; i < moments.size; i++)
        values[i] = values[i] * (moments.high[i] + DEVIATION_EPSILON) + moments.low[i];
    scale_from_unit(&scaling->range, values);
}
