#include "support/workbench.h"

#include <string.h>

#include "backend/hexagon/regions.h"

void workbench_open(Workbench *bench)
{
    *bench = (Workbench){.trial = trial_begin(1, false)};
    bench->graph = graph_create(&bench->no_tensors, &bench->error);
    require(bench->graph, "%s", bench->error.message);
    bench->stage = stage_begin(bench->graph, "test");
}

void workbench_close(Workbench *bench)
{
    pool_free(bench->runner.workspace.pool);
    runner_free(&bench->runner);
    program_free(&bench->program);
    graph_free(bench->graph);
}

static float *random_floats(Workbench *bench, size_t rows, size_t channels)
{
    float *values = graph_floats(bench->graph, rows, channels);
    require(values, "%s", bench->error.message);
    for (size_t i = 0; i < rows * channels; i++)
        values[i] = trial_uniform(&bench->trial);
    return values;
}

Operand workbench_input(Workbench *bench, Grid grid, size_t channels)
{
    Slot slot = slot_declare(bench->graph, "input", channels);
    bench->runner.limits.of[slot.index] = grid;
    bench->inputs[slot.index] = random_floats(bench, grid_rows(grid), channels);
    return (Operand){slot_read(bench->graph, slot), bench->inputs[slot.index]};
}

Operand workbench_constant(Workbench *bench, size_t rows, size_t channels)
{
    float *values = random_floats(bench, rows, channels);
    return (Operand){constant_floats(bench->graph, values, rows, channels), values};
}

const float *workbench_run(Workbench *bench, Value result, size_t rows, Arithmetic arithmetic)
{
    Graph *graph = bench->graph;
    Error *error = &bench->error;
    Slot output = slot_declare(graph, "output", channels_of(graph, result));
    slot_append(graph, output, result);

    Runner *runner = &bench->runner;
    runner->program = &bench->program;
    runner->totals = &bench->totals;
    runner->limits.of[output.index] = sequence(rows);
    runner->workspace = (Workspace){.pool = pool_create(3, error), .thread_everything = true};

    size_t pool_bytes = bench->optional_pool_bytes;
    NpuOptions npu = {bench->link, pool_bytes > 0, pool_bytes ? pool_bytes : DEFAULT_POOL_BYTES,
                      &runner->limits};
    ProgramOptions options = {{.arithmetic = arithmetic}, npu, .fuse = true, .bundle = true};
    kernels_select(&options.cpu.kernels, SINEW_ISA_BEST, error);
    require(program_compile(&bench->program, graph, &options) && runner_reserve(runner, error),
            "%s", error->message);

    runner_begin(runner, error);
    for (uint32_t slot = 0; slot < output.index; slot++) {
        if (!bench->inputs[slot])
            continue;

        Grid grid = runner->limits.of[slot];
        memcpy(runner_fill(runner, (Slot){slot}, grid), bench->inputs[slot],
               grid_rows(grid) * graph->slots[slot].channels * sizeof(float));
    }

    require(runner_run(runner, bench->stage), "%s", error->message);
    assert_int_equal(grid_rows(runner_slot(runner, output).grid), rows);
    return runner_slot(runner, output).values;
}
