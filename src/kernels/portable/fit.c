/* Rounds weights to Q8_0, each group at whichever of a few scales loses least. */
#include "kernels/portable/portable.h"
#include "kernels/records.h"

static float inverse_of(uint16_t scale)
{
    return 1 / maximum(LEAST_SCALE, float_from_half(scale));
}

static float squared_error(const float *values, uint16_t scale)
{
    float inverse = inverse_of(scale);
    float total = 0;
    for (size_t i = 0; i < GROUP; i++) {
        float steps = values[i] * inverse;
        float lost = steps - (steps + FIT_ROUNDER - FIT_ROUNDER);
        total += lost * lost;
    }
    return total * (float_from_half(scale) * float_from_half(scale));
}

static CodedGroup fit_group(const float *values)
{
    uint16_t scale = half_at_least(largest_magnitude(values, GROUP) * (1 / FIT_PEAK));
    CodedGroup group = {.scale = scale};
    float least = INFINITY;
    for (size_t tried = 0; tried < FIT_SCALES; tried++, scale += FIT_SPACING) {
        float error = squared_error(values, scale);
        if (error < least) {
            least = error;
            group.scale = scale;
        }
    }

    float inverse = inverse_of(group.scale);
    for (size_t i = 0; i < GROUP; i++)
        group.codes[i] = (uint8_t)bits_from_float(values[i] * inverse + FIT_ROUNDER);
    return group;
}

void portable_fit_lines(const float *lines, size_t groups, uint8_t *record)
{
    for (size_t index = 0; index < groups * PANEL; index++) {
        RecordPlace place = {groups, index / PANEL, index % PANEL};
        float values[GROUP];
        for (size_t i = 0; i < GROUP; i++)
            values[i] = lines[(place.group * GROUP + i) * PANEL + place.column];

        CodedGroup group = fit_group(values);
        record_write(coding_of(ELEMENT_Q8_0), record, place, &group);
    }
}
