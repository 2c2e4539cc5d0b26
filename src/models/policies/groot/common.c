#include "models/policies/groot/common.h"

#include <math.h>
#include <string.h>

#include "base/elementary.h"
#include "format/hub.h"
#include "format/peft.h"
#include "format/published.h"

/* ---- Versions ---- */

static bool is_named(Json config, const char *key, const char *name)
{
    return strcmp(json_text(json_field(config, key), ""), name) == 0;
}

/* A damaged file is reported later, when its steps are read. */
static bool packs_as_n15(const char *folder)
{
    Error ignored = {0};
    Path path = path_format("%s/policy_preprocessor.json", folder);
    Json root = json_open(path.text, &ignored);
    Json steps = json_field(root, "steps");

    bool is_found = false;
    for (size_t i = 0; i < json_length(steps); i++)
        is_found |= is_named(json_item(steps, i), "registry_name", GROOT_N15_PACK_STEP);
    json_close(root);
    return is_found;
}

bool is_groot_n15(const char *folder, Json config)
{
    if (!json_field(config, "type").value)
        return is_named(config, "model_type", GROOT_N15_TYPE);
    return is_named(config, "type", "groot") &&
           (json_field(config, "tokenizer_assets_repo").value || packs_as_n15(folder));
}

bool is_groot_n16(const char *folder, Json config)
{
    (void)folder;
    return !json_field(config, "type").value && is_named(config, "model_type", GROOT_N16_TYPE);
}

bool is_groot_n17(const char *folder, Json config)
{
    if (!json_field(config, "type").value)
        return is_named(config, "model_type", GROOT_N17_TYPE);
    return is_named(config, "type", "groot") && !is_groot_n15(folder, config);
}

bool find_groot_base(const PolicySource *source, const char *published, Path *path)
{
    /* Beside an adapter, the user's base is the policy that was adapted. */
    bool is_adapter = is_adapter_folder(source->folder, source->config);
    bool is_chosen = source->base && !is_adapter;
    Path usual = path_format("nvidia/%s", published);
    Json recorded = json_field(source->config, "base_model_path");
    const char *name = is_chosen ? source->base : json_text(recorded, usual.text);
    if (find_model_file(is_chosen ? "." : source->folder, name, "config.json", path))
        return true;

    if (!names_model(name, published))
        error_set(source->config.error, SINEW_BAD_FILE,
                  "cannot find config.json of the base \"%.300s\", as a path or in the Hugging "
                  "Face cache; give its folder %s, or else %s if it has those sizes",
                  name, is_adapter ? "as base_model_path in config.json" : "with --base",
                  usual.text);
    return false;
}

/* ---- Embodiments ---- */

static Listing list_keys(Json object)
{
    Listing keys = {0};
    for (JsonCursor c = json_fields(object); json_next(&c);)
        listing_add(&keys, "%s", c.field.key);
    if (!keys.text[0])
        listing_add(&keys, "none");
    return keys;
}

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

/* ---- Statistics ---- */

static float *read_statistic(const PolicySource *source, const TensorSet *state,
                             const Tensor *tensor)
{
    Error *error = source->config.error;
    size_t count = shape_elements(tensor->shape);
    if (!element_is_real(tensor->type))
        error_set(error, SINEW_BAD_FILE, "%s: the statistic %s is %s, but must hold floats",
                  state->source, tensor->name, tensor->type_name);

    float *values = region_allocate(source->region, count, sizeof(float), error);
    if (failed(error))
        return NULL;

    tensor_read(tensor, values);
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            error_set(error, SINEW_BAD_FILE, "%s: the statistic %s is not finite", state->source,
                      tensor->name);
    return values;
}

Bounds read_step_bounds(const PolicySource *source, const ProcessorStep *step, const char *key,
                        const char *low, const char *high)
{
    const TensorSet *state = step->state;
    const Tensor *lows = tensor_set_find(state, path_format("%s.%s", key, low).text);
    const Tensor *highs = tensor_set_find(state, path_format("%s.%s", key, high).text);
    if (!lows && !highs)
        return (Bounds){0};

    if (!lows || !highs || !shapes_equal(lows->shape, highs->shape)) {
        error_set(source->config.error, SINEW_BAD_FILE,
                  "%s: missing statistics: %s needs a %s and a %s of one shape", state->source, key,
                  low, high);
        return (Bounds){0};
    }

    Bounds bounds = {read_statistic(source, state, lows), read_statistic(source, state, highs),
                     shape_elements(lows->shape)};
    return failed(source->config.error) ? (Bounds){0} : bounds;
}

float to_unit_range(float value, float low, float high)
{
    return high != low ? 2 * (value - low) / (high - low) - 1 : 0;
}

float from_unit_range(float value, float low, float high)
{
    return (value + 1) * 0.5f * (high - low) + low;
}

void encode_angles(const float *angles, size_t count, float *encoded)
{
    for (size_t i = 0; i < count; i++) {
        SineCosine turn = sine_cosine(angles[i]);
        encoded[i] = (float)turn.sine;
        encoded[count + i] = (float)turn.cosine;
    }
}

float *typical_values(const PolicySource *source, Bounds bounds)
{
    if (bounds.size == 0)
        return NULL;

    Error *error = source->config.error;
    float *values = region_allocate(source->region, bounds.size, sizeof(float), error);
    for (size_t i = 0; values && i < bounds.size; i++)
        values[i] = from_unit_range(0, bounds.low[i], bounds.high[i]);
    return values;
}
