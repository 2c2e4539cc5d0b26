/* The DSP's projections and convolutions, with every kind of weight. */
#include "support/dsp_cases.h"

#include <math.h>

static const struct {
    size_t rows, inputs, outputs;
    float outlier;
} PROJECTIONS[] = {{1, 1, 7, 1},       {15, 147, 65, 1},     {71, 771, 531, 30},
                   {9, 4304, 129, 30}, {3, 531, 4304, 1000}, {1100, 33, 17, 1},
                   {2, 9001, 64, 1},   {13, 256, 32, 1000},  {1, 44800, 70, 30}};

static DspResult projection(Workbench *bench, size_t index)
{
    size_t rows = PROJECTIONS[index].rows;
    size_t inputs = PROJECTIONS[index].inputs;
    Operand x = workbench_input(bench, sequence(rows), inputs);
    Operand weight = workbench_constant(bench, PROJECTIONS[index].outputs, inputs);
    roughen(x, rows, inputs, 40, PROJECTIONS[index].outlier);
    roughen(weight, PROJECTIONS[index].outputs, inputs, 1, 1);
    return (DspResult){project(bench->graph, x.value, weight.value), rows, 4e-4};
}

static DspResult projection_in_i8(Workbench *bench, size_t index)
{
    DspResult result = projection(bench, index);
    result.tolerance = 4e-2;
    return result;
}

/* Activations of Qwen3.5's tower reach 5,000. In the second case small gains let the rest count. */
static DspResult after_giant_channels(Workbench *bench, size_t index)
{
    const size_t rows = 9;
    const size_t width = 1152;
    Graph *g = bench->graph;
    Operand x = workbench_input(bench, sequence(rows), width);
    Operand gains = workbench_constant(bench, 1, width);
    for (size_t channel = 5; channel < width; channel += 600) {
        gains.values[channel] *= index ? 1e-3f : 1;
        for (size_t row = 0; row < rows; row++)
            x.values[row * width + channel] = 3750 + 1250 * x.values[row * width + channel];
    }

    Value y = normalise(g, x.value, gains.value, NO_VALUE, 1e-6f, true);
    return (DspResult){project(g, y, workbench_constant(bench, 70, width).value), rows, 4e-4};
}

static void projections_take_any_shape(void **state)
{
    (void)state;
    check_dsp_cases(projection, COUNT_OF(PROJECTIONS), IN_I16);
    check_dsp_cases(after_giant_channels, 2, IN_I16);
    check_dsp_cases(projection_in_i8, COUNT_OF(PROJECTIONS), IN_I8);
}

/* Parallel rows reach the bound on a sum, where the DSP would saturate and the definition wrap. */
static DspResult parallel_rows(Workbench *bench, size_t index)
{
    static const size_t depths[] = {1, 2, 3, 64, 256, 1024, 8192};
    const size_t rows = 96;
    size_t depth = depths[index];
    Operand x = workbench_input(bench, sequence(rows), depth);
    Operand weight = workbench_constant(bench, rows, depth);
    for (size_t row = 0; row < rows; row++) {
        float size = (row % 2 ? -1.0f : 1.0f) * (1 + (float)row / 32);
        for (size_t i = row * depth; i < (row + 1) * depth; i++)
            x.values[i] = weight.values[i] = row == 7 ? 0 : size;
    }

    /* Equal values round alike: by up to half a code in 2,800, on each side. */
    return (DspResult){project(bench->graph, x.value, weight.value), rows, 3.6e-4};
}

static DspResult parallel_rows_in_i8(Workbench *bench, size_t index)
{
    DspResult result = parallel_rows(bench, index);
    result.tolerance = 2e-3;
    return result;
}

static void the_largest_sums_do_not_overflow(void **state)
{
    (void)state;
    check_dsp_cases(parallel_rows, 7, IN_I16);
    check_dsp_cases(parallel_rows_in_i8, 7, IN_I8);
}

enum {
    QUANTISED_CASES = 2 * (ELEMENT_IQ4_NL - ELEMENT_Q4_0 + 1)
};

static DspResult quantised(Workbench *bench, size_t index)
{
    const size_t rows = 11;
    size_t inputs = index % 2 ? 2304 : 256;
    Operand x = workbench_input(bench, sequence(rows), inputs);
    roughen(x, rows, inputs, 40, index % 2 ? 100 : 1);
    Value weight = stored_constant(bench, (ElementType)(ELEMENT_Q4_0 + index / 2), 99, inputs);
    return (DspResult){project(bench->graph, x.value, weight), rows, 2e-4};
}

static DspResult quantised_in_i8(Workbench *bench, size_t index)
{
    DspResult result = quantised(bench, index);
    result.tolerance = 2e-2;
    return result;
}

static void every_quantised_type_runs_in_both_precisions(void **state)
{
    (void)state;
    check_dsp_cases(quantised, QUANTISED_CASES, IN_I16);
    check_dsp_cases(quantised_in_i8, QUANTISED_CASES, IN_I8);
}

