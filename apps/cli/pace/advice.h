/* Whether a policy keeps up with a control loop, and what would make it. This only reasons about
 * figures: it reads no clock and runs no model. */
#ifndef SINEW_CLI_PACE_ADVICE_H
#define SINEW_CLI_PACE_ADVICE_H

#include <stdbool.h>
#include <stddef.h>

/* From the one that costs the policy least to the one that costs it most. */
typedef enum {
    LEVER_THREADS,
    LEVER_ISA,
    LEVER_ACTIONS, /* the whole chunk. A shorter one loses budget faster than it saves time */
    LEVER_ENSEMBLE,
    LEVER_I16,
    LEVER_NPU,
    LEVER_I8,
    LEVER_STEPS,
    LEVER_CAMERAS,
    LEVER_FRAMES,
    LEVER_RATE,
    LEVER_COUNT
} Lever;

#define ONLY(lever) (1U << (lever))

/* Changes to the user's own settings. */
typedef struct {
    unsigned levers;
    size_t solver_steps; /* with LEVER_STEPS */
} Setup;

static inline bool pulls(Setup setup, Lever lever)
{
    return setup.levers & ONLY(lever);
}

typedef struct {
    double fps;
    size_t rows, trained_rows, solver_steps;
    bool ensembles;

    unsigned levers; /* that apply to this model and machine */
    bool is_costly;  /* to measure, so an estimate will do wherever there is one */

    /* Gives the latency in seconds, or NaN if it cannot be timed. False if the setup is refused. */
    bool (*measure)(void *context, Setup setup, double *latency);
    void *context;
} Question;

typedef struct {
    Setup setup;
    double latency;
    double fps, ticks; /* that pass during a prediction */
    size_t budget_ticks;
    double max_fps; /* rounded down */
    bool keeps_up, is_measured;
} Verdict;

Verdict judge(const Question *question, Setup setup, double latency);

/* By more than the noise of a measurement. */
bool is_gain(const Verdict *after, const Verdict *before);

/* Each lever alone, then perhaps several together, and last a lower rate. */
typedef struct {
    Verdict items[LEVER_COUNT + 1];
    size_t count;
    size_t best; /* the item that keeps up and costs the policy least */
} Advice;

/* There is none if the policy keeps up as it is. */
Advice advise(const Question *question, const Verdict *present);

#endif
