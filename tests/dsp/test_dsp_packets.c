/* Packets that the v69 skel executes for a slice of each kind of layer. The counts repeat exactly,
 * and only QEMU has them. `make bench-hexagon` counts whole models. */
#include "support/dsp_cases.h"

#include <string.h>

#include "backend/hexagon/link.h"
#include "support/stand_in.h"

typedef struct Layer Layer;
struct Layer {
    const char *name;
    Value (*describe)(Workbench *bench, const Layer *layer, Value x);
    Grid grid;
    size_t inputs, outputs; /* for attention, the second is its keys */
    double least_rate;      /* multiply-adds a packet */
    Window window;
    ElementType type;
};

static Value with_bias(Workbench *bench, Value x)
{
    return add(bench->graph, x, workbench_constant(bench, 1, channels_of(bench->graph, x)).value);
}

static Value projection(Workbench *bench, const Layer *layer, Value x)
{
    Value weight = stored_constant(bench, layer->type, layer->outputs, layer->inputs);
    return with_bias(bench, project(bench->graph, x, weight));
}

static Value ternary(Workbench *bench, const Layer *layer, Value x)
{
    Value weight = workbench_constant(bench, layer->outputs, layer->inputs).value;
    return project_ternary(bench->graph, x, weight, 0);
}

static Value normalised_gelu(Workbench *bench, const Layer *layer, Value x)
{
    Value vector = workbench_constant(bench, 1, layer->inputs).value;
    x = normalise(bench->graph, x, vector, vector, 1e-6f, true);
    return activate(bench->graph, MAP_GELU_TANH, projection(bench, layer, x));
}

static Value convolution(Workbench *bench, const Layer *layer, Value x)
{
    Graph *g = bench->graph;
    size_t depth = layer->inputs * layer->window.size * layer->window.size;
    x = convolve(g, x, workbench_constant(bench, layer->outputs, depth).value, layer->window);
    x = multiply(g, x, workbench_constant(bench, 1, layer->outputs).value);
    return activate(g, MAP_RELU, with_bias(bench, x));
}

static Value one_head(Workbench *bench, const Layer *layer, Value x)
{
    Value keys = workbench_input(bench, sequence(layer->outputs), layer->inputs).value;
    return attention(bench->graph, x, keys, keys, NO_VALUE, layer->inputs);
}

static Value causal_convolution(Workbench *bench, const Layer *layer, Value x)
{
    Value weight = workbench_constant(bench, 4, layer->inputs).value;
    return activate(bench->graph, MAP_SILU, convolve_causally(bench->graph, x, weight));
}

/* With Qwen3.5's heads. */
static Value recurrence(Workbench *bench, const Layer *layer, Value x)
{
    size_t count = layer->outputs / 128;
    Value gates = workbench_input(bench, layer->grid, count).value;
    Value rates = constant_filled(bench->graph, 1, count, -0.1f);
    return gated_delta(bench->graph, x, gates, gates, rates,
                       (DeltaHeads){count, count, 128, 128, false});
}

static const Layer LAYERS[] = {
    {"ResNet stem", convolution, {64, 96}, 3, 64, 14, .window = {7, 2, 3, 1}},
    {"ResNet, 64 wide", convolution, {24, 32}, 64, 64, 64, .window = {3, 1, 1, 1}},
    {"ResNet, 256 wide", convolution, {8, 16}, 256, 256, 102, .window = {3, 1, 1, 1}},
    {"ViT projection", projection, {64, 1}, 768, 768, 92, .type = ELEMENT_F32},
    {"ViT norm to GELU", normalised_gelu, {64, 1}, 768, 3072, 79, .type = ELEMENT_F32},
    {"ViT attention", one_head, {1024, 1}, 64, 1024, .least_rate = 57},
    {"expert attention", one_head, {150, 1}, 64, 200, .least_rate = 30},
    {"Q4_0 prefill", projection, {32, 1}, 2048, 2048, 118, .type = ELEMENT_Q4_0},
    {"Q8_0 prefill", projection, {32, 1}, 2048, 2048, 122, .type = ELEMENT_Q8_0},
    {"Q4_0 decode", projection, {1, 1}, 2048, 2048, 80, .type = ELEMENT_Q4_0},
    {"ternary prefill", ternary, {32, 1}, 2560, 640, .least_rate = 170},
    {"causal conv", causal_convolution, {64, 1}, 768, 768, .least_rate = 1.6},
    {"delta prefill", recurrence, {64, 1}, 768, 256, .least_rate = 35},
    {"delta decode", recurrence, {1, 1}, 768, 256, .least_rate = 13}};

