/* The whole shape of each distribution, and no tie between neighbouring values or seeds. */
#include "support/fixture_test.h"

#include <math.h>

#include "base/elementary.h"
#include "base/sizes.h"

enum {
    DRAWS = 100000
};

typedef struct {
    void (*draw)(uint64_t seed, float *values, size_t count);
    double (*share_below)(double value);
} Distribution;

static double normal_share(double value)
{
    return erfc(-value / sqrt(2)) / 2;
}

static double uniform_share(double value)
{
    return (value + 1) / 2;
}

static const Distribution DISTRIBUTIONS[] = {{normal_noise, normal_share},
                                             {uniform_noise, uniform_share}};

static int compare_floats(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* Kolmogorov and Smirnov's test. A true sample fails this bound once in a thousand times. */
static void expect_distribution(Distribution distribution, float *values)
{
    qsort(values, DRAWS, sizeof *values, compare_floats);
    for (size_t i = 0; i < DRAWS; i++) {
        double share = distribution.share_below(values[i]);
        require(share >= 0 && share < 1 && fabs(share - (double)i / DRAWS) < 1.95 / sqrt(DRAWS),
                "%zu values are below %g", i, values[i]);
    }
}

static void expect_independent_neighbours(const float *values)
{
    double products = 0;
    double squares = 0;
    for (size_t i = 1; i < DRAWS; i++) {
        products += values[i] * values[i - 1];
        squares += values[i] * values[i];
    }
    require(fabs(products / squares) < 4 / sqrt(DRAWS), "neighbours correlate by %g",
            products / squares);
}

static void each_noise_has_its_distribution(void **state)
{
    static float values[DRAWS];
    (void)state;
    for (size_t i = 0; i < COUNT_OF(DISTRIBUTIONS); i++) {
        DISTRIBUTIONS[i].draw(0, values, DRAWS);
        expect_independent_neighbours(values);
        expect_distribution(DISTRIBUTIONS[i], values);

        /* The stream and the server count their seeds up from chunk to chunk. */
        for (size_t seed = 0; seed < DRAWS; seed++)
            DISTRIBUTIONS[i].draw(seed, &values[seed], 1);
        expect_independent_neighbours(values);
        expect_distribution(DISTRIBUTIONS[i], values);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_noise_has_its_distribution)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
