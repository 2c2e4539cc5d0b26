#include "models/policies/smolvla/aloha.h"

#include <math.h>

#include "base/elementary.h"
#include "base/sizes.h"

static const size_t MIRRORED_JOINTS[] = {1, 2, 8, 9};
static const size_t GRIPPERS[] = {6, 13};

typedef struct {
    double least, most;
} Range;

static const Range FINGER_METRES = {0.01844, 0.058};
static const Range PI_RADIANS = {0.4, 1.5};
static const Range ALOHA_RADIANS = {-0.6213, 1.491};

static double from_unit(double unit, Range range)
{
    return unit * (range.most - range.least) + range.least;
}

static double to_unit(double value, Range range)
{
    return (value - range.least) / (range.most - range.least);
}

static void mirror(float *joints)
{
    for (size_t i = 0; i < COUNT_OF(MIRRORED_JOINTS); i++)
        joints[MIRRORED_JOINTS[i]] *= -1;
}

/* The servo horn's angle for a finger position, from the triangle that its link closes. */
static double horn_angle(double finger)
{
    const double horn = 0.022;
    const double link = 0.036;
    double sine = (horn * horn + finger * finger - link * link) / (2 * horn * finger);
    return arcsine(fmin(fmax(sine, -1), 1));
}

void aloha_adapt_state(float *state)
{
    mirror(state);
    for (size_t i = 0; i < COUNT_OF(GRIPPERS); i++) {
        float *gripper = &state[GRIPPERS[i]];
        *gripper = (float)to_unit(horn_angle(from_unit(*gripper, FINGER_METRES)), PI_RADIANS);
    }
}

void aloha_adapt_action(float *action)
{
    mirror(action);
    for (size_t i = 0; i < COUNT_OF(GRIPPERS); i++) {
        float *gripper = &action[GRIPPERS[i]];
        *gripper = (float)to_unit(from_unit(*gripper, PI_RADIANS), ALOHA_RADIANS);
    }
}