typedef struct {
    double multiply_adds, packets;
} Count;

static void count_operation(void *context, const Timing *timing)
{
    Count *count = context;
    bool multiplies = timing->arithmetic > (double)(timing->rows * timing->outputs);
    count->multiply_adds += multiplies ? timing->arithmetic / 2 : 0;
    count->packets += (double)timing->packets;
}

static void count_attention(void *context, const Timing *timing)
{
    if (strcmp(timing->operation, "attention") == 0)
        count_operation(context, timing);
}

static double rate_of(const Layer *layer, Link *link)
{
    Count count = {0};
    Workbench bench;
    workbench_open(&bench);
    bench.link = link;
    bench.runner.observer = (Observer){.on_timing = count_operation, .context = &count};

    Value x = workbench_input(&bench, layer->grid, layer->inputs).value;
    Grid grid = layer->window.size ? window_grid(layer->window, layer->grid) : layer->grid;
    workbench_run(&bench, layer->describe(&bench, layer, x), grid_rows(grid),
                  element_is_quantised(layer->type) ? IN_I8 : IN_I16);
    workbench_close(&bench);
    require(count.packets > 0, "no packets were counted");
    return count.multiply_adds / count.packets;
}

static void layers_keep_to_their_budgets(void **state)
{
    (void)state;
    if (!stand_in_is_qemu())
        skip();

    Link *link = open_dsp(NULL, 69, 1);
    size_t over = 0;
    for (const Layer *layer = LAYERS; layer < LAYERS + COUNT_OF(LAYERS); layer++) {
        double rate = rate_of(layer, link);
        print_message("%-18s %6.1f multiply-adds a packet; at least %g\n", layer->name, rate,
                      layer->least_rate);
        over += rate < layer->least_rate;
    }
    link_close(link);
    assert_int_equal(over, 0);
}

/* Of one query whose window is the last 512 of so many keys. */
static double window_packets(Link *link, size_t keys)
{
    const size_t head_size = 256;
    Count count = {0};
    Workbench bench;
    workbench_open(&bench);
    bench.link = link;
    bench.runner.limits.cache_rows = keys;
    bench.runner.observer = (Observer){.on_timing = count_attention, .context = &count};

    Value rows = workbench_input(&bench, sequence(keys), head_size).value;
    Value cache = cache_append(bench.graph, rows, rows, head_size);
    Value queries = workbench_input(&bench, sequence(1), 8 * head_size).value;
    Operand window = workbench_input(&bench, sequence(1), 2);
    window.values[0] = (float)(keys - 512);
    window.values[1] = (float)keys;
    workbench_run(&bench, attention(bench.graph, queries, cache, cache, window.value, head_size), 1,
                  IN_I16);
    workbench_close(&bench);
    return count.packets;
}

static void keys_before_a_window_cost_nothing(void **state)
{
    (void)state;
    if (!stand_in_is_qemu())
        skip();

    Link *link = open_dsp(NULL, 69, 1);
    double near = window_packets(link, 600);
    double far = window_packets(link, 600 + 2048);
    link_close(link);
    require(near > 0 && far < 1.01 * near, "%g packets became %g", near, far);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(layers_keep_to_their_budgets),
        cmocka_unit_test(keys_before_a_window_cost_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
