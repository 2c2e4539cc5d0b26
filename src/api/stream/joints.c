#include "api/stream/joints.h"

#include <math.h>

#include "base/vector_check.h"

static bool check_joint(const Joint *joint, size_t index, Error *error)
{
    if (!(joint->low <= joint->high) || joint->low == INFINITY || joint->high == -INFINITY)
        return fail(error, SINEW_BAD_INPUT, "joint %zu has a range from %g to %g, which is empty",
                    index + 1, (double)joint->low, (double)joint->high);
    if (joint->is_motion && (joint->low > 0 || joint->high < 0))
        return fail(error, SINEW_BAD_INPUT,
                    "joint %zu is a motion, but its range from %g to %g leaves it no way to stop",
                    index + 1, (double)joint->low, (double)joint->high);
    return joint->max_step > 0 ||
           fail(error, SINEW_BAD_INPUT, "joint %zu has a max_step of %g, but it must be above 0",
                index + 1, (double)joint->max_step);
}

static bool check_lists(size_t count, const sinew_stream_options *o, Error *error)
{
    bool has_lists = o->low || o->high || o->max_step || o->start_position || o->is_motion;
    if (has_lists && o->joint_count != count)
        return fail(error, SINEW_BAD_INPUT,
                    "the limits are for %zu joints (joint_count), but an action has %zu values",
                    o->joint_count, count);
    if (o->max_step && !o->start_position)
        return fail(error, SINEW_BAD_INPUT,
                    "max_step needs a start_position, or nothing would limit the first action");
    return !o->start_position ||
           check_vector("start_position", o->start_position, count, count, error);
}

bool joints_create(Joints *joints, size_t count, const sinew_stream_options *options,
                   Region *region, Error *error)
{
    const sinew_stream_options *o = options;
    if (!check_lists(count, o, error))
        return false;

    Joint *items = region_allocate(region, count, sizeof *items, error);
    for (size_t i = 0; items && i < count; i++) {
        items[i] = (Joint){.low = o->low ? o->low[i] : -INFINITY,
                           .high = o->high ? o->high[i] : INFINITY,
                           .max_step = o->max_step ? o->max_step[i] : INFINITY,
                           .is_motion = o->is_motion && o->is_motion[i]};
        check_joint(&items[i], i, error);
    }
    if (!items || failed(error))
        return false;

    *joints = (Joints){.items = items, .count = count, .limits_steps = o->max_step != NULL};
    joints_reset(joints, o->start_position);
    return true;
}

void joints_reset(Joints *joints, const float *position)
{
    for (size_t i = 0; i < joints->count; i++)
        joints->items[i].last = position ? position[i] : 0;
    joints->has_last = position != NULL;
}

static float step_towards(Joint *joint, float goal)
{
    double last = joint->last;
    double most = joint->max_step;
    float next = (float)fmin(fmax(goal, last - most), last + most);

    /* Rounding may not carry it past the limit. */
    joint->last = fabs(next - last) > most ? nextafterf(next, joint->last) : next;
    return joint->last;
}

bool joints_move(Joints *joints, float *action)
{
    bool is_limited = false;
    for (size_t i = 0; i < joints->count; i++) {
        Joint *joint = &joints->items[i];
        float allowed = step_towards(joint, fminf(fmaxf(action[i], joint->low), joint->high));
        is_limited |= allowed != action[i];
        action[i] = allowed;
    }
    joints->has_last = true;
    return is_limited;
}

void joints_hold(Joints *joints, float *action)
{
    for (size_t i = 0; joints->has_last && i < joints->count; i++) {
        Joint *joint = &joints->items[i];
        action[i] = joint->is_motion ? step_towards(joint, 0) : joint->last;
    }
}
