/* What the kernels compute, against the C library's doubles and the promises of i16. */
#include "support/trial.h"

#include <math.h>

#include "base/float_mode.h"
#include "base/sizes.h"

static Kernels kernels;

static float mapped(MapOp op, float x)
{
    float y;
    kernels.map(&(Map){op, 1, 1, {&x, 0}, {&x, 0}, {&y, 0}});
    return y;
}

static void expect_close(MapOp op, float x, double expected)
{
    double error = fabs(mapped(op, x) - expected);
    require(error <= 3e-7 * fmax(1, fabsf(x)), "op %d at %g is off by %g", op, x, error);
}

static void activations_are_accurate(void **state)
{
    (void)state;
    for (int step = -30000; step <= 30000; step++) {
        float x = sinhf((float)step / 2000);
        double inner = sqrt(2 / M_PI) * (x + 0.044715 * x * x * x);
        expect_close(MAP_SILU, x, x / (1 + exp(-(double)x)));
        expect_close(MAP_GELU, x, 0.5 * x * (1 + erf(x / sqrt(2))));
        expect_close(MAP_GELU_TANH, x, 0.5 * x * (1 + tanh(inner)));
        expect_close(MAP_MISH, x, x * tanh(log1p(exp((double)x))));
    }
}

/* A soft cap multiplies tanh's error, so it must be small beside the result too. */
static void gates_are_accurate(void **state)
{
    (void)state;
    for (int step = -30000; step <= 30000; step++) {
        float x = sinhf((float)step / 2000);
        require(fabs(mapped(MAP_SIGMOID, x) - 1 / (1 + exp(-(double)x))) <= 2e-7, "sigmoid of %g",
                x);
        double tangent = tanh((double)x);
        require(fabs(mapped(MAP_TANH, x) - tangent) <= 1e-6 * fabs(tangent), "tanh of %g", x);

        double softplus = fmaxf(x, 0) + log1p(exp(-fabs((double)x)));
        for (int size = -12; size <= 6; size += 3) {
            float rate = -ldexpf(1.3f, size);
            float decay = x;
            kernels.decay(rate, 1, &decay);
            require(decay <= 1 && fabs(decay - exp(rate * softplus)) <= 3e-7, "decay of %g at %g",
                    x, rate);
        }
    }
}

/* A NaN that an activation swallowed would let a broken model give plausible actions. */
static void nan_is_never_lost(void **state)
{
    (void)state;
    static const float bad[] = {NAN, INFINITY, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        for (MapOp op = MAP_COPY; op <= MAP_MAXIMUM; op++)
            require(!isfinite(mapped(op, bad[i])), "op %d hides %g", op, bad[i]);

        float pace = bad[i];
        kernels.decay(-1, 1, &pace);
        assert_true(isnan(pace));
    }

    for (size_t place = 0; place < 40; place++) {
        float values[40] = {1, 2, 3};
        int16_t codes[48];
        float scale;
        values[place] = NAN;
        kernels.quantise(&(Quantisation){1, COUNT_OF(values), {values, 0}, codes, 0, &scale, 0, 0});
        assert_true(isnan(scale));
    }
}

static void expect_safe_codes(const float *values, size_t count)
{
    int16_t codes[BLOCK];
    float scale;
    kernels.quantise(&(Quantisation){1, count, {values, 0}, codes, 0, &scale, 0, 0});

    int64_t squares = 0;
    for (size_t i = 0; i < count; i++) {
        squares += codes[i] * codes[i];
        assert_in_range(abs(codes[i]), 0, 16383);
        assert_true(fabs((double)codes[i] * scale - values[i]) <= 0.51 * scale);
    }
    assert_true(squares <= INT32_MAX);
}

/* A block times itself is the worst case, and equal values all round the same way. */
static void no_block_can_overflow_a_sum(void **state)
{
    (void)state;
    Trial trial = trial_begin(1, false);
    for (int exponent = -130; exponent < 58; exponent++) {
        for (size_t count = 1; count <= BLOCK; count++) {
            float equal[BLOCK];
            float mixed[BLOCK];
            float value = ldexpf(1.5f + trial_uniform(&trial) / 2, exponent);
            for (size_t i = 0; i < count; i++) {
                equal[i] = value;
                mixed[i] = value * trial_uniform(&trial);
            }
            expect_safe_codes(equal, count);
            expect_safe_codes(mixed, count);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(activations_are_accurate),
        cmocka_unit_test(gates_are_accurate),
        cmocka_unit_test(nan_is_never_lost),
        cmocka_unit_test(no_block_can_overflow_a_sum),
    };

    int failures = 0;
    float_mode_enter();
    for (sinew_isa isa = SINEW_ISA_PORTABLE; isa <= SINEW_ISA_NEON; isa++)
        if (kernels_select(&kernels, isa, &(Error){0}))
            failures += cmocka_run_group_tests_name(kernels.isa, tests, NULL, NULL);
    return failures;
}
