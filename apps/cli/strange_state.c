#include "cli/strange_state.h"

#include <stdio.h>

#include "cli/joints.h"
#include "server/state_range.h"

#define FAR_MARGIN 0.25 /* of a range's width */

static bool is_far(const sinew_range *range, size_t index, float value)
{
    return has_spread(range, index) && is_beyond(range, index, value, FAR_MARGIN);
}

static void print_joint(const sinew_model_info *info, size_t index, float value)
{
    fprintf(stderr, "sinew: warning:   state[%zu]", index);
    if (info->state_group_count > 0)
        fprintf(stderr, " (%s)",
                name_joint("state", info->state_groups, info->state_group_count, index).text);
    fprintf(stderr, " is %.6g, and its range is %.4g to %.4g\n", (double)value,
            (double)info->state_range->low[index], (double)info->state_range->high[index]);
}

void warn_of_strange_state(const sinew_model_info *info, const float *state)
{
    const sinew_range *range = info->state_range;
    size_t size = info->state_size;
    if (!range || !state)
        return;

    size_t far = 0;
    for (size_t i = 0; i < size; i++)
        far += is_far(range, i, state[i]);

    if (far > 0)
        fprintf(stderr,
                "sinew: warning: the state is far outside the training range in %zu of its %zu "
                "values. %s\n",
                far, size, guess_units(range, state, size));
    else if (is_suspiciously_tiny(range, state, size))
        fprintf(stderr, "sinew: warning: the state is tiny beside the training range. Unless the "
                        "joints really are near 0, it is in radians, and the policy was trained "
                        "on degrees.\n");
    else
        return;

    for (size_t i = 0; i < size; i++)
        if (far > 0 ? is_far(range, i, state[i]) : has_spread(range, i))
            print_joint(info, i, state[i]);
}
