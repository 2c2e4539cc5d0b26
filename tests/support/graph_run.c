#include "support/graph_run.h"

#include <string.h>

#include "backend/hexagon/regions.h"
#include "base/file.h"

Setting plain_setting(void)
{
    Setting setting = {.cpu.arithmetic = IN_F32, .threads = 1};
    assert_true(kernels_select(&setting.cpu.kernels, SINEW_ISA_PORTABLE, &(Error){0}));
    return setting;
}

Setting in_precision(Setting setting, size_t index)
{
    static const Arithmetic arithmetics[PRECISIONS] = {IN_I16, IN_I8, IN_I16, IN_F32};
    setting.cpu.arithmetic = arithmetics[index];
    setting.cpu.byte_stages = index == 2 ? 5 : 0;
    return setting;
}

Setting varied_setting(Setting setting, size_t index)
{
    static const size_t threads[] = {1, 2, 3, 5};
    size_t passes = index + index / 20;
    setting.threads = threads[index % COUNT_OF(threads)];
    setting.fuse = passes % 2;
    setting.bundle = passes / 2 % 2;
    setting.spare_rows = index % 3 * 19;
    return setting;
}

static Path describe(const Setting *s)
{
    return path_format("%s in arithmetic %d with byte stages %u, on %zu threads, with fusion %d, "
                       "bundles %d, %zu spare rows and a pool of %zu",
                       s->link ? NPU_NAME : s->cpu.kernels.isa, s->cpu.arithmetic,
                       s->cpu.byte_stages, s->threads, s->fuse, s->bundle, s->spare_rows,
                       s->pool_bytes);
}

static SlotLimits plan_limits(const RandomGraph *g, size_t spare_rows)
{
    SlotLimits limits = {.cache_rows = g->cache_rows + spare_rows};
    memcpy(limits.queued, g->turns, sizeof limits.queued);
    for (size_t slot = 0; slot < g->bench.graph->slot_count; slot++) {
        const Grid *grids = g->slots[slot].grids.of;
        size_t width = larger(grids[0].width, grids[1].width);
        limits.of[slot] = (Grid){larger(grids[0].height, grids[1].height) + spare_rows,
                                 width + (width > 1 && spare_rows > 0)};
    }
    return limits;
}

static void run_request(const RandomGraph *g, Runner *runner, size_t request, Results *results)
{
    const Graph *graph = g->bench.graph;
    runner_begin(runner, &results->trace.error);
    runner->kept_rows = request * g->kept_rows;
    for (uint32_t slot = 0; slot < graph->slot_count; slot++) {
        const float *values = g->slots[slot].values[request];
        Grid grid = g->slots[slot].grids.of[request];
        float *target = values ? runner_fill(runner, (Slot){slot}, grid) : NULL;
        if (target)
            memcpy(target, values, grid_rows(grid) * graph->slots[slot].channels * sizeof(float));
    }

    for (uint32_t stage = 0; stage < graph->stage_count; stage++)
        for (size_t turn = 0; turn < g->turns[stage]; turn++)
            runner_queue(runner, (Stage){stage});
    if (!runner_finish(runner))
        return;

    for (const Node *node = graph->nodes; node < graph->nodes + graph->node_count; node++) {
        Buffer rows = runner_slot(runner, node->slot);
        if (node->op == OP_APPEND && g->slots[node->slot.index].is_result)
            trace_add(&results->trace, path_format("node %u", node->inputs[0].id).text, rows.values,
                      grid_rows(rows.grid) * node->channels);
    }
}

/* Compiling rewrites the nodes. The constants stay the original's. */
static Graph *copy_graph(const Graph *drawn, Error *error)
{
    Graph *graph = malloc(sizeof *graph);
    Node *nodes = malloc(drawn->node_count * sizeof *nodes);
    require(graph && nodes, "out of memory");
    *graph = *drawn;
    graph->error = error;
    graph->region = (Region){0};
    graph->known = NULL;
    graph->nodes = memcpy(nodes, drawn->nodes, drawn->node_count * sizeof *nodes);
    return graph;
}

