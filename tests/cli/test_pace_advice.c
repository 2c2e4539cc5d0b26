/* The reasoning of `sinew info --fps`, on machines whose times are made up. */
#include "support/fixture_test.h"

#include "../../apps/cli/pace/advice.c" /* NOLINT(bugprone-suspicious-include) */

/* A prediction takes 1 s, and 0.1 s for each of 10 steps. */
typedef struct {
    Question question;
    double scale[LEVER_COUNT]; /* of the time, with each lever; 0 if that is refused */
    double clash;              /* seconds that levers lose when they are together */
    size_t trials;
} Machine;

static bool time_on(void *context, Setup setup, double *latency)
{
    Machine *machine = context;
    machine->trials++;
    *latency = 1 + 0.1 * (double)(pulls(setup, LEVER_STEPS) ? setup.solver_steps : 10);
    for (Lever lever = 0; lever < LEVER_COUNT; lever++)
        *latency *= pulls(setup, lever) ? machine->scale[lever] : 1;
    *latency += has_several(setup) ? machine->clash : 0;
    return *latency != 0;
}

static int set_up(void **state)
{
    static Machine machine;
    machine = (Machine){.question = {.rows = 50,
                                     .trained_rows = 50,
                                     .solver_steps = 10,
                                     .measure = time_on,
                                     .context = &machine}};
    *state = &machine;
    return 0;
}

static void offer(Machine *machine, Lever lever, double scale)
{
    machine->question.levers |= ONLY(lever);
    machine->scale[lever] = scale;
}

/* At the rate which gives 25 ticks so many seconds. */
static Advice advice_within(Machine *machine, double budget)
{
    machine->question.fps = 25 / budget;
    machine->trials = 0;
    Verdict present = judge(&machine->question, (Setup){0}, 2);
    return advise(&machine->question, &present);
}

static Verdict expect_best(Advice advice, unsigned levers)
{
    Verdict best = advice.items[advice.best];
    assert_int_equal(best.setup.levers, levers);
    assert_true(best.keeps_up);
    return best;
}

static void the_budget_is_half_a_chunk_in_whole_ticks(void **state)
{
    static const struct {
        size_t rows;
        double latency, ticks, max_fps;
        bool ensembles, keeps_up;
    } cases[] = {{50, 0.833, 25, 30, false, true},  {50, 0.834, 26, 29, false, false},
                 {7, 0.099, 3, 30, false, true},    {7, 0.11, 4, 27, false, false},
                 {1, 0.033, 1, 30, false, true},    {1, 0.034, 2, 29, false, false},
                 {100, 0.033, 1, 30, true, true},   {100, 0.3, 9, 3.3, true, false},
                 {8, 70, 2100, 0.057, false, false}};
    (void)state;

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        Question question = {.fps = 30, .rows = cases[i].rows, .ensembles = cases[i].ensembles};
        Verdict verdict = judge(&question, (Setup){0}, cases[i].latency);
        require(verdict.keeps_up == cases[i].keeps_up && verdict.ticks == cases[i].ticks &&
                    verdict.max_fps == cases[i].max_fps,
                "case %zu: %g ticks, up to %g Hz", i, verdict.ticks, verdict.max_fps);

        question.fps = verdict.max_fps;
        assert_true(judge(&question, (Setup){0}, cases[i].latency).keeps_up);
    }
}

static void nothing_is_tried_for_a_policy_that_keeps_up(void **state)
{
    Machine *machine = *state;
    offer(machine, LEVER_THREADS, 0.5);
    assert_int_equal(advice_within(machine, 2.1).count, 0);
    assert_int_equal(machine->trials, 0);
}

static void the_gentlest_lever_is_advised(void **state)
{
    Machine *machine = *state;
    offer(machine, LEVER_THREADS, 0.6);
    offer(machine, LEVER_FRAMES, 0.25);
    Advice advice = advice_within(machine, 1.3);
    assert_int_equal(advice.count, 3);
    expect_best(advice, ONLY(LEVER_THREADS));
    expect_best(advice_within(machine, 0.6), ONLY(LEVER_FRAMES));
    expect_best(advice_within(machine, 0.4), ONLY(LEVER_THREADS) | ONLY(LEVER_FRAMES));
    assert_true(expect_best(advice_within(machine, 0.2), ONLY(LEVER_RATE)).fps == 12);
}

