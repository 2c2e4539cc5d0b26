/* Large i16 products through the graph and the CPU back end, on one thread. A run goes from floats
 * to floats, so it includes quantising the input. */
#include "ceilings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/float_mode.h"
#include "cli/bench/measures.h"
#include "runtime/runner.h"

typedef struct {
    size_t rows, inputs, outputs;
} Sizes;

typedef struct {
    Sizes sizes;
    TensorSet no_tensors;
    Graph *graph;
    Stage stage;
    Slot input;
    sinew_session_info totals;
    Program program;
    Runner runner;
    double end; /* of the last product, in the thread's seconds */
} Projection;

static void fill(float *values, size_t count)
{
    for (size_t i = 0; values && i < count; i++)
        values[i] = (float)(int32_t)(uint32_t)(i * i * 2654435761U) * 0x1p-31F;
}

/* The stage goes on to copy its result into a slot, which is no part of the product. */
static void note_end(void *context, const Timing *timing)
{
    Projection *projection = context;
    if (strcmp(timing->operation, "linear") == 0)
        projection->end = thread_seconds();
}

static bool prepare(Projection *projection, const Kernels *kernels, Error *error)
{
    Sizes sizes = projection->sizes;
    Graph *graph = projection->graph = graph_create(&projection->no_tensors, error);
    if (!graph)
        return false;

    float *weights = graph_floats(graph, sizes.outputs, sizes.inputs);
    fill(weights, sizes.outputs * sizes.inputs);
    projection->stage = stage_begin(graph, "product");
    projection->input = slot_declare(graph, "input", sizes.inputs);
    Slot output = slot_declare(graph, "output", sizes.outputs);
    Value weight = constant_floats(graph, weights, sizes.outputs, sizes.inputs);
    slot_append(graph, output, project(graph, slot_read(graph, projection->input), weight));

    Runner *runner = &projection->runner;
    runner->program = &projection->program;
    runner->observer = (Observer){.on_timing = note_end, .context = projection};
    runner->totals = &projection->totals;
    runner->limits.of[projection->input.index] = sequence(sizes.rows);
    runner->limits.of[output.index] = sequence(sizes.rows);
    runner->workspace.pool = pool_create(1, error);

    ProgramOptions options = {.cpu = {.kernels = *kernels, .arithmetic = IN_I16},
                              .npu.limits = &runner->limits,
                              .fuse = true,
                              .bundle = true};
    return !failed(error) && program_compile(&projection->program, graph, &options) &&
           runner_reserve(runner, error);
}

static double operations_of(Sizes sizes)
{
    return 2.0 * (double)(sizes.rows * sizes.inputs * sizes.outputs);
}

/* In GOP/s. The input is written just before, as a model's previous operation would write it. */
static double run_once(Projection *projection, Error *error)
{
    Sizes sizes = projection->sizes;
    Runner *runner = &projection->runner;
    runner_begin(runner, error);
    fill(runner_fill(runner, projection->input, sequence(sizes.rows)), sizes.rows * sizes.inputs);

    double start = thread_seconds();
    runner_run(runner, projection->stage);
    return operations_of(sizes) / (projection->end - start) / 1e9;
}

/* Each run is paired with a register-only loop of as many operations, so both see one clock. */
static void write_rates(Machine *machine, Projection *projection, double *shares)
{
    Sizes sizes = projection->sizes;
    double best = 0;
    double best_peak = 0;
    run_once(projection, &machine->error);
    for (size_t run = 0; run < machine->runs; run++) {
        double peak = loop_rate(&machine->fastest[OPERANDS_I16], operations_of(sizes));
        double rate = run_once(projection, &machine->error);
        shares[run] = rate / peak;
        best = fmax(best, rate);
        best_peak = fmax(best_peak, peak);
    }

    JsonWriter *writer = &machine->writer;
    write_open(writer, NULL, '{');
    write_count(writer, "rows", sizes.rows);
    write_count(writer, "inputs", sizes.inputs);
    write_count(writer, "outputs", sizes.outputs);
    write_number(writer, "gops", best);
    write_number(writer, "peak_gops", best_peak);
    write_number(writer, "share", best / best_peak);
    write_number(writer, "median_share", sort_for_median(shares, machine->runs));
    write_close(writer, '}');
}

bool measure_products(Machine *machine)
{
    /* The two halves of a block's MLP in SmolVLM's tower. */
    static const Sizes SIZES[] = {{1024, 768, 3072}, {1024, 3072, 768}};
    Error *error = &machine->error;
    double *shares = allocate(machine->runs, sizeof *shares, error);
    FloatMode mode = float_mode_enter();

    write_open(&machine->writer, "products", '[');
    for (size_t i = 0; i < COUNT_OF(SIZES) && !failed(error); i++) {
        Projection projection = {.sizes = SIZES[i]};
        if (prepare(&projection, &machine->kernels, error))
            write_rates(machine, &projection, shares);

        pool_free(projection.runner.workspace.pool);
        runner_free(&projection.runner);
        program_free(&projection.program);
        graph_free(projection.graph);
    }
    write_close(&machine->writer, ']');

    float_mode_restore(&mode);
    free(shares);
    return !failed(error);
}
