#include "cli/pace/pace.h"

#include <math.h>
#include <stdio.h>

enum {
    CHECKED_LEVERS = ONLY(LEVER_I16) | ONLY(LEVER_NPU) | ONLY(LEVER_I8) | ONLY(LEVER_STEPS),
    INPUT_LEVERS = ONLY(LEVER_CAMERAS) | ONLY(LEVER_FRAMES),
    CHANGING_LEVERS = CHECKED_LEVERS | INPUT_LEVERS | ONLY(LEVER_ENSEMBLE)
};

static const char *const LEVER_NAMES[LEVER_COUNT] = {
    [LEVER_THREADS] = "threads",   [LEVER_ISA] = "isa",       [LEVER_ACTIONS] = "actions",
    [LEVER_ENSEMBLE] = "ensemble", [LEVER_I16] = "precision", [LEVER_NPU] = "device",
    [LEVER_I8] = "precision",      [LEVER_STEPS] = "steps",   [LEVER_CAMERAS] = "cameras",
    [LEVER_FRAMES] = "frames",     [LEVER_RATE] = "fps"};

bool pace_measure(Pace *pace, const Context *context, size_t threads)
{
    if (context->info->language)
        return fail(context->error, SINEW_BAD_INPUT,
                    "--fps is for robot policies, and this is a language model; use `sinew bench`");

    pace->has_optional_camera = false;
    for (size_t i = 0; i < context->info->camera_count; i++)
        pace->has_optional_camera |= context->info->cameras[i]->is_optional;
    pace->is_emulated = context->info->npu && context->info->npu->emulator;
    return trials_begin(&pace->trials, context, threads, &pace->question, &pace->latency);
}

static Verdict present_verdict(const Pace *pace)
{
    return judge(&pace->question, (Setup){0}, pace->latency.median);
}

static Advice seek_advice(Pace *pace, const Verdict *present)
{
    if (!present->keeps_up && pace->question.is_costly)
        fprintf(stderr, "sinew: trying the levers; most of them load the policy again\n");

    Advice advice = advise(&pace->question, present);
    trials_end(&pace->trials);
    return advice;
}

static Listing change_of(const Pace *pace, const Verdict *verdict)
{
    Setup setup = verdict->setup;
    bool has_f32 = pace->trials.command->arguments->load.precision == SINEW_PRECISION_F32;
    Listing change = {0};
    if (pulls(setup, LEVER_THREADS))
        listing_add(&change, "--threads %zu", pace->trials.processors);
    if (pulls(setup, LEVER_ISA))
        listing_add(&change, "no --isa");
    if (pulls(setup, LEVER_ACTIONS))
        listing_add(&change, "--actions %zu", pace->question.trained_rows);
    if (pulls(setup, LEVER_ENSEMBLE))
        listing_add(&change, "a stream that ensembles less often");
    if (pulls(setup, LEVER_NPU))
        listing_add(&change, "--device hexagon");
    if (pulls(setup, LEVER_I8))
        listing_add(&change, "--precision i8");
    else if (pulls(setup, LEVER_I16) || (pulls(setup, LEVER_NPU) && has_f32))
        listing_add(&change, "--precision i16");
    if (pulls(setup, LEVER_STEPS))
        listing_add(&change, "--steps %zu", setup.solver_steps);
    if (pulls(setup, LEVER_CAMERAS))
        listing_add(&change, "one camera fewer");
    if (pulls(setup, LEVER_FRAMES))
        listing_add(&change, "frames of half the width and height");
    if (pulls(setup, LEVER_RATE))
        listing_add(&change, "a rate of %.10g Hz", verdict->fps);
    return change;
}

static double budget_ms(const Verdict *verdict)
{
    return 1e3 * (double)verdict->budget_ticks / verdict->fps;
}

/* ---- Text ---- */

/* For three digits, and no exponent for a long time. */
static int digits_of(double milliseconds)
{
    return milliseconds < 999.5 ? 3 : (int)fmin(log10(milliseconds + 0.5) + 1, 9);
}

static void print_span(const char *label, double milliseconds, double ticks)
{
    printf("%-13s %.*g ms, or %.10g tick%s: ", label, digits_of(milliseconds), milliseconds, ticks,
           ticks == 1 ? "" : "s");
}

static void print_verdict(const Pace *pace, const Verdict *present)
{
    const Question *question = &pace->question;
    printf("\npace          %s %.10g Hz; the most is %.10g Hz%s\n",
           present->keeps_up ? "keeps up with" : "too slow for", present->fps, present->max_fps,
           pace->is_emulated ? " (emulated: these times say nothing of a real chip)" : "");

    double slowest_ms = pace->latency.slowest * 1e3;
    print_span("latency", present->latency * 1e3, present->ticks);
    if (pace->latency.runs == 1)
        printf("one prediction\n");
    else
        printf("the median of %zu predictions; the slowest took %.*g ms%s\n", pace->latency.runs,
               digits_of(slowest_ms), slowest_ms,
               present->keeps_up && slowest_ms > budget_ms(present) ? ", which is too long" : "");
    if (pace->has_optional_camera)
        printf("%-13s without the optional cameras, which would add to it\n", "");

    print_span("budget", budget_ms(present), (double)present->budget_ticks);
    if (question->ensembles)
        printf("the checkpoint ensembles, so it predicts in every tick\n");
    else if (question->rows == 1)
        printf("a chunk has one row, so each tick has to wait for its own\n");
    else
        printf("half of a chunk of %zu rows\n", question->rows);
}

