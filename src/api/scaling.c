#include "api/scaling.h"

#include <math.h>
#include <string.h>

#include "base/sizes.h"
#include "models/shared/settings.h"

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

size_t statistics_size(const ScalingSource *source, const char *feature)
{
    for (const Mode *mode = MODES + 1; mode < MODES + COUNT_OF(MODES); mode++) {
        const Tensor *tensor = find_statistic(&source->statistics, feature, mode->first);
        if (tensor)
            return shape_elements(tensor->shape);
    }
    return 0;
}

static void refuse_missing(const ScalingSource *source, const char *feature, const Mode *mode,
                           const char *statistic)
{
    const TensorSet *tensors = source->statistics.tensors;
    const StatisticsSets *sets = source->statistics.sets;
    if (sets->count > 1 && !sets->chosen && !sets->are_declined) {
        error_set(source->modes.error, SINEW_BAD_INPUT,
                  "%s has several sets of statistics; choose one with --statistics: %s",
                  tensors->source, set_listing(sets).text);
        return;
    }

    /* Showing the like statistics that it does have reveals a renamed feature. */
    Listing others = {0};
    for (size_t i = 0; i < tensors->count; i++) {
        const char *dot = strrchr(tensors->tensors[i].name, '.');
        if (dot && strcmp(dot + 1, statistic) == 0)
            listing_add(&others, "%s", tensors->tensors[i].name);
    }

    error_set(source->modes.error, SINEW_BAD_FILE,
              "%s: missing statistics: %s normalisation needs %.300s.%s (found: %s)%s",
              tensors->source, mode->name, feature, statistic,
              others.text[0] ? others.text : "none",
              sets->chosen ? "; `--statistics none` does without, as LeRobot does" : "");
}

bool statistic_fits(const ScalingSource *source, const Tensor *tensor, size_t size)
{
    size_t count = shape_elements(tensor->shape);
    return tensor->type != ELEMENT_OTHER &&
           (count == size || count == 1 || (source->is_padded && count > size));
}

static float *read_statistic(const ScalingSource *source, const char *feature, const Mode *mode,
                             const char *statistic, size_t size)
{
    Error *error = source->modes.error;
    const char *file = source->statistics.tensors->source;
    const Tensor *tensor = find_statistic(&source->statistics, feature, statistic);
    if (!tensor) {
        refuse_missing(source, feature, mode, statistic);
        return NULL;
    }

    if (source->config.value && statistic == mode->first && !strstr(tensor->name, feature))
        add_warning(source->warnings, error,
                    "%s is normalised with %s, which LeRobot's migration misspelt and LeRobot "
                    "passes over",
                    feature, tensor->name);

    size_t count = shape_elements(tensor->shape);
    if (!statistic_fits(source, tensor, size)) {
        error_set(error, SINEW_BAD_FILE,
                  "%s: the statistics %s are %s of shape [%s], but the feature has %zu values",
                  file, tensor->name, tensor->type_name, shape_listing(tensor->shape).text, size);
        return NULL;
    }

    float *values = region_allocate(source->region, larger(size, count), sizeof(float), error);
    if (values)
        tensor_read(tensor, values);
    for (size_t i = 0; values && i < size; i++) {
        values[i] = values[i % count];
        if (!isfinite(values[i]))
            error_set(error, SINEW_BAD_FILE, "%s: the statistics %s are not finite", file,
                      tensor->name);
    }
    return values;
}

bool is_scaled(const ScalingSource *source, const char *type)
{
    return find_mode(json_field(source->modes, type))->kind != SCALING_IDENTITY;
}

Scaling read_scaling(const ScalingSource *source, const char *feature, const char *type,
                     size_t size)
{
    Json config = source->config;
    const Mode *mode = find_mode(json_field(source->modes, type));
    bool is_action = strcmp(type, "ACTION") == 0;
    if (size == 0 || mode->kind == SCALING_IDENTITY ||
        (!is_action && !is_selected(json_field(config, "normalize_observation_keys"), feature)))
        return (Scaling){.kind = SCALING_IDENTITY};

    if (source->statistics.sets->are_declined &&
        !find_statistic(&source->statistics, feature, mode->first)) {
        add_warning(source->warnings, config.error,
                    "%s has no statistics, so it is not in the robot's units", feature);
        return (Scaling){.kind = SCALING_IDENTITY};
    }

    if (!is_action && config.value && !json_field(json_field(config, "features"), feature).value)
        error_set(
            config.error, SINEW_BAD_FILE,
            "%s: missing statistics: the policy reads %s, but the normaliser does not list it",
            config.file, feature);

    Scaling scaling = {.kind = mode->kind,
                       .epsilon = read_unsigned(json_field(config, "eps"), 1e-8f)};
    scaling.origin = read_statistic(source, feature, mode, mode->first, size);
    scaling.spread = read_statistic(source, feature, mode, mode->second, size);
    if (!scaling.origin || !scaling.spread)
        return (Scaling){.kind = SCALING_IDENTITY};

    bool always_widens = !config.value && !is_action; /* as before LeRobot 0.4 */
    for (size_t i = 0; mode->kind == SCALING_RANGE && i < size; i++) {
        float range = scaling.spread[i] - scaling.origin[i];
        scaling.spread[i] = range == 0 || always_widens ? range + scaling.epsilon : range;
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
