#include "support/recurrent_layer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/state.h"

static void on_tap(void *context, const sinew_tap *shown)
{
    (void)shown;
    Layer *layer = context;
    atomic_store(&layer->bench.runner.is_cancelled, layer->cancels);
}

/* Some heads forget at once and some hardly at all. The first row's queries and keys are so small
 * that the norm's epsilon counts. */
static void spread_inputs(Layer *l)
{
    size_t heads = l->shape.heads.value_heads;
    for (size_t i = 0; i < l->shape.rows * l->width; i++)
        l->x.values[i] *= i < l->width - l->outputs ? 1e-3f : i % l->width % 97 == 5 ? 30.0f : 2;
    for (size_t i = 0; i < l->shape.rows * heads; i++) {
        l->strengths.values[i] *= i % 31 == 7 ? 100.0f : 4;
        l->paces.values[i] *= i % 211 == 9 ? 100.0f : 4;
    }
    for (size_t i = 0; i < heads; i++)
        l->rates.values[i] = -expf((float)(i % 4) * 3 - 7 + l->rates.values[i]);
}

void layer_describe(Layer *l, LayerShape shape)
{
    DeltaHeads heads = shape.heads;
    *l = (Layer){.shape = shape, .outputs = heads.value_heads * heads.value_size};
    l->width = 2 * heads.key_heads * heads.key_size + l->outputs;

    Workbench *bench = &l->bench;
    workbench_open(bench);
    l->x = workbench_input(bench, sequence(shape.rows), l->width);
    l->strengths = workbench_input(bench, sequence(shape.rows), heads.value_heads);
    l->paces = workbench_input(bench, sequence(shape.rows), heads.value_heads);
    l->weight = workbench_constant(bench, l->width, shape.taps);
    l->rates = workbench_constant(bench, 1, heads.value_heads);
    l->expected = graph_floats(bench->graph, shape.rows, l->outputs);
}

void layer_run(Layer *l, struct Link *link)
{
    Workbench *bench = &l->bench;
    Graph *g = bench->graph;
    bench->link = link;
    Value mixed = convolve_causally(g, l->x.value, transposed(g, l->weight.value));
    mixed = tap(g, "mixed", activate(g, MAP_SILU, mixed));
    Value y =
        gated_delta(g, mixed, l->strengths.value, l->paces.value, l->rates.value, l->shape.heads);
    bench->runner.observer = (Observer){.on_tap = on_tap, .context = l};
    memcpy(l->expected, workbench_run(bench, y, l->shape.rows, IN_I16),
           l->shape.rows * l->outputs * sizeof(float));
}

void layer_open(Layer *l, LayerShape shape, struct Link *link)
{
    layer_describe(l, shape);
    spread_inputs(l);
    layer_run(l, link);
}

static void convolve_row(const Layer *l, size_t row, double *mixed)
{
    size_t taps = l->shape.taps;
    for (size_t c = 0; c < l->width; c++) {
        double sum = 0;
        for (size_t back = 0; back < taps && back <= row; back++)
            sum += (double)l->weight.values[c * taps + taps - 1 - back] *
                   l->x.values[(row - back) * l->width + c];
        mixed[c] = sum / (1 + exp(-sum));
    }
}

static double length_of(const double *values, size_t count)
{
    double squares = 1e-6;
    for (size_t i = 0; i < count; i++)
        squares += values[i] * values[i];
    return sqrt(squares);
}

static void recur_head(const Layer *l, size_t row, size_t head, const double *mixed, double *memory,
                       double *result)
{
    DeltaHeads h = l->shape.heads;
    size_t key_head = h.is_tiled ? head % h.key_heads : head * h.key_heads / h.value_heads;
    const double *q = mixed + key_head * h.key_size;
    const double *k = q + h.key_heads * h.key_size;
    const double *v = mixed + 2 * h.key_heads * h.key_size + head * h.value_size;
    double q_length = length_of(q, h.key_size) * sqrt((double)h.key_size);
    double k_length = length_of(k, h.key_size);
    double strength = 1 / (1 + exp(-(double)l->strengths.values[row * h.value_heads + head]));
    double decay = exp(l->rates.values[head] *
                       log1p(exp((double)l->paces.values[row * h.value_heads + head])));

    for (size_t j = 0; j < h.value_size; j++) {
        double *column = memory + (head * h.value_size + j) * h.key_size;
        double held = 0;
        for (size_t i = 0; i < h.key_size; i++) {
            column[i] *= decay;
            held += column[i] * k[i] / k_length;
        }

        result[j] = 0;
        for (size_t i = 0; i < h.key_size; i++) {
            column[i] += k[i] / k_length * strength * (v[j] - held);
            result[j] += column[i] * q[i] / q_length;
        }
    }
}

LayerError layer_error(const Layer *l, size_t first_row)
{
    DeltaHeads h = l->shape.heads;
    double *mixed = calloc(l->width + l->outputs * (1 + h.key_size), sizeof(double));
    require(mixed, "no memory");
    double *result = mixed + l->width;

    double worst = 0;
    double all_errors = 0;
    double all_sizes = 0;
    for (size_t row = 0; row < l->shape.rows; row++) {
        convolve_row(l, row, mixed);
        for (size_t head = 0; head < h.value_heads; head++)
            recur_head(l, row, head, mixed, result + l->outputs, result + head * h.value_size);
        if (row < first_row)
            continue;

        double error = 0;
        double size = 0;
        for (size_t i = 0; i < l->outputs; i++) {
            error += pow(l->expected[row * l->outputs + i] - result[i], 2);
            size += result[i] * result[i];
        }
        double relative = sqrt(error / size);
        worst = isnan(relative) || relative > worst ? relative : worst;
        all_errors += error;
        all_sizes += size;
    }
    free(mixed);
    return (LayerError){worst, sqrt(all_errors / all_sizes)};
}

Runner *begin_request(Layer *l)
{
    l->bench.error = (Error){0};
    atomic_store(&l->bench.runner.is_cancelled, false);
    assert_true(runner_begin(&l->bench.runner, &l->bench.error));
    return &l->bench.runner;
}

bool run_rows(Layer *l, Span rows)
{
    Runner *runner = begin_request(l);
    for (uint32_t slot = 0; slot < LAYER_INPUTS; slot++) {
        size_t channels = l->bench.graph->slots[slot].channels;
        runner_append(runner, (Slot){slot}, l->bench.inputs[slot] + rows.first * channels,
                      rows.count);
    }
    runner->kept_rows = rows.first;
    return runner_run(runner, l->bench.stage);
}

void expect_rows(Layer *l, Span rows)
{
    require(run_rows(l, rows), "%s", l->bench.error.message);
    assert_int_equal(runner_state_rows(&l->bench.runner), rows.first + rows.count);
    assert_memory_equal(runner_slot(&l->bench.runner, (Slot){LAYER_INPUTS}).values,
                        l->expected + rows.first * l->outputs,
                        rows.count * l->outputs * sizeof(float));
}
