#include "models/shared/dataset_statistics.h"

#include <math.h>

#include "base/file.h"

#define RANGE_EPSILON 1e-8

/* LIBERO's datasets are named for a suite, with this ending if idle steps were taken out. */
static Json find_dataset(Json datasets, const char *name)
{
    Path cleaned = path_format("%s_no_noops", name);
    const char *key = json_has(datasets, name) ? name : cleaned.text;
    for (JsonCursor cursor = json_fields(datasets); json_next(&cursor);)
        if (strcmp(cursor.field.key, key) == 0)
            return cursor.field;

    error_set(datasets.error, SINEW_BAD_INPUT,
              "--statistics is \"%.100s\", but %s has only these datasets: %s", name, datasets.file,
              list_keys(datasets).text);
    return json_field(datasets, name);
}

Json choose_dataset(const PolicySource *source, Json datasets)
{
    if (source->statistics)
        return find_dataset(datasets, source->statistics);

    JsonCursor cursor = json_fields(datasets);
    if (!json_next(&cursor))
        error_set(datasets.error, SINEW_BAD_FILE, "%s has no dataset", datasets.file);
    else if (cursor.next)
        error_set(datasets.error, SINEW_BAD_INPUT,
                  "%s has several datasets; choose one with --statistics: %s", datasets.file,
                  list_keys(datasets).text);
    return cursor.field;
}

static float *read_statistic(const PolicySource *source, Json list, size_t size)
{
    if (size == 0 || json_length(list) != size)
        json_refuse(list, SINEW_BAD_FILE, "it must have a number for each value of its vector");

    float *values = region_allocate(source->region, size, sizeof(float), list.error);
    if (values)
        read_floats(list, size, values);
    return values;
}

Bounds read_statistic_pair(const PolicySource *source, Json vector, const char *first,
                           const char *second)
{
    Json low = json_required(vector, first);
    Bounds pair = {.size = json_length(low)};
    pair.low = read_statistic(source, low, pair.size);
    pair.high = read_statistic(source, json_required(vector, second), pair.size);
    return failed(vector.error) ? (Bounds){0} : pair;
}

bool *read_statistic_mask(const PolicySource *source, Json vector, size_t size)
{
    Json mask = json_field(vector, "mask");
    if (mask.value && json_length(mask) != size)
        json_refuse(mask, SINEW_BAD_FILE, "it must have a flag for each value of its vector");

    bool *flags = region_allocate(source->region, size, sizeof(bool), vector.error);
    for (size_t i = 0; flags && i < size; i++)
        flags[i] = json_flag(json_item(mask, i), true);
    return flags;
}

UnitRange read_unit_range(const PolicySource *source, Json vector, bool uses_percentiles)
{
    UnitRange range = {0};
    if (!uses_percentiles || json_field(vector, "min").value)
        range.seen = read_statistic_pair(source, vector, "min", "max");
    range.ends = uses_percentiles ? read_statistic_pair(source, vector, "q01", "q99") : range.seen;
    if (range.seen.size != range.ends.size)
        range.seen = range.ends;

    range.is_scaled = read_statistic_mask(source, vector, range.ends.size);
    return range;
}

static double spread(const UnitRange *range, size_t index)
{
    return (double)range->ends.high[index] - range->ends.low[index] + RANGE_EPSILON;
}

void scale_to_unit(const UnitRange *range, float *values)
{
    for (size_t i = 0; i < range->ends.size; i++) {
        double value = values[i];
        if (range->is_scaled[i])
            value = 2 * (value - range->ends.low[i]) / spread(range, i) - 1;
        values[i] = (float)fmin(fmax(value, -1), 1);
    }
}

void scale_from_unit(const UnitRange *range, float *values)
{
    for (size_t i = 0; i < range->ends.size; i++)
        if (range->is_scaled[i])
            values[i] = (float)((values[i] + 1.0) / 2 * spread(range, i) + range->ends.low[i]);
}
