#include "models/policies/octo/statistics.h"

#include <math.h>
#include <string.h>

#include "models/shared/dataset_statistics.h"
#include "models/shared/settings.h"

#define DIVISOR_EPSILON 1e-8

/* A fine-tune's config.json still describes the data of pretraining. */
static bool is_bounded(Json config, const char *dataset)
{
    Json finetune = json_field(json_field(config, "export"), "finetune");
    Json data = json_field(finetune.value ? finetune : config, "dataset_kwargs");
    if (json_field(data, "oxe_kwargs").value)
        data = json_field(data, "oxe_kwargs");

    Json mixture = json_field(data, "dataset_kwargs_list");
    for (size_t i = 0; i < json_length(mixture); i++) {
        Json item = json_item(mixture, i);
        if (i == 0 || reads_as(json_field(item, "name"), dataset))
            data = item;
    }
    require_flag(json_field(data, "skip_norm"), false, "sinew always scales by the statistics");
    Json type = json_field(data, "action_proprio_normalization_type");

    bool has_bounds = reads_as(type, "bounds");
    if (!has_bounds && strcmp(json_text(type, "normal"), "normal") != 0)
        json_refuse(type, SINEW_UNSUPPORTED, "it must be normal or bounds");
    return has_bounds;
}

static OctoScaling read_scaling(const PolicySource *source, Json vector, bool has_bounds)
{
    /* The first release saved no percentiles, and its bounds were the extremes. */
    bool has_percentiles = json_field(vector, "p01").value || json_field(vector, "p99").value;
    Bounds pair = !has_bounds       ? read_statistic_pair(source, vector, "mean", "std")
                  : has_percentiles ? read_statistic_pair(source, vector, "p01", "p99")
                                    : read_statistic_pair(source, vector, "min", "max");
    OctoScaling scaling = {pair.size, pair.low, pair.high,
                           .is_scaled = read_statistic_mask(source, vector, pair.size)};
    for (size_t i = 0; has_bounds && i < pair.size; i++) {
        scaling.spreads[i] = (pair.high[i] - pair.low[i]) / 2;
        scaling.centres[i] += scaling.spreads[i];
    }

    if (json_field(vector, "min").value)
        scaling.seen = read_statistic_pair(source, vector, "min", "max");
    return scaling;
}

OctoStatistics read_octo_statistics(const PolicySource *source)
{
    Json file = open_document(source, DATASET_STATISTICS, true);
    bool is_bare = json_has(file, "action");
    if (is_bare && source->statistics)
        error_set(file.error, SINEW_BAD_INPUT,
                  "--statistics is \"%.100s\", but %s has one dataset, with no name",
                  source->statistics, file.file);
    Json dataset = is_bare ? file : choose_dataset(source, file);

    OctoStatistics s = {.is_bounded = is_bounded(source->config, dataset.key)};
    s.action = read_scaling(source, json_required(dataset, "action"), s.is_bounded);
    size_t state_size = source->features->state_size;
    if (state_size > 0)
        s.state = read_scaling(source, json_required(dataset, "proprio"), s.is_bounded);
    if (s.state.size != state_size)
        error_set(file.error, SINEW_BAD_FILE,
                  "%s: proprio has %zu values, but the policy takes %zu", file.file, s.state.size,
                  state_size);
    json_close(file);
    return s;
}

void normalise_octo_state(const OctoStatistics *statistics, float *state)
{
    const OctoScaling *s = &statistics->state;
    for (size_t i = 0; i < s->size; i++) {
        double value = ((double)state[i] - s->centres[i]) / (s->spreads[i] + DIVISOR_EPSILON);
        if (s->is_scaled[i])
            state[i] = (float)(statistics->is_bounded ? fmin(fmax(value, -1), 1) : value);
    }
}

void unnormalise_octo_action(const OctoStatistics *statistics, float *action)
{
    const OctoScaling *s = &statistics->action;
    for (size_t i = 0; i < s->size; i++)
        if (s->is_scaled[i])
            action[i] = action[i] * s->spreads[i] + s->centres[i];
}
