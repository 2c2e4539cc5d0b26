#include "models/policies/groot/scaling.h"

#include <math.h>

#include "base/elementary.h"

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
    if (!isfinite(largest_magnitude(values, count)))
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
