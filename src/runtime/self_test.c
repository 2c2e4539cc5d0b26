#include "runtime/self_test.h"

#include <math.h>

#include "backend/hexagon/regions.h"
#include "base/clock.h"
#include "runtime/self_test_graph.h"

enum {
    /* Each has its own inputs, so stale lines of an earlier run show in the last one's results. */
    RUNS = 3
};

typedef struct {
    TestGraph test;
    Program program;
    Runner runner;
    sinew_session_info totals;
    double seconds;
} Contestant;

/* The results stay in the runner's slots. */
static bool compete(Contestant *contestant, ProgramOptions options, size_t runs, Error *error)
{
    TestGraph *test = &contestant->test;
    *test = test_graph_build(error);
    if (!test->graph)
        return false;

    Runner *runner = &contestant->runner;
    runner->program = &contestant->program;
    runner->totals = &contestant->totals;
    runner->limits = test->limits;
    runner->workspace.pool = options.pool;
    options.npu.limits = &test->limits;
    if (!program_compile(&contestant->program, test->graph, &options) ||
        !runner_reserve(runner, error))
        return false;

    contestant->seconds = INFINITY;
    for (size_t seed = runs; seed > 0 && !failed(error); seed--) {
        runner_begin(runner, error);
        test_graph_fill(test, runner, seed);
        double start = clock_seconds();
        runner_run(runner, test->stage);
        contestant->seconds = fmin(contestant->seconds, clock_seconds() - start);
    }
    return !failed(error);
}

static void retire(Contestant *contestant)
{
    runner_free(&contestant->runner);
    program_free(&contestant->program);
    graph_free(contestant->test.graph);
}

static double distance(const Contestant *npu, const Contestant *exact, Slot slot)
{
    const float *values = runner_slot(&npu->runner, slot).values;
    Buffer expected = runner_slot(&exact->runner, slot);
    size_t count = grid_rows(expected.grid) * exact->test.graph->slots[slot.index].channels;

    double error = 0;
    double size = 0;
    for (size_t i = 0; i < count; i++) {
        double value = expected.values[i];
        error += (values[i] - value) * (values[i] - value);
        size += value * value;
    }
    return sqrt(error / size);
}

static SelfTest compare(const Contestant *npu, const Contestant *cpu, const Contestant *exact)
{
    SelfTest test = {.i16_error = distance(npu, exact, exact->test.i16_result),
                     .npu_seconds = npu->seconds,
                     .cpu_seconds = cpu->seconds};
    for (size_t i = 0; i < TEST_I8_RESULTS; i++) {
        double error = distance(npu, exact, exact->test.i8_results[i]);
        if (error > test.i8_error || isnan(error))
            test.i8_error = error;
    }
    return test;
}

bool self_test_run(SelfTest *test, Link *link, const Kernels *kernels, Pool *pool, Error *error)
{
    ProgramOptions in_f32 = {
        .cpu = {*kernels, IN_F32, 0}, .pool = pool, .fuse = true, .bundle = true};
    ProgramOptions on_cpu = in_f32;
    on_cpu.cpu = (Cpu){*kernels, IN_I16, .byte_stages = UINT32_MAX};
    ProgramOptions on_npu = on_cpu;
    on_npu.npu = (NpuOptions){link, .pool_bytes = DEFAULT_POOL_BYTES};

    Contestant exact = {0};
    Contestant cpu = {0};
    Contestant npu = {0};
    bool has_run = compete(&npu, on_npu, RUNS, error) && compete(&exact, in_f32, 1, error) &&
                   compete(&cpu, on_cpu, RUNS, error);
    if (has_run)
        *test = compare(&npu, &cpu, &exact);

    retire(&exact);
    retire(&cpu);
    retire(&npu);
    return has_run;
}
