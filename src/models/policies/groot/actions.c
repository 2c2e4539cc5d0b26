#include "models/policies/groot/actions.h"

#include <math.h>
#include <string.h>

enum {
    AXES = 3
};

typedef struct {
    double rows[AXES][AXES];
} Attitude;

static double dot(const double *a, const double *b)
{
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

static void make_unit(double *vector)
{
    double length = sqrt(dot(vector, vector));
    for (size_t i = 0; i < AXES; i++)
        vector[i] /= length;
}

/* A pose's two rows are only roughly orthonormal. The first keeps its direction. */
static Attitude attitude_of(const float *pose)
{
    const float *given = pose + POSITION_SIZE;
    Attitude rotation = {{{given[0], given[1], given[2]}, {given[3], given[4], given[5]}}};
    double *x = rotation.rows[0];
    double *y = rotation.rows[1];
    make_unit(x);

    double along = dot(x, y);
    for (size_t i = 0; i < AXES; i++)
        y[i] -= along * x[i];
    make_unit(y);

    for (size_t i = 0; i < AXES; i++) {
        size_t next = (i + 1) % AXES;
        size_t last = (i + 2) % AXES;
        rotation.rows[2][i] = x[next] * y[last] - x[last] * y[next];
    }
    return rotation;
}

static void compose_poses(const float *reference, float *pose)
{
    Attitude outer = attitude_of(reference);
    Attitude inner = attitude_of(pose);
    double offset[AXES] = {pose[0], pose[1], pose[2]};

    for (size_t i = 0; i < AXES; i++) {
        double column[AXES] = {inner.rows[0][i], inner.rows[1][i], inner.rows[2][i]};
        pose[i] = (float)(dot(outer.rows[i], offset) + reference[i]);
        pose[POSITION_SIZE + i] = (float)dot(outer.rows[0], column);
        pose[POSITION_SIZE + AXES + i] = (float)dot(outer.rows[1], column);
    }
}

static void make_absolute(const RelativeGroup *group, const float *state, float *action)
{
    const float *reference = state + group->state_column;
    float *values = action + group->columns.first;
    if (group->is_pose)
        compose_poses(reference, values);
    else
        for (size_t i = 0; i < group->columns.count; i++)
            values[i] += reference[i];
}

void decode_actions(const ActionDecoder *decoder, const float *state, size_t rows, float *actions)
{
    Bounds bounds = decoder->bounds;
    for (size_t row = 0; row < rows; row++, actions += decoder->width) {
        for (size_t i = 0; bounds.size > 0 && i < decoder->width; i++) {
            size_t bound = (row * decoder->width + i) % bounds.size;
            bool clips =
                decoder->clips && !(decoder->is_standardised && decoder->is_standardised[i]);
            float value = clips ? fminf(fmaxf(actions[i], -1), 1) : actions[i];
            actions[i] = from_unit_range(value, bounds.low[bound], bounds.high[bound]);
        }

        for (size_t group = 0; group < decoder->relative_count; group++)
            make_absolute(&decoder->relative[group], state, actions);
    }
}

void convert_gripper(const ActionDecoder *decoder, size_t rows, float *actions)
{
    for (size_t row = 0; decoder->converts_gripper && row < rows; row++) {
        float *gripper = &actions[row * decoder->width + decoder->gripper];
        float opening = 2 * *gripper - 1;
        *gripper = (float)((opening < 0) - (opening > 0));
    }
}

/* The middle of a rotation's ranges is often zeros, which are no rotation. */
float *typical_pose(const PolicySource *source, Bounds state, const ActionDecoder *decoder)
{
    static const float upright[POSE_SIZE - POSITION_SIZE] = {1, 0, 0, 0, 1, 0};
    float *values = typical_values(source, state);
    for (size_t i = 0; values && i < decoder->relative_count; i++)
        if (decoder->relative[i].is_pose)
            memcpy(values + decoder->relative[i].state_column + POSITION_SIZE, upright,
                   sizeof upright);
    return values;
}
