/* The pool, the elementary functions, and stored numbers. */
#include "support/fixture_test.h"

#include <math.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/elementary.h"
#include "base/pool.h"
#include "base/sizes.h"
#include "base/tensor.h"
#include "base/thread.h"

enum {
    TASKS = 100,
    MOST_THREADS = 7
};

typedef struct {
    unsigned *runs;
    atomic_int *busy;
    atomic_bool *clashed;
} Tally;

static void count_task(const void *context, size_t task, size_t worker)
{
    const Tally *tally = context;
    if (atomic_fetch_add(&tally->busy[worker], 1) != 0)
        atomic_store(tally->clashed, true);
    tally->runs[task]++;
    atomic_fetch_sub(&tally->busy[worker], 1);
}

static void every_task_runs_once(void **state)
{
    (void)state;
    for (size_t threads = 1; threads <= MOST_THREADS; threads += 3) {
        unsigned runs[TASKS] = {0};
        atomic_int busy[MOST_THREADS] = {0};
        atomic_bool clashed = false;
        Pool *pool = pool_create(threads, &(Error){0});
        assert_int_equal(pool_threads(pool), threads);

        for (size_t count = 0; count <= TASKS; count++) {
            if (count % 40 == 0)
                usleep(30 * 1000); /* long enough for the workers to fall asleep */
            pool_run(pool, count, count_task, &(Tally){runs, busy, &clashed});
        }
        pool_free(pool);

        assert_false(clashed);
        for (size_t task = 0; task < TASKS; task++)
            assert_int_equal(runs[task], TASKS - task);
    }
}

static void expect_near(double value, double expected)
{
    require(fabs(value - expected) <= 1e-13 * fmax(1, fabs(expected)), "%.17g is not %.17g", value,
            expected);
}

static void elementary_functions_match_the_c_library(void **state)
{
    (void)state;
    for (int step = -1000; step <= 1000; step++) {
        double unit = step / 1000.0;
        expect_near(sine_cosine(unit * 7919).sine, sin(unit * 7919));
        expect_near(sine_cosine(unit * 7919).cosine, cos(unit * 7919));
        expect_near(arcsine(unit), asin(unit));
        expect_near(exponential(unit * 40), exp(unit * 40));
        expect_near(logarithm(exp(unit * 40)), unit * 40);
        expect_near(power(10000, unit), pow(10000, unit));
    }
}

static void noise_is_standard_normal(void **state)
{
    (void)state;
    static float noise[100000];
    normal_noise(3, noise, COUNT_OF(noise));

    double moments[5] = {0};
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        for (int order = 1; order < 5; order++)
            moments[order] += pow(noise[i], order) / 1e5;
    assert_true(fabs(moments[1]) < 0.01 && fabs(moments[2] - 1) < 0.02);
    assert_true(fabs(moments[3]) < 0.05 && fabs(moments[4] - 3) < 0.1);
}

/* Users keep seeds. These are SplitMix64 and Box-Muller for seed 0, worked out in Python. */
static void a_seed_keeps_its_meaning(void **state)
{
    (void)state;
    const float expected[] = {-0.452757746f, 2.65060592f, -0.988604128f, 0.252462715f};
    float noise[COUNT_OF(expected)];
    normal_noise(0, noise, COUNT_OF(noise));
    assert_memory_equal(noise, expected, sizeof noise);
}

static void every_half_is_read_exactly(void **state)
{
    (void)state;
    for (uint32_t bits = 0; bits <= UINT16_MAX; bits++) {
        uint16_t half = (uint16_t)bits;
        float value;
        tensor_read(&(Tensor){.type = ELEMENT_F16, .data = &half}, &value);

        int exponent = half >> 10 & 31;
        int fraction = half & 1023;
        double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
        assert_int_equal(signbit(value) != 0, half >> 15);
        if (exponent == 31)
            assert_true(fraction ? isnan(value) : isinf(value));
        else
            assert_true(fabsf(value) == size);
    }
}

static void *read_mask(void *mask)
{
    pthread_sigmask(SIG_SETMASK, NULL, mask);
    return NULL;
}

static void a_thread_takes_no_signal_but_its_own_faults(void **state)
{
    (void)state;
    pthread_t thread;
    sigset_t blocked;
    assert_int_equal(start_thread(&thread, read_mask, &blocked), 0);
    pthread_join(thread, NULL);
    assert_true(sigismember(&blocked, SIGINT));
    assert_false(sigismember(&blocked, SIGBUS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_thread_takes_no_signal_but_its_own_faults),
        cmocka_unit_test(every_task_runs_once),
        cmocka_unit_test(elementary_functions_match_the_c_library),
        cmocka_unit_test(noise_is_standard_normal),
        cmocka_unit_test(a_seed_keeps_its_meaning),
        cmocka_unit_test(every_half_is_read_exactly),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
