/* Flow policies that have no real-time chunking upstream get LeRobot's guidance. It is replayed
 * here from their velocities, and Evo-1, which has a recording, shows that the replay is right. */
#include <math.h>
#include <string.h>

#include "support/overlaps.h"

enum {
    STEPS = 5,
    DELAY = 1,
    HORIZON = 3,
    MAX_WEIGHT = 4
};

typedef struct {
    Chunk steps[STEPS];
    size_t count, width;
} Velocities;

static void keep_velocity(void *context, const sinew_tap *tap)
{
    Velocities *velocities = context;
    if (strcmp(tap->name, "velocity") != 0)
        return;

    size_t count = smaller(tap->rows * tap->width, CHUNK_CAPACITY);
    memcpy(velocities->steps[velocities->count++ % STEPS].values, tap->values,
           count * sizeof(float));
    velocities->width = tap->width;
}

/* The time of all these policies rises from noise at 0 to actions at 1. */
static double pull_at(size_t step, size_t row)
{
    double time = (double)step / STEPS;
    double rest = 1 - time;
    double gain = step == 0 ? MAX_WEIGHT : (time * time + rest * rest) / (time * rest);
    double fade = ((double)HORIZON - (double)row) / (HORIZON - DELAY + 1);
    return fmin(gain, MAX_WEIGHT) * (row < DELAY ? 1 : fmax(fade, 0));
}

static float replay(const Velocities *velocities, size_t row, size_t column, double x, double old)
{
    for (size_t step = 0; step < STEPS; step++) {
        double velocity = velocities->steps[step].values[row * velocities->width + column];
        double end = x + (1 - (double)step / STEPS) * velocity;
        x += (velocity + pull_at(step, row) * (old - end)) / STEPS;
    }
    return (float)x;
}

static void follows_the_closed_form(void **state)
{
    Fixture *fixture = *state;
    Velocities *seen = fixture_allocate(fixture, 1, sizeof *seen);
    sinew_model *model = load_model(
        fixture, (sinew_load_options){.precision = SINEW_PRECISION_F32, .solver_steps = STEPS});
    sinew_session *session = create_session(
        model,
        (sinew_session_options){.threads = 1, .on_tap = keep_velocity, .observer_context = seen});
    const sinew_model_info *info = sinew_model_describe(model);
    Chunk unguided = predict_after(fixture, session, NULL);
    Chunk second_velocity = seen->steps[1];

    Chunk old = {0};
    for (size_t i = 0; i < HORIZON * info->action_size; i++)
        old.values[i] = (float)sin((double)i);
    sinew_overlap overlap = {sizeof overlap, old.values, HORIZON, DELAY,
                             .guidance = {HORIZON, SINEW_SCHEDULE_LINEAR, MAX_WEIGHT}};
    Chunk guided = predict_after(fixture, session, &overlap);
    assert_int_equal(seen->count, 2 * STEPS);
    assert_false(same_bytes(seen->steps[1], second_velocity));

    Rows expected = {(float[CHUNK_CAPACITY]){0}, info->chunk_size, info->action_size};
    for (size_t i = 0; i < expected.rows * expected.width; i++) {
        size_t row = i / expected.width;
        size_t column = i % expected.width;
        float noise = fixture->observation.noise[row * info->noise_width + column];
        expected.values[i] = replay(seen, row, column, noise, old.values[i]);
    }

    double difference = largest_difference(guided.values, expected);
    require(difference <= F32_TOLERANCE, "the actions are off by %.2e", difference);
    assert_true(largest_difference(unguided.values, expected) > 1000 * F32_TOLERANCE);
    runner_close((Runner){model, session});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(follows_the_closed_form, "evo1_basic"),
        FIXTURE_TEST(follows_the_closed_form, "evo1_original"),
        FIXTURE_TEST(follows_the_closed_form, "evo1_original_plain"),
        FIXTURE_TEST(follows_the_closed_form, "groot_n15_basic"),
        FIXTURE_TEST(follows_the_closed_form, "groot_n15_nvidia"),
        FIXTURE_TEST(follows_the_closed_form, "groot_n16_torchvision"),
        FIXTURE_TEST(follows_the_closed_form, "vla_jepa_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
