/* Compares two traces, stage by stage, against the tolerances in docs/checking.md. */
#ifndef SINEW_CLI_CHECK_COMPARISON_H
#define SINEW_CLI_CHECK_COMPARISON_H

#include "cli/check/trace.h"

#define FREE_ACTIONS "free_actions"

enum {
    MAX_COMPARISONS = 64
};

typedef enum {
    BY_RELATIVE,
    BY_LARGEST,
    BY_DIVERGENCE
} Measure;

typedef struct {
    const char *name;
    double relative; /* L2, of the worst piece */
    double largest;

    /* For logits. The divergence is the mean KL from the reference. */
    size_t rows, other_choices;
    double divergence;

    double limit; /* infinite where the error is only reported */
    Measure measure;
    bool needs_same_choices;
} Comparison;

typedef struct {
    const char *origin; /* of the reference */
    Comparison comparisons[MAX_COMPARISONS];
    size_t count;
} Table;

void compare_traces(const Trace *ours, const Trace *theirs, const char *precision, Table *table);

/* For a model whose stages were judged on a guide's rows: adds its actions when left to itself. */
void compare_free_actions(const Trace *ours, const Trace *theirs, const char *precision,
                          Table *table);

/* Gives the stages that have no limit one from another device's errors in the same precision. */
void limit_by_peer(Comparison *comparisons, const Comparison *peers, size_t count);

bool passes(const Comparison *comparison);

/* Whether both traces hold this stage, in the same pieces and with the same bytes. */
bool repeats_bytes(const Trace *first, const Trace *second, const char *name);

#endif
