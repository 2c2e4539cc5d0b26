/* Holds a robot's state against the range that the policy was trained on. It is all inline, as the
 * program uses it even where it is built without the server. */
#ifndef SINEW_SERVER_STATE_RANGE_H
#define SINEW_SERVER_STATE_RANGE_H

#include <math.h>

#include "sinew.h"

#define ORDINARY_MARGIN 0.1 /* of a range's width */
#define LEAST_WIDTH 1e-2    /* stands for that of a value which never varied */
#define RADIANS_IN_A_TURN (2 * M_PI)
#define RADIANS_IN_A_DEGREE (M_PI / 180)

static inline double width_of(const sinew_range *range, size_t index)
{
    return fmax((double)range->high[index] - range->low[index], LEAST_WIDTH);
}

/* By more than this share of the range's width. Nothing is beyond a range that is not known. */
static inline bool is_beyond(const sinew_range *range, size_t index, double value, double share)
{
    double margin = share * width_of(range, index);
    return value < range->low[index] - margin || value > range->high[index] + margin;
}

/* By more than a robot strays in ordinary use. */
static inline bool is_outside(const sinew_range *range, size_t index, double value)
{
    return is_beyond(range, index, value, ORDINARY_MARGIN);
}

/* Whether the range is known, and more than a single point. */
static inline bool has_spread(const sinew_range *range, size_t index)
{
    return isfinite(width_of(range, index)) && range->low[index] < range->high[index];
}

static inline double farthest_end(const sinew_range *range, size_t index)
{
    return fmaxf(fabsf(range->low[index]), fabsf(range->high[index]));
}

/* Whether the factor brings nearly all the values that are outside back in, and puts no more than
 * so many out. It need not suit them all, as a gripper often has a unit of its own. But one wild
 * joint among many sound ones is no matter of units. */
static inline bool is_mended_by(const sinew_range *range, const float *state, size_t size,
                                double factor)
{
    size_t mended = 0;
    size_t left = 0;
    size_t broken = 0;
    size_t known = 0;
    bool is_telling = false;
    for (size_t i = 0; i < size; i++) {
        if (!has_spread(range, i))
            continue;
        bool was_outside = is_outside(range, i, state[i]);
        bool fits = !is_outside(range, i, state[i] * factor);
        known++;
        mended += was_outside && fits;
        left += was_outside && !fits;
        broken += !was_outside && !fits;

        /* Angles in radians stay within a turn, and some of those in degrees go far beyond. */
        double radians = factor < 1 ? farthest_end(range, i) : fabsf(state[i]);
        double degrees = factor < 1 ? fabsf(state[i]) : farthest_end(range, i);
        is_telling |=
            was_outside && fits && radians <= RADIANS_IN_A_TURN && degrees > RADIANS_IN_A_TURN;
    }
    return is_telling && mended > 2 * left && mended >= broken &&
           (factor > 1 || 3 * mended >= known);
}

/* Radians fit inside most ranges in degrees, and show only in that joint after joint is near 0.
 * One in five may be a gripper, and an exact 0 is the same in both units. */
static inline bool is_suspiciously_tiny(const sinew_range *range, const float *state, size_t size)
{
    size_t tiny = 0;
    size_t others = 0;
    for (size_t i = 0; i < size; i++) {
        bool may_be_degrees =
            has_spread(range, i) && width_of(range, i) > 2 * RADIANS_IN_A_TURN &&
            farthest_end(range, i) * RADIANS_IN_A_DEGREE < 1.5 * RADIANS_IN_A_TURN;
        if (!may_be_degrees || state[i] == 0)
            continue;
        if (fabsf(state[i]) <= RADIANS_IN_A_TURN &&
            !is_outside(range, i, state[i] / RADIANS_IN_A_DEGREE))
            tiny++;
        else
            others++;
    }
    return tiny >= 2 && tiny >= 4 * others;
}

/* A sentence about a state that is outside its range. */
static inline const char *guess_units(const sinew_range *range, const float *state, size_t size)
{
    if (is_mended_by(range, state, size, RADIANS_IN_A_DEGREE))
        return "It looks like degrees, and the policy was trained on radians.";
    if (is_mended_by(range, state, size, 1 / RADIANS_IN_A_DEGREE) ||
        is_suspiciously_tiny(range, state, size))
        return "It looks like radians, and the policy was trained on degrees.";
    return "Check the units, the order of the joints and the robot's calibration.";
}

#endif
