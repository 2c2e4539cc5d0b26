#include "models/policies/groot/groups.h"

#include <string.h>
#include <strings.h>

static Json group_keys(Groups groups, const char *modality)
{
    return json_field(json_field(groups.modalities, modality), "modality_keys");
}

static Json find_group(Groups groups, const char *modality, const char *key)
{
    return json_required(json_required(groups.statistics, modality), key);
}

static bool has_rows(Json values)
{
    return json_object_is_type(json_item(values, 0).value, json_type_array);
}

static size_t group_width(Json group)
{
    static const char *const names[] = {"mean", "q01", "min"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Json values = json_field(group, names[i]);
        if (json_length(values) > 0)
            return json_length(has_rows(values) ? json_item(values, 0) : values);
    }

    json_refuse(group, SINEW_BAD_FILE, "a group of joints needs statistics");
    return 0;
}

/* Where a group lies in its modality's vector. For a key that is not there, it is an empty span at
 * the vector's end. */
static Span find_columns(Groups groups, const char *modality, const char *key)
{
    Json keys = group_keys(groups, modality);
    size_t first = 0;
    for (size_t i = 0; i < json_length(keys); i++) {
        const char *name = json_text(json_item(keys, i), "");
        size_t width = group_width(find_group(groups, modality, name));
        if (key && strcmp(name, key) == 0)
            return (Span){first, width};
        first += width;
    }
    return (Span){first, 0};
}

static Bounds allocate_bounds(const PolicySource *source, size_t size)
{
    Error *error = source->config.error;
    Bounds bounds = {.size = size};
    bounds.low = region_allocate(source->region, size, sizeof(float), error);
    bounds.high = region_allocate(source->region, size, sizeof(float), error);
    return bounds;
}

/* A statistic has one row, or one for each row of the chunk. */
static void read_statistic(Json group, const char *name, size_t row, size_t width, float *target)
{
    Json values = json_required(group, name);
    if (has_rows(values))
        values = json_item(values, json_length(values) > 1 ? row : 0);
    if (json_length(values) != width)
        error_set(group.error, SINEW_BAD_FILE,
                  "%s: the group %.100s has %zu values of %s for row %zu, but it is %zu wide",
                  group.file, group.key, json_length(values), name, row + 1, width);

    read_floats(values, width, target);
}

bool lists_group(Groups groups, const char *modality, const char *list, const char *key)
{
    Json keys = json_field(json_field(groups.modalities, modality), list);
    for (size_t i = 0; i < json_length(keys); i++)
        if (reads_as(json_item(keys, i), key))
            return true;
    return false;
}

bool is_standardised(Groups groups, const char *modality, const char *key)
{
    return groups.may_standardise && lists_group(groups, modality, "mean_std_embedding_keys", key);
}

typedef enum {
    BY_EXTREMES,
    BY_PERCENTILES,
    BY_DEVIATION
} Measure;

static Measure choose_measure(Groups groups, const char *modality, const char *key)
{
    if (is_standardised(groups, modality, key))
        return BY_DEVIATION;
    return groups.uses_percentiles ? BY_PERCENTILES : BY_EXTREMES;
}

/* From means and deviations. Upstream leaves a value that never varied as it is. */
static void turn_into_bounds(float *low, float *high, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float mean = high[i] != 0 ? low[i] : 0;
        float deviation = high[i] != 0 ? high[i] : 1;
        low[i] = mean - deviation;
        high[i] = mean + deviation;
    }
}

static void read_bounds(Json group, Measure measure, Span columns, size_t width, Bounds bounds)
{
    static const char *const names[][2] = {{"min", "max"}, {"q01", "q99"}, {"mean", "std"}};
    for (size_t row = 0; !failed(group.error) && row * width < bounds.size; row++) {
        size_t start = row * width + columns.first;
        read_statistic(group, names[measure][0], row, columns.count, bounds.low + start);
        read_statistic(group, names[measure][1], row, columns.count, bounds.high + start);
        if (measure == BY_DEVIATION)
            turn_into_bounds(bounds.low + start, bounds.high + start, columns.count);
    }
}

static size_t modality_width(Groups groups, const char *modality)
{
    size_t width = find_columns(groups, modality, NULL).first;
    if (width == 0)
        error_set(groups.modalities.error, SINEW_BAD_FILE, "%s: %.100s has no %s modality_keys",
                  groups.modalities.file, groups.modalities.key, modality);
    return width;
}

static Bounds read_modality(const PolicySource *source, Groups groups, const char *modality)
{
    Bounds bounds = allocate_bounds(source, modality_width(groups, modality));
    Json keys = group_keys(groups, modality);
    Span columns = {0};
    for (size_t i = 0; !failed(source->config.error) && i < json_length(keys); i++) {
        const char *key = json_text(json_item(keys, i), "");
        Json group = find_group(groups, modality, key);
        columns = (Span){columns.first + columns.count, group_width(group)};
        read_bounds(group, choose_measure(groups, modality, key), columns, bounds.size, bounds);
    }
    return bounds;
}

