#include "models/policies/groot_n16/state.h"

#include <math.h>
#include <string.h>

/* NumPy's isclose(), by which upstream finds the values that never varied. */
static bool is_close(float high, float low)
{
    return fabs((double)high - low) <= 1e-8 + 1e-5 * fabsf(low);
}

StateEncoder read_state_encoder(const PolicySource *source, Groups groups, Json settings,
                                GroupList names)
{
    bool has_angles = json_flag(json_field(settings, "apply_sincos_state_encoding"), false);
    bool clips = json_flag(json_field(settings, "clip_outliers"), true);
    StateEncoder e = {.bounds = read_state_groups(source, groups)};
    e.groups = region_allocate(source->region, names.count, sizeof *e.groups, settings.error);

    for (size_t first = 0; !failed(settings.error) && e.group_count < names.count;) {
        sinew_group named = names.items[e.group_count];
        bool is_ranged = !is_standardised(groups, "state", named.name);
        bool is_angles =
            has_angles && lists_group(groups, "state", "sin_cos_embedding_keys", named.name);
        e.groups[e.group_count++] = (StateGroup){named.size, is_angles, clips && is_ranged};
        e.encoded_size += named.size * (is_angles ? 2 : 1);

        for (size_t end = first + named.size; first < end; first++)
            if (is_ranged && is_close(e.bounds.high[first], e.bounds.low[first]))
                e.bounds.high[first] = e.bounds.low[first];
    }
    return e;
}

void scale_state(const StateEncoder *encoder, float *state)
{
    Bounds bounds = encoder->bounds;
    size_t first = 0;
    for (size_t index = 0; index < encoder->group_count; index++) {
        StateGroup group = encoder->groups[index];
        for (size_t i = first; !group.is_angles && i < first + group.size; i++) {
            float value = to_unit_range(state[i], bounds.low[i], bounds.high[i]);
            state[i] = group.clips ? fminf(fmaxf(value, -1), 1) : value;
        }
        first += group.size;
    }
}

void encode_state(const StateEncoder *encoder, const float *state, float *row)
{
    for (size_t index = 0; index < encoder->group_count; index++) {
        StateGroup group = encoder->groups[index];
        if (group.is_angles)
            encode_angles(state, group.size, row);
        else
            memcpy(row, state, group.size * sizeof *row);
        state += group.size;
        row += group.size * (group.is_angles ? 2 : 1);
    }
}