static void print_lever(const Pace *pace, const Verdict *verdict, const Verdict *present)
{
    const char *results = verdict->setup.levers & CHANGING_LEVERS ? "change" : "the same";
    Listing change = change_of(pace, verdict);
    if (isnan(verdict->latency)) {
        printf("%-13s %10s %10s  %-8s  %s (a stand-in cannot be timed)\n", "not known", "", "",
               results, change.text);
        return;
    }

    const char *outcome = is_gain(verdict, present) ? "too slow" : "no gain";
    double milliseconds = verdict->latency * 1e3;
    printf("%-13s %7.*g ms %7.10g Hz  %-8s  %s%s\n", verdict->keeps_up ? "keeps up" : outcome,
           digits_of(milliseconds), milliseconds, verdict->max_fps, results, change.text,
           verdict->is_measured ? "" : " (an estimate)");
}

static void print_notes(const Pace *pace, const Advice *advice)
{
    unsigned levers = 0;
    for (size_t i = 0; i < advice->count; i++)
        levers |= advice->items[i].setup.levers;

    printf("\nThe gentlest that keeps up: %s.\n",
           change_of(pace, &advice->items[advice->best]).text);
    if (levers & CHECKED_LEVERS)
        printf("Where a flag changes the results, `sinew check` with it shows by how much.\n");
    if (levers & ONLY(LEVER_ENSEMBLE))
        printf("The stream ensembles as often as it can, and so averages fewer chunks than the "
               "checkpoint asks.\n");
    if (levers & INPUT_LEVERS)
        printf("A policy acts worse on other frames or cameras than it was trained on, so train it "
               "again.\n");
    printf("Below the rate of its training data, the robot moves more slowly than it was shown.\n");
    if (!pace->question.ensembles && pace->question.rows > 1)
        printf("Fewer --actions would not help: they shorten the budget more than the latency.\n");
}

void pace_print(Pace *pace)
{
    Verdict present = present_verdict(pace);
    print_verdict(pace, &present);
    fflush(stdout);
    Advice advice = seek_advice(pace, &present);
    if (advice.count == 0)
        return;

    printf("\n%-13s %10s %10s  %-8s  %s\n", "verdict", "latency", "up to", "results", "lever");
    for (size_t i = 0; i < advice.count; i++)
        print_lever(pace, &advice.items[i], &present);
    print_notes(pace, &advice);
}

/* ---- JSON ---- */

static void write_verdict(JsonWriter *writer, const Verdict *verdict)
{
    write_number(writer, "fps", verdict->fps);
    write_flag(writer, "keeps_up", verdict->keeps_up);
    write_number(writer, "max_fps", verdict->max_fps);
    write_number(writer, "latency_ms", verdict->latency * 1e3);
    write_number(writer, "latency_ticks", verdict->ticks);
    write_number(writer, "budget_ms", budget_ms(verdict));
    write_count(writer, "budget_ticks", verdict->budget_ticks);
}

static void write_lever(JsonWriter *writer, const Pace *pace, const Verdict *verdict, bool is_best)
{
    write_open(writer, NULL, '{');
    write_open(writer, "names", '[');
    for (Lever lever = 0; lever < LEVER_COUNT; lever++)
        if (pulls(verdict->setup, lever))
            write_text(writer, NULL, LEVER_NAMES[lever]);
    write_close(writer, ']');

    write_text(writer, "change", change_of(pace, verdict).text);
    write_verdict(writer, verdict);
    write_flag(writer, "measured", verdict->is_measured);
    write_flag(writer, "changes_results", verdict->setup.levers & CHANGING_LEVERS);
    write_flag(writer, "advised", is_best);
    write_close(writer, '}');
}

void pace_write(Pace *pace, JsonWriter *writer)
{
    Verdict present = present_verdict(pace);
    Advice advice = seek_advice(pace, &present);
    write_open(writer, "pace", '{');
    write_verdict(writer, &present);
    write_number(writer, "slowest_ms", pace->latency.slowest * 1e3);
    write_count(writer, "runs", pace->latency.runs);

    write_open(writer, "levers", '[');
    for (size_t i = 0; i < advice.count; i++)
        write_lever(writer, pace, &advice.items[i], i == advice.best);
    write_close(writer, ']');
    write_close(writer, '}');
}
