/* Random graphs on the CPU, against the portable kernels on one thread without optional passes. */
#include "support/graph_run.h"

#include "base/float_mode.h"
#include "support/kernel_cases.h"

enum {
    SEEDS = 32,
    SPOILT_SEEDS = 10,
    SPOILINGS = 8
};

static Traits traits;
static Spoilings spoilings;

/* A precision must also be near f32, as all of its settings could share a fault. */
static void compare_settings(RandomGraph *g)
{
    Setting plain = plain_setting();
    Results *exact = run_graph(g, &plain);
    plain = in_precision(plain, g->seed % PRECISIONS);
    plain.guide = exact;
    Results *expected = plain.cpu.arithmetic == IN_F32 ? exact : run_near(g, &plain);

    /* Portable and simulated kernels are slow, so they take turns unless seeds were asked for. */
    size_t count;
    size_t turn = (size_t)g->seed / PRECISIONS;
    const Kernels *tables = every_kernel_table(&count);
    size_t listed = getenv("SINEW_SEEDS") ? count : 1;
    for (size_t i = 0; i < larger(listed, 4); i++) {
        Setting setting = varied_setting(plain, turn + i);
        setting.traits = i < 4 ? &traits : NULL;
        if (i < listed)
            setting.cpu.kernels = tables[(turn + i) % count];
        else
            assert_true(kernels_select(&setting.cpu.kernels, SINEW_ISA_BEST, &(Error){0}));
        expect_same_bytes(g, &setting, expected);
    }

    if (expected != exact)
        results_free(expected);
    results_free(exact);
}

static void every_setting_gives_the_portable_bytes(void **state)
{
    if (for_random_graphs(state, SEEDS, compare_settings))
        expect_every_trait(&traits);
}

/* One weight serves a delicate stage and an ordinary one. */
static void a_shared_weight_is_packed_for_each_arithmetic(void **state)
{
    for_random_graph(state, 181, compare_settings);
}

static void spoil(RandomGraph *g)
{
    size_t count;
    const Kernels *tables = every_kernel_table(&count);
    Setting setting = in_precision(plain_setting(), draw_below(g, PRECISIONS));
    setting.cpu.kernels = tables[g->seed % count];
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
    const struct CMUnitTest tests[] = {
        RANDOM_GRAPH_TEST(every_setting_gives_the_portable_bytes),
        RANDOM_GRAPH_TEST(a_shared_weight_is_packed_for_each_arithmetic),
        RANDOM_GRAPH_TEST(no_operation_hides_what_is_not_finite)};
    float_mode_enter();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
