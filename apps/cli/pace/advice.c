#include "advice.h"

#include <math.h>

#include "base/sizes.h"

#define LEAST_GAIN 1.05

/* A chunk's first rows are stale when it arrives, and the rest must last until the next does. An
 * ensemble, or a chunk of one row, needs a prediction in every tick. */
static size_t budget_ticks(const Question *question, Setup setup)
{
    if (question->ensembles && !pulls(setup, LEVER_ENSEMBLE))
        return 1;
    return larger((pulls(setup, LEVER_ACTIONS) ? question->trained_rows : question->rows) / 2, 1);
}

/* To a whole number, or to two digits below 10. */
static double rounded_down(double rate)
{
    double scale = rate < 10 ? pow(10, 1 - floor(log10(rate))) : 1;
    return floor(rate * scale) / scale;
}

Verdict judge(const Question *question, Setup setup, double latency)
{
    Verdict verdict = {.setup = setup, .latency = latency, .is_measured = !isnan(latency)};
    verdict.budget_ticks = budget_ticks(question, setup);
    verdict.max_fps = rounded_down((double)verdict.budget_ticks / latency);
    verdict.fps = pulls(setup, LEVER_RATE) ? verdict.max_fps : question->fps;
    verdict.ticks = ceil(latency * verdict.fps);
    verdict.keeps_up = verdict.ticks <= (double)verdict.budget_ticks || pulls(setup, LEVER_RATE);
    return verdict;
}

bool is_gain(const Verdict *after, const Verdict *before)
{
    return (double)after->budget_ticks / after->latency >=
           LEAST_GAIN * (double)before->budget_ticks / before->latency;
}

static Verdict estimate(const Question *question, Setup setup, double latency)
{
    Verdict verdict = judge(question, setup, latency);
    verdict.is_measured = false;
    return verdict;
}

/* Leaves the verdict as it was if its setup is refused. */
static bool measure(const Question *question, Verdict *verdict)
{
    double latency;
    if (!question->measure(question->context, verdict->setup, &latency))
        return false;
    *verdict = judge(question, verdict->setup, latency);
    return true;
}

/* One step keeps up, and all of them take `late` seconds. The time is a straight line between. */
static Verdict with_most_steps(const Question *question, Verdict one, double late)
{
    double budget = (double)one.budget_ticks / question->fps;
    for (size_t steps = question->solver_steps; late > one.latency;) {
        double each = (late - one.latency) / (double)(steps - 1);
        steps = (size_t)fmin(1 + floor((budget - one.latency) / each), (double)(steps - 1));
        if (steps <= 1)
            break;

        Verdict verdict = estimate(question, (Setup){one.setup.levers, steps},
                                   one.latency + each * (double)(steps - 1));
        if (!question->is_costly && !measure(question, &verdict))
            break;
        if (verdict.keeps_up)
            return verdict;
        late = verdict.latency;
    }
    return one;
}

/* Each lever at its strongest. One that does not apply is left with no levers in its setup. */
static void try_each(const Question *question, const Verdict *present, Verdict *alone)
{
    /* Those that need no other model go first, while the user's is still loaded. */
    static const Lever order[] = {LEVER_THREADS, LEVER_CAMERAS, LEVER_FRAMES, LEVER_ISA, LEVER_I16,
                                  LEVER_ACTIONS, LEVER_I8,      LEVER_STEPS,  LEVER_NPU};
    for (size_t i = 0; i < COUNT_OF(order); i++) {
        Verdict verdict = {.setup = {ONLY(order[i]), 1}};
        if ((question->levers & ONLY(order[i])) && measure(question, &verdict))
            alone[order[i]] = verdict;
    }

    if (question->levers & ONLY(LEVER_ENSEMBLE))
        alone[LEVER_ENSEMBLE] = judge(question, (Setup){ONLY(LEVER_ENSEMBLE), 1}, present->latency);
}

/* Those that no longer matter once this one is pulled. */
static unsigned replaced_by(Lever lever)
{
    if (lever == LEVER_NPU)
        return ONLY(LEVER_THREADS) | ONLY(LEVER_ISA) | ONLY(LEVER_I16);
    return lever == LEVER_I8 ? ONLY(LEVER_I16) : 0;
}

/* Supposes that each lever scales the time as it did alone. */
static Verdict with_lever(const Question *question, const Verdict *present, const Verdict *alone,
                          Verdict so_far, Lever lever)
{
    unsigned dropped = so_far.setup.levers & replaced_by(lever);
    double latency = so_far.latency * alone[lever].latency / present->latency;
    for (Lever other = 0; other < lever; other++)
        if (dropped & ONLY(other))
            latency *= present->latency / alone[other].latency;
    return estimate(question, (Setup){(so_far.setup.levers & ~dropped) | ONLY(lever), 1}, latency);
}

static bool has_several(Setup setup)
{
    return setup.levers & (setup.levers - 1);
}

/* Adds the levers that help, gentlest first, until they keep up or one does so alone. */
static Verdict combine(const Question *question, const Verdict *present, const Verdict *alone)
{
    Verdict so_far = *present;
    for (Lever lever = 0; lever < LEVER_RATE && !so_far.keeps_up; lever++) {
        if (alone[lever].keeps_up)
            return alone[lever];

        /* For an ensemble, each of these two may widen the budget only with the other. */
        bool widens = lever == LEVER_ACTIONS || lever == LEVER_ENSEMBLE;
        if (!alone[lever].setup.levers || !(widens || is_gain(&alone[lever], present)))
            continue;

        Verdict next = with_lever(question, present, alone, so_far, lever);
        if (!has_several(next.setup))
            next = alone[lever];
        else if (next.keeps_up && !measure(question, &next))
            continue;
        bool has_steps_to_spare = lever == LEVER_STEPS && next.keeps_up;
        so_far = has_steps_to_spare ? with_most_steps(question, next, so_far.latency) : next;
    }

    if (!so_far.is_measured && !so_far.keeps_up && !question->is_costly)
        measure(question, &so_far);
    return so_far;
}

static void add(Advice *advice, Verdict verdict, Setup best)
{
    if (verdict.setup.levers == best.levers)
        advice->best = advice->count;
    advice->items[advice->count++] = verdict;
}

Advice advise(const Question *question, const Verdict *present)
{
    Advice advice = {0};
    if (present->keeps_up)
        return advice;

    Verdict alone[LEVER_COUNT] = {0};
    try_each(question, present, alone);
    Verdict together = combine(question, present, alone);
    if (alone[LEVER_STEPS].keeps_up)
        alone[LEVER_STEPS] = with_most_steps(question, alone[LEVER_STEPS], present->latency);

    Setup slower = {ONLY(LEVER_RATE), 0};
    Setup best = together.keeps_up ? together.setup : slower;
    for (Lever lever = 0; lever < LEVER_RATE; lever++)
        if (alone[lever].setup.levers)
            add(&advice, alone[lever], best);
    if (has_several(together.setup))
        add(&advice, together, best);
    add(&advice, judge(question, slower, present->latency), best);
    return advice;
}
