/* BitNet's projection against its definition, and the observer of the rows that it rounds. */
#include "support/dsp_cases.h"

#include <math.h>
#include <string.h>

#include "backend/hexagon/link.h"
#include "base/bits.h"

enum {
    MOST_ROWS_HERE = 131,
    DEPTH = 601,
    OUTPUTS = 83,
    WEIGHT_COUNT = OUTPUTS * DEPTH
};

typedef struct {
    float values[MOST_ROWS_HERE * OUTPUTS];
} Result;

static double mean_size(const float *weight)
{
    double sum = 0;
    for (size_t i = 0; i < WEIGHT_COUNT; i++)
        sum += fabsf(weight[i]);
    return sum / WEIGHT_COUNT;
}

static void expect_definition(const float *x, const float *weight, size_t rows, const float *y)
{
    double step = mean_size(weight);
    for (size_t row = 0; row < rows; row++, x += DEPTH) {
        float gain = 1 / fmaxf(largest_magnitude(x, DEPTH), 1e-5f) * 127;
        for (size_t output = 0; output < OUTPUTS; output++) {
            double sum = 0;
            for (size_t i = 0; i < DEPTH; i++)
                sum +=
                    rintf(x[i] * gain) * fmin(fmax(rint(weight[output * DEPTH + i] / step), -1), 1);

            double expected = sum * step / gain;
            double found = y[row * OUTPUTS + output];
            require(fabs(found - expected) <= 1e-6 * fabs(expected), "%g is not %g", found,
                    expected);
        }
    }
}

static Result project_rough_rows(size_t rows, Arithmetic arithmetic)
{
    Workbench bench;
    workbench_open(&bench);
    Operand x = workbench_input(&bench, sequence(rows), DEPTH);
    Operand weight = workbench_constant(&bench, OUTPUTS, DEPTH);
    roughen(x, rows, DEPTH, rows > 1 ? 24 : 0, 9);

    Value y = project_ternary(bench.graph, x.value, weight.value, 0);
    Result result = {0};
    memcpy(result.values, workbench_run(&bench, y, rows, arithmetic),
           rows * OUTPUTS * sizeof(float));
    expect_definition(x.values, weight.values, rows, result.values);
    workbench_close(&bench);
    return result;
}

static void every_precision_gives_the_definition(void **state)
{
    (void)state;
    for (size_t rows = 1; rows <= MOST_ROWS_HERE; rows += MOST_ROWS_HERE - 1) {
        Result exact = project_rough_rows(rows, IN_F32);
        for (Arithmetic arithmetic = IN_I16; arithmetic <= IN_I8; arithmetic++)
            assert_memory_equal(project_rough_rows(rows, arithmetic).values, exact.values,
                                sizeof exact);
    }
}

static Result project_levels(bool as_q8_0)
{
    const size_t depth = 3 * GROUP;
    const uint16_t quarter = 0x3400;
    Workbench bench;
    workbench_open(&bench);
    Operand x = workbench_input(&bench, sequence(2), depth);
    Operand floats = workbench_constant(&bench, OUTPUTS, depth);
    uint8_t *bytes = (uint8_t *)graph_floats(bench.graph, OUTPUTS, depth);
    for (size_t i = 0; i < OUTPUTS * depth; i++) {
        uint8_t *piece = bytes + element_bytes(ELEMENT_Q8_0, i);
        float level = rintf(floats.values[i]);
        memcpy(piece, &quarter, sizeof quarter);
        piece[sizeof quarter + i % GROUP] = (uint8_t)(int8_t)(100 * level);
        floats.values[i] = 25 * level;
    }

    Value weight = as_q8_0
                       ? constant(bench.graph, matrix_dense(ELEMENT_Q8_0, bytes, OUTPUTS, depth))
                       : floats.value;
    Value y = project_ternary(bench.graph, x.value, weight, 25);
    Result result = {0};
    memcpy(result.values, workbench_run(&bench, y, 2, IN_I8), 2 * OUTPUTS * sizeof(float));
    workbench_close(&bench);
    return result;
}