Bounds read_state_groups(const PolicySource *source, Groups groups)
{
    return read_modality(source, groups, "state");
}

Bounds read_group_range(const PolicySource *source, Groups groups, const char *modality)
{
    groups.may_standardise = false;
    for (int attempt = 0; attempt < 2; attempt++) {
        Error absence = {0};
        groups.statistics.error = groups.modalities.error = &absence;
        groups.uses_percentiles = attempt > 0;
        Bounds bounds = read_modality(source, groups, modality);
        if (!failed(&absence))
            return bounds;
    }
    return (Bounds){0};
}

static bool says(Json config, const char *field, const char *word)
{
    return strcasecmp(json_text(json_field(config, field), ""), word) == 0;
}

static RelativeGroup read_relative(Groups state, Json config, const char *key, Span columns)
{
    RelativeGroup group = {.columns = columns, .is_pose = !says(config, "type", "non_eef")};
    bool is_rot6d = says(config, "format", "xyz+rot6d") || says(config, "format", "xyz_rot6d");
    if (group.is_pose && (!says(config, "type", "eef") || !is_rot6d || columns.count != POSE_SIZE))
        json_refuse(config, SINEW_UNSUPPORTED,
                    "a relative group must be non_eef, or an eef of 9 values in xyz+rot6d");

    const char *state_key = json_text(json_field(config, "state_key"), "");
    state_key = state_key[0] ? state_key : key;
    Span reference = find_columns(state, "state", state_key);
    if (reference.count != columns.count)
        error_set(config.error, SINEW_BAD_FILE,
                  "%s: the %zu actions of %.100s are relative to the state's group %.100s, which "
                  "has %zu values",
                  config.file, columns.count, key, state_key, reference.count);
    group.state_column = reference.first;
    return group;
}

static size_t find_gripper(Groups groups)
{
    Span columns = find_columns(groups, "action", "gripper");
    if (columns.count != 1)
        error_set(groups.modalities.error, SINEW_BAD_FILE,
                  "%s: the libero transform needs an action group \"gripper\" of one value",
                  groups.modalities.file);
    return columns.first;
}

ActionDecoder read_action_groups(const PolicySource *source, ActionGroups groups)
{
    Groups actions = groups.actions;
    Error *error = source->config.error;
    Json keys = group_keys(actions, "action");
    Json configs = json_field(json_field(actions.modalities, "action"), "action_configs");

    ActionDecoder decoder = {.width = modality_width(actions, "action"), .clips = true};
    decoder.bounds = allocate_bounds(source, size_product(groups.rows, decoder.width));
    decoder.relative =
        region_allocate(source->region, json_length(keys), sizeof *decoder.relative, error);
    bool *flags = region_allocate(source->region, decoder.width, sizeof *flags, error);
    decoder.is_standardised = flags;

    Span columns = {0};
    for (size_t i = 0; !failed(error) && i < json_length(keys); i++) {
        const char *key = json_text(json_item(keys, i), "");
        Json config = json_item(configs, i);
        Json group = find_group(actions, "action", key);
        columns = (Span){columns.first + columns.count, group_width(group)};

        bool is_relative = groups.allows_relative && says(config, "rep", "relative");
        if (is_relative) {
            group = find_group(actions, "relative_action", key);
            decoder.relative[decoder.relative_count++] =
                read_relative(groups.state, config, key, columns);
        }

        actions.uses_percentiles = groups.actions.uses_percentiles && !is_relative;
        Measure measure = choose_measure(actions, "action", key);
        read_bounds(group, measure, columns, decoder.width, decoder.bounds);
        for (size_t column = 0; column < columns.count; column++)
            flags[columns.first + column] = measure == BY_DEVIATION;
    }

    decoder.converts_gripper = groups.converts_gripper;
    decoder.gripper = groups.converts_gripper ? find_gripper(actions) : 0;
    return decoder;
}

/* LeRobot runs without the state's groups, so a fault here only leaves them unnamed. */
static GroupList list_groups(const PolicySource *source, Groups groups, const char *modality)
{
    Error *error = source->config.error;
    Error fault = {0};
    groups.statistics.error = groups.modalities.error = &fault;
    Json keys = group_keys(groups, modality);
    size_t count = json_length(keys);
    sinew_group *items = region_allocate(source->region, count, sizeof *items, error);
    for (size_t i = 0; items && i < count; i++) {
        const char *key = json_text(json_item(keys, i), "");
        items[i] =
            (sinew_group){keep_text(source, key), group_width(find_group(groups, modality, key))};
    }
    return (GroupList){items, items && !failed(&fault) ? count : 0};
}

void name_groups(const PolicySource *source, ActionGroups groups, Features *features)
{
    features->state_groups = list_groups(source, groups.state, "state");
    features->action_groups = list_groups(source, groups.actions, "action");

    const char *key = json_text(json_item(group_keys(groups.actions, "language"), 0), NULL);
    if (key)
        features->task_key = keep_text(source, key);
}

size_t modality_horizon(Json modalities, const char *modality)
{
    return json_length(json_field(json_field(modalities, modality), "delta_indices"));
}