Results *run_graph(const RandomGraph *g, const Setting *setting)
{
    Results *results = calloc(1, sizeof *results);
    require(results, "out of memory");
    Error *error = &results->trace.error;
    Graph *graph = copy_graph(g->bench.graph, error);
    Pool *pool = pool_create(setting->threads, error);
    require(pool, "%s", error->message);

    Program program;
    sinew_session_info totals = {0};
    results->trace.guide = setting->guide ? &setting->guide->trace : NULL;
    Runner runner = {.program = &program,
                     .observer = {.on_tap = trace_tap,
                                  .on_rounding = trace_rounding,
                                  .context = &results->trace},
                     .totals = &totals,
                     .workspace = {.pool = pool, .thread_everything = true},
                     .limits = plan_limits(g, setting->spare_rows)};
    size_t pool_bytes = setting->pool_bytes;
    NpuOptions npu = {setting->link, pool_bytes > 0, pool_bytes ? pool_bytes : DEFAULT_POOL_BYTES,
                      &runner.limits};
    ProgramOptions options = {setting->cpu, npu, pool, .fuse = setting->fuse,
                              .bundle = setting->bundle};

    if (program_compile(&program, graph, &options) && runner_reserve(&runner, error))
        for (size_t request = 0; request < REQUESTS && !failed(error); request++)
            run_request(g, &runner, request, results);
    if (setting->traits && !failed(error))
        note_traits(setting->traits, g->bench.graph, &runner);
    results->npu_bytes = program.npu.whole_bytes;
    results->npu_operations = totals.npu_operations;

    pool_free(pool);
    runner_free(&runner);
    program_free(&program);
    graph_free(graph);
    return results;
}

void results_free(Results *results)
{
    trace_free(&results->trace);
    free(results);
}

void expect_same_bytes(const RandomGraph *g, const Setting *setting, const Results *expected)
{
    Results *found = run_graph(g, setting);
    expect_alike(describe(setting).text, &found->trace, &expected->trace);
    for (size_t i = 0; i < found->trace.count; i++) {
        Traced result = found->trace.of[i];
        require(memcmp(result.values, expected->trace.of[i].values, result.count * sizeof(float)) ==
                    0,
                "%s gives other bytes for value %zu, %s", describe(setting).text, i, result.name);
    }
    results_free(found);
}

Results *run_near(const RandomGraph *g, const Setting *setting)
{
    /* That of a tower in i16. i8 has none, and its bound only tells rounding from a fault. */
    bool has_bytes = setting->cpu.arithmetic == IN_I8 || setting->cpu.byte_stages;
    double tolerance = has_bytes ? 0.15 : 3e-3;
    const Results *exact = setting->guide;
    Results *found = run_graph(g, setting);
    expect_alike(describe(setting).text, &found->trace, &exact->trace);
    for (size_t i = 0; i < found->trace.count; i++) {
        /* Chance or a ReLU may leave all of a result near zero. */
        double error = traced_error(found->trace.of[i], exact->trace.of[i], 1);
        require(error <= tolerance, "%s is off by %g in value %zu, %s", describe(setting).text,
                error, i, found->trace.of[i].name);
    }
    return found;
}

static bool shows_fault(const Setting *setting, const Results *found, const Results *clean,
                        const char *fault)
{
    if (found->trace.error.status == SINEW_NOT_FINITE)
        return true;

    bool shows = false;
    const char *changed = NULL;
    expect_alike(describe(setting).text, &found->trace, &clean->trace);
    for (size_t i = 0; i < found->trace.count; i++) {
        Traced result = found->trace.of[i];
        for (size_t at = 0; at < result.count; at++) {
            if (!isfinite(result.values[at]))
                shows = true;
            else if (result.values[at] != clean->trace.of[i].values[at])
                changed = result.name;
        }
    }

    /* In i8, one number may decide whether all of its weight is mixed. */
    require(!changed || (shows && setting->cpu.arithmetic == IN_I8), "%s hides %s in %s",
            describe(setting).text, fault, changed);
    return shows;
}

void expect_nothing_hidden(RandomGraph *g, const Setting *setting, size_t trials, Spoilings *tally)
{
    Results *clean = run_graph(g, setting);
    tally->tried += trials;
    for (size_t trial = 0; trial < trials; trial++) {
        Numbers numbers = g->numbers[draw_below(g, g->numbers_count)];
        size_t index = draw_below(g, numbers.count);
        float value = NOT_FINITE[draw_below(g, COUNT_OF(NOT_FINITE))];
        Spoiling spoiling = spoiling_of(numbers, index, value);

        swap_spoiling(numbers, &spoiling);
        Results *found = run_graph(g, setting);
        swap_spoiling(numbers, &spoiling);

        Path fault = path_format("%g at %zu of %zu numbers of type %d", value, index, numbers.count,
                                 numbers.type);
        tally->shown += shows_fault(setting, found, clean, fault.text);
        results_free(found);
    }
    results_free(clean);
}