static void a_quantised_weight_gives_back_its_levels(void **state)
{
    (void)state;
    Result expected = project_levels(false);
    assert_true(expected.values[0] != 0);
    assert_memory_equal(project_levels(true).values, expected.values, sizeof expected);
}

static void what_is_not_finite_reaches_the_result(void **state)
{
    (void)state;
    for (int is_weight = 0; is_weight < 2; is_weight++) {
        Workbench bench;
        workbench_open(&bench);
        Operand x = workbench_input(&bench, sequence(2), DEPTH);
        Operand weight = workbench_constant(&bench, OUTPUTS, DEPTH);
        (is_weight ? weight : x).values[DEPTH - 1] = INFINITY;

        Value y = project_ternary(bench.graph, x.value, weight.value, 0);
        const float *values = workbench_run(&bench, y, 2, IN_I16);
        assert_true(!isfinite(values[0]));
        assert_int_equal(isfinite(values[OUTPUTS]) != 0, !is_weight);
        workbench_close(&bench);
    }
}

typedef struct {
    float seen[DEPTH], given[DEPTH];
    size_t calls;
} Exchange;

static void exchange_row(void *context, const char *name, float *values, size_t rows, size_t width)
{
    Exchange *exchange = context;
    exchange->calls += strcmp(name, "row") == 0 && rows == 1 && width == DEPTH;
    memcpy(exchange->seen, values, sizeof exchange->seen);
    memcpy(values, exchange->given, sizeof exchange->given);
}

/* Returns the bytes that the NPU needs for all of it. With fewer, the CPU does the rounding. */
static size_t exchange_on(Link *link, size_t pool_bytes)
{
    Workbench bench;
    workbench_open(&bench);
    Graph *g = bench.graph;
    Exchange exchange = {0};
    for (size_t i = 0; i < DEPTH; i++)
        exchange.given[i] = (float)(i * 37 % 255) - 127;
    bench.link = link;
    bench.optional_pool_bytes = pool_bytes;
    bench.runner.observer = (Observer){.on_rounding = exchange_row, .context = &exchange};

    /* The zeros are uploaded before the tap, and read after it. */
    Operand zeros = workbench_input(&bench, sequence(1), OUTPUTS);
    memset(zeros.values, 0, OUTPUTS * sizeof(float));
    Operand x = workbench_input(&bench, sequence(1), 1);
    Operand gains = workbench_constant(&bench, DEPTH, 1);
    Operand weight = workbench_constant(&bench, OUTPUTS, DEPTH);
    Value y = tap_unrounded(g, "row", project(g, x.value, gains.value));
    Value product = project_ternary(g, y, weight.value, 0);
    y = add(g, product, zeros.value);

    expect_definition(exchange.given, weight.values, 1, workbench_run(&bench, y, 1, IN_I16));
    assert_int_equal(exchange.calls, 1);
    for (size_t i = 0; i < DEPTH; i++)
        assert_true(fabsf(exchange.seen[i] - *x.values * gains.values[i]) < 1e-3f);
    assert_int_equal(bench.totals.npu_operations > 0, link != NULL);
    assert_int_equal(bench.program.sites[product.id].is_on_npu, link && !pool_bytes);

    size_t whole_bytes = bench.program.npu.whole_bytes;
    workbench_close(&bench);
    return whole_bytes;
}

static void an_observer_overwrites_rows_on_either_device(void **state)
{
    (void)state;
    exchange_on(NULL, 0);
    Link *link = open_dsp(NULL, 0, 2);
    exchange_on(link, exchange_on(link, 0) - WEIGHT_COUNT / 4);
    link_close(link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_precision_gives_the_definition),
        cmocka_unit_test(a_quantised_weight_gives_back_its_levels),
        cmocka_unit_test(what_is_not_finite_reaches_the_result),
        cmocka_unit_test(an_observer_overwrites_rows_on_either_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