/* A gated unit of weights that differ in kind, whose input is quantised once where they allow. */
static DspResult bundle(Workbench *bench, size_t index)
{
    static const ElementType types[] = {ELEMENT_F16, ELEMENT_Q4_K, ELEMENT_Q6_K, ELEMENT_BF16,
                                        ELEMENT_F16};
    const size_t rows = 301;
    const size_t inputs = 1024;
    const size_t outputs = 70;
    Graph *g = bench->graph;
    Value x = workbench_input(bench, sequence(rows), inputs).value;

    Value gate = project(g, x, stored_constant(bench, types[index], outputs, inputs));
    gate = activate(g, MAP_SILU, add(g, gate, workbench_constant(bench, 1, outputs).value));
    Value up = project(g, x, stored_constant(bench, types[index + 1], outputs, inputs));
    return (DspResult){multiply(g, gate, up), rows, 2e-3};
}

static void projections_of_one_input_run_together(void **state)
{
    (void)state;
    check_dsp_cases(bundle, 4, IN_I16);
}

/* Inputs are at least a tenth of a step from a tie, which the devices could settle differently. */
static DspResult ternary(Workbench *bench, size_t index)
{
    size_t rows = PROJECTIONS[index].rows;
    size_t inputs = PROJECTIONS[index].inputs;
    size_t outputs = PROJECTIONS[index].outputs;
    Operand x = workbench_input(bench, sequence(rows), inputs);
    for (size_t i = 0; i < rows * inputs; i++) {
        float code = rintf(126 * x.values[i]) + 0.4f * trial_uniform(&bench->trial);
        x.values[i] = 0.37f * (i % inputs == i / inputs % inputs ? -127 : code);
    }
    roughen(x, rows, inputs, 12, 1);

    Graph *g = bench->graph;
    Value gate = project_ternary(g, x.value, workbench_constant(bench, outputs, inputs).value, 0);
    Value up = project_ternary(g, x.value, workbench_constant(bench, outputs, inputs).value, 0);
    return (DspResult){multiply(g, gate, up), rows, 1e-6};
}

static void ternary_sums_are_the_cpus(void **state)
{
    (void)state;
    check_dsp_cases(ternary, COUNT_OF(PROJECTIONS), IN_I16);
    check_dsp_cases(ternary, 3, IN_I8);
}

/* Those of pixels, and shallow ones, take three passes. */
static const struct {
    Grid grid;
    size_t inputs, outputs;
    Window window;
    double tolerance;
} CONVOLUTIONS[] = {{{87, 59}, 3, 21, {7, 2, 3, 1}, 4e-6},   {{1, 1}, 3, 64, {7, 2, 3, 1}, 4e-6},
                    {{33, 50}, 3, 50, {16, 16, 0, 1}, 4e-6}, {{9, 8}, 70, 19, {1, 1, 0, 1}, 4e-6},
                    {{9, 8}, 70, 19, {1, 2, 0, 1}, 4e-6},    {{9, 11}, 21, 33, {5, 1, 0, 1}, 4e-4},
                    {{9, 11}, 5, 33, {3, 1, 2, 2}, 4e-6},    {{7, 6}, 33, 40, {2, 1, 1, 1}, 4e-6},
                    {{13, 9}, 31, 16, {3, 1, 1, 1}, 4e-4},   {{9, 11}, 67, 33, {3, 1, 2, 2}, 4e-4},
                    {{7, 5}, 531, 77, {1, 2, 0, 1}, 4e-4},   {{23, 19}, 32, 80, {3, 2, 1, 1}, 4e-4},
                    {{3, 4}, 528, 48, {3, 1, 1, 1}, 4e-4}};

static DspResult convolution(Workbench *bench, size_t index)
{
    Grid grid = CONVOLUTIONS[index].grid;
    Window window = CONVOLUTIONS[index].window;
    size_t inputs = CONVOLUTIONS[index].inputs;
    Operand x = workbench_input(bench, grid, inputs);
    roughen(x, grid_rows(grid), inputs, 6, 10);

    size_t depth = inputs * window.size * window.size;
    Operand weight = workbench_constant(bench, CONVOLUTIONS[index].outputs, depth);
    return (DspResult){convolve(bench->graph, x.value, weight.value, window),
                       grid_rows(window_grid(window, grid)), CONVOLUTIONS[index].tolerance};
}

/* The same windows, along a sequence of as many rows as the picture is wide. */
static DspResult convolution_of_sequence(Workbench *bench, size_t index)
{
    Grid grid = sequence(CONVOLUTIONS[index].grid.width);
    Window window = CONVOLUTIONS[index].window;
    size_t inputs = CONVOLUTIONS[index].inputs;
    Operand x = workbench_input(bench, grid, inputs);
    roughen(x, grid.height, inputs, 6, 10);

    Operand weight = workbench_constant(bench, CONVOLUTIONS[index].outputs, inputs * window.size);
    return (DspResult){convolve_sequence(bench->graph, x.value, weight.value, window),
                       window_grid(window, grid).height, CONVOLUTIONS[index].tolerance};
}

static void convolutions_take_any_window(void **state)
{
    (void)state;
    check_dsp_cases(convolution, COUNT_OF(CONVOLUTIONS), IN_I16);
    check_dsp_cases(convolution_of_sequence, COUNT_OF(CONVOLUTIONS), IN_I16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(projections_take_any_shape),
        cmocka_unit_test(the_largest_sums_do_not_overflow),
        cmocka_unit_test(every_quantised_type_runs_in_both_precisions),
        cmocka_unit_test(projections_of_one_input_run_together),
        cmocka_unit_test(ternary_sums_are_the_cpus),
        cmocka_unit_test(convolutions_take_any_window),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
