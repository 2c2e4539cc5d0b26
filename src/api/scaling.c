#include "api/scaling.h"

#include <math.h>
#include <string.h>

#include "base/file.h"
#include "base/sizes.h"

typedef struct {
    const char *name;
    ScalingKind kind;
    const char *first, *second;
} Mode;

static const Mode MODES[] = {{"IDENTITY", SCALING_IDENTITY, NULL, NULL},
                             {"MEAN_STD", SCALING_MEAN_STD, "mean", "std"},
                             {"MIN_MAX", SCALING_RANGE, "min", "max"},
                             {"QUANTILES", SCALING_RANGE, "q01", "q99"},
                             {"QUANTILE10", SCALING_RANGE, "q10", "q90"}};

static const Mode *find_mode(Json name)
{
    for (size_t i = 0; i < COUNT_OF(MODES); i++)
        if (strcmp(json_text(name, "IDENTITY"), MODES[i].name) == 0)
            return &MODES[i];

    json_refuse(name, SINEW_UNSUPPORTED, "that is not a normalisation mode that sinew knows");
    return &MODES[0];
}

static bool is_selected(Json keys, const char *feature)
{
    for (size_t i = 0; i < json_length(keys); i++)
        if (strcmp(json_text(json_item(keys, i), ""), feature) == 0)
            return true;
    return keys.value == NULL;
}

static Path statistic_key(const char *feature, const char *statistic)
{
    return path_format("%.300s.%s", feature, statistic);
}

size_t statistics_size(const TensorSet *statistics, const char *feature)
{
    for (const Mode *mode = MODES + 1; mode < MODES + COUNT_OF(MODES); mode++) {
        const Tensor *tensor =
            tensor_set_find(statistics, statistic_key(feature, mode->first).text);
        if (tensor)
            return shape_elements(tensor->shape);
    }
    return 0;
}

static void refuse_missing(const ScalingSource *source, const char *key, const Mode *mode)
{
    /* Showing the like statistics that it does have reveals a renamed feature or several sets. */
    Listing others = {0};
    for (size_t i = 0; i < source->statistics->count; i++) {
        const char *name = source->statistics->tensors[i].name;
        const char *dot = strrchr(name, '.');
        if (dot && strcmp(dot, strrchr(key, '.')) == 0)
            listing_add(&others, "%s", name);
    }

    error_set(source->config.error, SINEW_BAD_FILE,
              "%s: missing statistics: %s normalisation needs %s (found: %s)",
              source->statistics->source, mode->name, key, others.text[0] ? others.text : "none");
}

static float *read_statistic(const ScalingSource *source, const char *feature, const Mode *mode,
                             const char *statistic, size_t size)
{
    Error *error = source->config.error;
    Path key = statistic_key(feature, statistic);
    const Tensor *tensor = tensor_set_find(source->statistics, key.text);
    if (!tensor) {
        refuse_missing(source, key.text, mode);
        return NULL;
    }

    size_t count = shape_elements(tensor->shape);
    bool fits = count == size || count == 1 || (source->is_padded && count > size);
    if (!fits || tensor->type == ELEMENT_OTHER) {
        error_set(error, SINEW_BAD_FILE,
                  "%s: the statistics %s are %s of shape [%s], but the feature has %zu values",
                  source->statistics->source, key.text, tensor->type_name,
                  shape_listing(tensor->shape).text, size);
        return NULL;
    }

    float *values = region_allocate(source->region, larger(size, count), sizeof(float), error);
    if (values)
        tensor_read(tensor, values);
    for (size_t i = 0; values && i < size; i++) {
        values[i] = values[i % count];
        if (!isfinite(values[i]))
            error_set(error, SINEW_BAD_FILE, "%s: the statistics %s are not finite",
                      source->statistics->source, key.text);
    }
    return values;
}

bool is_scaled(Json config, const char *type)
{
    return find_mode(json_field(json_required(config, "norm_map"), type))->kind != SCALING_IDENTITY;
}

Scaling read_scaling(const ScalingSource *source, const char *feature, const char *type,
                     size_t size)
{
    Json config = source->config;
    const Mode *mode = find_mode(json_field(json_required(config, "norm_map"), type));
    bool is_action = strcmp(type, "ACTION") == 0;
    if (size == 0 || mode->kind == SCALING_IDENTITY ||
        (!is_action && !is_selected(json_field(config, "normalize_observation_keys"), feature)))
        return (Scaling){.kind = SCALING_IDENTITY};

    if (!is_action && !json_field(json_field(config, "features"), feature).value)
        error_set(
            config.error, SINEW_BAD_FILE,
            "%s: missing statistics: the policy reads %s, but the normaliser does not list it",
            config.file, feature);

    Scaling scaling = {.kind = mode->kind,
                       .epsilon = (float)json_number(json_field(config, "eps"), 1e-8)};
    scaling.origin = read_statistic(source, feature, mode, mode->first, size);
    scaling.spread = read_statistic(source, feature, mode, mode->second, size);
    if (!scaling.origin || !scaling.spread)
        return (Scaling){.kind = SCALING_IDENTITY};

    for (size_t i = 0; mode->kind == SCALING_RANGE && i < size; i++) {
        float range = scaling.spread[i] - scaling.origin[i];
        scaling.spread[i] = range == 0 ? scaling.epsilon : range;
    }
    return scaling;
}

float normalised(const Scaling *scaling, size_t index, float value)
{
    if (scaling->kind == SCALING_MEAN_STD)
        return (value - scaling->origin[index]) / (scaling->spread[index] + scaling->epsilon);
    if (scaling->kind == SCALING_RANGE)
        return 2 * (value - scaling->origin[index]) / scaling->spread[index] - 1;
    return value;
}

float unnormalised(const Scaling *scaling, size_t index, float value)
{
    if (scaling->kind == SCALING_MEAN_STD)
        return value * scaling->spread[index] + scaling->origin[index];
    if (scaling->kind == SCALING_RANGE)
        return (value + 1) / 2 * scaling->spread[index] + scaling->origin[index];
    return value;
}