static void as_many_steps_are_kept_as_fit(void **state)
{
    Machine *machine = *state;
    offer(machine, LEVER_STEPS, 1);
    Verdict best = expect_best(advice_within(machine, 1.65), ONLY(LEVER_STEPS));
    assert_true(best.setup.solver_steps == 6 && best.is_measured);
    assert_int_equal(
        expect_best(advice_within(machine, 1.15), ONLY(LEVER_STEPS)).setup.solver_steps, 1);

    offer(machine, LEVER_THREADS, 0.5);
    best = expect_best(advice_within(machine, 0.72), ONLY(LEVER_THREADS) | ONLY(LEVER_STEPS));
    assert_true(best.setup.solver_steps == 4 && best.is_measured);
}

static void only_levers_that_help_are_combined(void **state)
{
    Machine *machine = *state;
    offer(machine, LEVER_THREADS, 0.99);
    offer(machine, LEVER_I16, 0.8);
    offer(machine, LEVER_NPU, NAN);
    offer(machine, LEVER_I8, 0.5);
    offer(machine, LEVER_CAMERAS, 0.6);
    offer(machine, LEVER_FRAMES, 0);
    Advice advice = advice_within(machine, 0.65);
    expect_best(advice, ONLY(LEVER_I8) | ONLY(LEVER_CAMERAS));
    assert_int_equal(advice.count, 7);
    assert_true(pulls(advice.items[2].setup, LEVER_NPU));
    assert_false(advice.items[2].is_measured || advice.items[2].keeps_up);
}

static void a_promising_estimate_is_put_to_the_test(void **state)
{
    Machine *machine = *state;
    offer(machine, LEVER_THREADS, 0.5);
    offer(machine, LEVER_I8, 0.5);
    machine->clash = 0.2;
    machine->question.is_costly = true;
    Advice advice = advice_within(machine, 0.6);
    expect_best(advice, ONLY(LEVER_RATE));
    assert_true(advice.items[2].is_measured && !advice.items[2].keeps_up);
}

static void a_costly_policy_gets_estimates(void **state)
{
    Machine *machine = *state;
    offer(machine, LEVER_I8, 0.8);
    offer(machine, LEVER_STEPS, 1);
    machine->question.is_costly = true;
    Verdict together = advice_within(machine, 0.1).items[2];
    assert_true(!together.is_measured && fabs(together.latency - 0.88) < 1e-9);
    assert_int_equal(machine->trials, 2);

    Verdict best = expect_best(advice_within(machine, 1.35), ONLY(LEVER_STEPS));
    assert_true(best.setup.solver_steps == 3 && !best.is_measured);
    assert_int_equal(machine->trials, 2);
}

static void the_budget_can_be_widened(void **state)
{
    Machine *machine = *state;
    machine->question.rows = 10;
    offer(machine, LEVER_ACTIONS, 1.2);
    assert_int_equal(expect_best(advice_within(machine, 2.5), ONLY(LEVER_ACTIONS)).budget_ticks,
                     25);

    machine->question.ensembles = true;
    offer(machine, LEVER_ENSEMBLE, 1);
    assert_int_equal(expect_best(advice_within(machine, 11), ONLY(LEVER_ENSEMBLE)).budget_ticks, 5);
    expect_best(advice_within(machine, 2.5), ONLY(LEVER_ACTIONS) | ONLY(LEVER_ENSEMBLE));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_budget_is_half_a_chunk_in_whole_ticks),
        cmocka_unit_test_setup(nothing_is_tried_for_a_policy_that_keeps_up, set_up),
        cmocka_unit_test_setup(the_gentlest_lever_is_advised, set_up),
        cmocka_unit_test_setup(as_many_steps_are_kept_as_fit, set_up),
        cmocka_unit_test_setup(only_levers_that_help_are_combined, set_up),
        cmocka_unit_test_setup(a_promising_estimate_is_put_to_the_test, set_up),
        cmocka_unit_test_setup(a_costly_policy_gets_estimates, set_up),
        cmocka_unit_test_setup(the_budget_can_be_widened, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
