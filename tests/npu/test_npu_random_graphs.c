/* Random graphs on the stand-in, against the portable kernels in f32 and against itself. */
#include "support/graph_run.h"

#include "backend/hexagon/link.h"
#include "base/float_mode.h"
#include "support/dsp_cases.h"
#include "support/stand_in.h"

enum {
    SEEDS = 32,
    SPOILT_SEEDS = 5,
    SPOILINGS = 6
};

static Link *alone, *crew;
static Traits traits;
static Spoilings spoilings;
static size_t splits;

/* A pool that is too small leaves the CPU the end of the graph, or all of it. */
static void compare_split(RandomGraph *g, Setting setting, const Results *whole)
{
    setting.pool_bytes = whole->npu_bytes / 2 + whole->npu_bytes * draw_below(g, 100) / 200;
    Results *split = run_near(g, &setting);
    splits += split->npu_operations > 0 && split->npu_operations < whole->npu_operations;
    results_free(split);
}

static void compare_settings(RandomGraph *g)
{
    static const size_t precisions[] = {0, 1, 0, 2, 0};
    Setting plain = plain_setting();
    Results *exact = run_graph(g, &plain);
    plain = in_precision(plain, precisions[g->seed % COUNT_OF(precisions)]);
    plain.link = alone;
    plain.guide = exact;
    Results *expected = run_near(g, &plain);

    Setting varied = varied_setting(plain, (size_t)g->seed);
    varied.link = crew;
    varied.traits = &traits;
    expect_same_bytes(g, &varied, expected);
    if (g->seed % 2)
        compare_split(g, varied, expected);

    results_free(expected);
    results_free(exact);
}

static void the_npu_is_near_f32_and_repeats_its_bytes(void **state)
{
    if (!for_random_graphs(state, SEEDS, compare_settings))
        return;

    expect_every_trait(&traits);
    assert_true(splits >= SEEDS / 12);
}

/* A loop taps a value from before its ternary projection, whose observer interrupts each turn. */
static void an_interrupted_turn_keeps_its_rows(void **state)
{
    for_random_graph(state, 142, compare_settings);
}

static void spoil(RandomGraph *g)
{
    Setting setting = in_precision(plain_setting(), draw_below(g, PRECISIONS - 1));
    setting.link = alone;
    setting.fuse = setting.bundle = g->seed % 3 > 0;
    expect_nothing_hidden(g, &setting, SPOILINGS, &spoilings);
}

static void no_operation_hides_what_is_not_finite(void **state)
{
    if (for_random_graphs(state, SPOILT_SEEDS, spoil))
        assert_true(2 * spoilings.shown > spoilings.tried);
}

int main(void)
{
    const struct CMUnitTest tests[] = {RANDOM_GRAPH_TEST(the_npu_is_near_f32_and_repeats_its_bytes),
                                       RANDOM_GRAPH_TEST(an_interrupted_turn_keeps_its_rows),
                                       RANDOM_GRAPH_TEST(no_operation_hides_what_is_not_finite)};
    float_mode_enter();

    Error error = {0};
    alone = open_dsp(NULL, 0, 1);
    crew = link_open(&(LinkSettings){.threads = 3}, &error);
    require(crew, "%s", error.message);
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    link_close(crew);
    link_close(alone);
    return failures;
}
