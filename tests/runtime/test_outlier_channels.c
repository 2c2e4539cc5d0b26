/* Operations in i16, on the CPU and on the stand-in, with every 97th channel 1,000 times the size
 * of the rest. The reference is the CPU's f32, which test_operations.c holds to the definitions. */
#include "support/dsp_cases.h"

#include "backend/hexagon/link.h"
#include "support/trace.h"

#define GAIN 1000.0f
#define TOLERANCE 3e-3

enum {
    SIDE = 6,
    ROWS = SIDE * SIDE,
    WIDTH = 288,
    OUTPUTS = 16,
    HEAD_SIZE = 96
};

/* A block's small channels are rounded by 1,000 / 16,383 of their size, over sqrt(12). Where only
 * they count, that is the error, and no tolerance is met. */
#define SMALL_CHANNELS_ERROR 3e-2

typedef struct {
    const char *name;
    Value (*describe)(Workbench *bench, float first, float second);
    float first, second; /* the gains of the operands' outliers */
    double bound;
} OutlierCase;

static Value rough_input(Workbench *bench, float gain)
{
    Operand x = workbench_input(bench, (Grid){SIDE, SIDE}, WIDTH);
    roughen(x, ROWS, WIDTH, 0, gain);
    return x.value;
}

static Value projection(Workbench *bench, float inputs, float weights)
{
    Operand weight = workbench_constant(bench, OUTPUTS, WIDTH);
    roughen(weight, OUTPUTS, WIDTH, 0, weights);
    return project(bench->graph, rough_input(bench, inputs), weight.value);
}

/* The outputs of the weight's other rows must not suffer. */
static Value beside_a_large_row(Workbench *bench, float inputs, float row)
{
    Operand weight = workbench_constant(bench, 1 + OUTPUTS, WIDTH);
    for (size_t i = 0; i < WIDTH; i++)
        weight.values[i] *= row;
    Value y = project(bench->graph, rough_input(bench, inputs), weight.value);
    return take_channels(bench->graph, y, (Span){1, OUTPUTS});
}

static Value convolution(Workbench *bench, float inputs, float dilation)
{
    Value weight = workbench_constant(bench, OUTPUTS, WIDTH * 9).value;
    Window window = {3, 1, (size_t)dilation, (size_t)dilation};
    return convolve(bench->graph, rough_input(bench, inputs), weight, window);
}

/* As a trained model's do, the gains bring the small channels back to their size. */
static Value norm(Workbench *bench, float inputs, float centred)
{
    Operand gains = workbench_constant(bench, 1, WIDTH);
    roughen(gains, 1, WIDTH, 0, 1 / inputs);
    return normalise(bench->graph, rough_input(bench, inputs), gains.value, NO_VALUE, 1e-5f,
                     centred != 0);
}

static Value attend(Workbench *bench, float keys, float values, bool is_cached)
{
    Value queries = rough_input(bench, 1 / keys);
    Value k = rough_input(bench, keys);
    Value v = rough_input(bench, values);
    if (is_cached)
        k = v = cache_append(bench->graph, k, v, HEAD_SIZE);
    bench->runner.limits.cache_rows = ROWS;
    return attention(bench->graph, queries, k, v, NO_VALUE, HEAD_SIZE);
}

static Value passing(Workbench *bench, float keys, float values)
{
    return attend(bench, keys, values, false);
}

static Value cached(Workbench *bench, float keys, float values)
{
    return attend(bench, keys, values, true);
}

static void run(const OutlierCase *c, Link *link, Arithmetic arithmetic, Trace *trace)
{
    Workbench bench;
    workbench_open(&bench);
    bench.link = link;
    Value y = c->describe(&bench, c->first, c->second);
    trace_add(trace, c->name, workbench_run(&bench, y, ROWS, arithmetic),
              ROWS * channels_of(bench.graph, y));
    workbench_close(&bench);
}

static void outliers_keep_to_their_bounds(void **state)
{
    static const OutlierCase cases[] = {
        {"a projection's input", projection, GAIN, 1, TOLERANCE},
        {"a weight's columns", projection, 1, GAIN, TOLERANCE},
        {"both", projection, GAIN, GAIN, TOLERANCE},
        {"a weight's row", beside_a_large_row, GAIN, GAIN, TOLERANCE},
        {"Winograd's input", convolution, GAIN, 1, TOLERANCE},
        {"an unfolded input", convolution, GAIN, 2, TOLERANCE},
        {"an RMS norm's input", norm, GAIN, 0, TOLERANCE},
        {"a layer norm's input", norm, GAIN, 1, TOLERANCE},
        {"values", passing, 1, GAIN, TOLERANCE},
        {"cached values", cached, 1, GAIN, TOLERANCE},
        {"inputs whose weights are as much smaller", projection, GAIN, 1 / GAIN,
         SMALL_CHANNELS_ERROR},
        {"keys whose queries are as much smaller", cached, GAIN, 1, SMALL_CHANNELS_ERROR}};
    (void)state;

    Link *link = open_dsp(NULL, 0, 1);
    for (const OutlierCase *c = cases; c < cases + COUNT_OF(cases); c++) {
        Trace trace = {0};
        run(c, NULL, IN_F32, &trace);
        run(c, NULL, IN_I16, &trace);
        run(c, link, IN_I16, &trace);
        require(!failed(&trace.error), "%s", trace.error.message);

        double cpu = traced_error(trace.of[1], trace.of[0], 0);
        double npu = traced_error(trace.of[2], trace.of[0], 0);
        print_message("%s: %.1e on the CPU, %.1e on the NPU\n", c->name, cpu, npu);
        assert_true(cpu <= c->bound && npu <= c->bound);
        trace_free(&trace);
    }
    link_close(link);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(outliers_keep_to_their_bounds)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
