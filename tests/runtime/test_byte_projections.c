/* What i8 gains over plain Q8_0 on weights that are quantised at load. */
#include "support/workbench.h"

#include <math.h>
#include <string.h>

enum {
    ROWS = 29,
    DEPTH = 601,
    OUTPUTS = 83,
    OUTLIER_PERIOD = 37
};

typedef struct {
    Operand x, weight;
    size_t depth, outputs;
} Projection;

static void make_normal(Workbench *bench, float *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        for (size_t term = 1; term < 12; term++)
            values[i] += trial_uniform(&bench->trial);
}

/* The input is normal, and the weight uniform. */
static Projection open_projection(Workbench *bench, size_t depth, size_t outputs)
{
    workbench_open(bench);
    Projection p = {workbench_input(bench, sequence(ROWS), depth), .depth = depth,
                    .outputs = outputs};
    p.weight = workbench_constant(bench, outputs, depth);
    make_normal(bench, p.x.values, ROWS * depth);
    return p;
}

/* As in a trained transformer, a few channels are large and the weight makes light of them. */
static void add_outliers(const Projection *p)
{
    for (size_t channel = 5; channel < p->depth; channel += OUTLIER_PERIOD) {
        for (size_t row = 0; row < ROWS; row++)
            p->x.values[row * p->depth + channel] *= 20;
        for (size_t row = 0; row < p->outputs; row++)
            p->weight.values[row * p->depth + channel] /= 20;
    }
}

static double dot(const float *a, const float *b, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += (double)a[i] * b[i];
    return sum;
}

static void round_plainly(const float *values, size_t count, float rounded[GROUP])
{
    float padded[GROUP] = {0};
    memcpy(padded, values, count * sizeof(float));
    CodedGroup group;
    coded_group_round(padded, &group);
    coded_group_values(ELEMENT_Q8_0, &group, rounded);
}

static double plain_dot(const float *a, const float *b, size_t count)
{
    double sum = 0;
    for (size_t first = 0; first < count; first += GROUP) {
        float rounded[2][GROUP];
        round_plainly(a + first, smaller(GROUP, count - first), rounded[0]);
        round_plainly(b + first, smaller(GROUP, count - first), rounded[1]);
        sum += dot(rounded[0], rounded[1], GROUP);
    }
    return sum;
}

static void expect_share_of_plain_error(Workbench *bench, const Projection *p, double most)
{
    Value result = project(bench->graph, p->x.value, p->weight.value);
    const float *y = workbench_run(bench, result, ROWS, IN_I8);

    double ours = 0;
    double plain = 0;
    for (size_t i = 0; i < ROWS * p->outputs; i++) {
        const float *x = p->x.values + i / p->outputs * p->depth;
        const float *weight = p->weight.values + i % p->outputs * p->depth;
        double exact = dot(x, weight, p->depth);
        ours += pow(y[i] - exact, 2);
        plain += pow(plain_dot(x, weight, p->depth) - exact, 2);
    }

    double share = sqrt(ours / plain);
    require(share <= most, "the error is %g of plain Q8_0's; expected at most %g", share, most);
    workbench_close(bench);
}

static void mixing_tames_outlier_channels(void **state)
{
    (void)state;
    Workbench bench;
    Projection p = open_projection(&bench, DEPTH, OUTPUTS);
    make_normal(&bench, p.weight.values, OUTPUTS * DEPTH);
    add_outliers(&p);
    expect_share_of_plain_error(&bench, &p, 0.5);
}

/* Mixed, it would be a fifth worse than plain. */
static void a_flat_weight_is_left_as_it_is(void **state)
{
    (void)state;
    Workbench bench;
    Projection p = open_projection(&bench, DEPTH, OUTPUTS);
    expect_share_of_plain_error(&bench, &p, 1.05);
}

static void states_and_actions_are_projected_in_i16(void **state)
{
    (void)state;
    Workbench bench;
    Projection p = open_projection(&bench, 14, DEPTH);
    expect_share_of_plain_error(&bench, &p, 0.05);
    p = open_projection(&bench, DEPTH, 32);
    expect_share_of_plain_error(&bench, &p, 0.05);
}

static Value project_one_of_each(Workbench *bench, Projection p, size_t which)
{
    Graph *graph = bench->graph;
    Operand peaked = workbench_constant(bench, OUTPUTS, DEPTH);
    make_normal(bench, peaked.values, OUTPUTS * DEPTH);

    Value results[] = {project(graph, p.x.value, p.weight.value),
                       project(graph, p.x.value, peaked.value)};
    return which < COUNT_OF(results) ? results[which] : concatenate(graph, results[0], results[1]);
}

static void a_bundle_gives_each_member_its_own_form_of_the_input(void **state)
{
    (void)state;
    Workbench both;
    Value joined = project_one_of_each(&both, open_projection(&both, DEPTH, OUTPUTS), 2);
    const float *together = workbench_run(&both, joined, 2 * ROWS, IN_I8);

    for (size_t which = 0; which < 2; which++) {
        Workbench one;
        Value result = project_one_of_each(&one, open_projection(&one, DEPTH, OUTPUTS), which);
        assert_memory_equal(workbench_run(&one, result, ROWS, IN_I8),
                            together + which * ROWS * OUTPUTS, ROWS * OUTPUTS * sizeof(float));
        workbench_close(&one);
    }
    workbench_close(&both);
}

static void fitted_scales_lose_less_than_the_peaks(void **state)
{
    (void)state;
    Workbench bench;
    workbench_open(&bench);
    Kernels kernels;
    assert_true(kernels_select(&kernels, SINEW_ISA_BEST, &bench.error));
    float *lines = workbench_constant(&bench, BLOCK, PANEL).values;
    make_normal(&bench, lines, BLOCK * PANEL);

    float fitted[BLOCK * PANEL];
    _Alignas(LINE) uint8_t record[2 * BLOCK * PANEL];
    kernels.fit_lines(lines, BLOCK_GROUPS, record);
    kernels.expand(ELEMENT_Q8_0, record, BLOCK_GROUPS, fitted);

    double ours = 0;
    double plain = 0;
    for (size_t first = 0; first < BLOCK * PANEL; first += GROUP) {
        float rounded[GROUP];
        round_plainly(lines + first, GROUP, rounded);
        for (size_t i = 0; i < GROUP; i++) {
            ours += pow(fitted[first + i] - lines[first + i], 2);
            plain += pow(rounded[i] - lines[first + i], 2);
        }
    }
    require(sqrt(ours / plain) < 0.95, "the error is %g of plain Q8_0's", sqrt(ours / plain));
    workbench_close(&bench);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mixing_tames_outlier_channels),
        cmocka_unit_test(a_flat_weight_is_left_as_it_is),
        cmocka_unit_test(states_and_actions_are_projected_in_i16),
        cmocka_unit_test(a_bundle_gives_each_member_its_own_form_of_the_input),
        cmocka_unit_test(fitted_scales_lose_less_than_the_peaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
