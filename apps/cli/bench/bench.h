/* What the parts of `sinew bench` share. */
#ifndef SINEW_CLI_BENCH_BENCH_H
#define SINEW_CLI_BENCH_BENCH_H

#include "cli/bench/profile.h"
#include "cli/phases.h"

typedef enum {
    PART_PREDICTION,
    PART_PREFILL,
    PART_DECODE,
    PART_VISION,
    PART_COUNT
} Part;

typedef struct {
    double *seconds; /* of each run; in ascending order once they are all done */
    double median;
    Phases phases;
    Profile profile;
} Tally;

/* One way to run the model: as the user set it, or as --versus changes that. */
typedef struct {
    Context context;
    sinew_session *session;
    double load_ms;
    Tally tallies[PART_COUNT];

    /* The run in progress. The tally is NULL while it does not count. */
    Tally *tally;
    Phases start;
    Error profiling; /* apart, as a request overwrites the command's */
} Side;

/* What each side is given. */
typedef struct {
    bool has_part[PART_COUNT];
    size_t runs;

    sinew_observation observation;
    float *chunk;

    size_t prompt_tokens, new_tokens;
    int32_t *tokens;
    sinew_frame view;
} Workload;

typedef struct {
    Workload workload;
    Side sides[2];
    size_t side_count;
} Bench;

/* A policy's decides the size of its session, and a language model's has to fit in one. */
bool make_policy_workload(const Context *context, Workload *workload);
bool make_language_workload(const Context *context, size_t room, Workload *workload);

/* Runs a part once, and adds it to the tally as its run of that number. NULL is a warm-up. */
bool run_part(const Workload *workload, Side *side, Part part, Tally *tally, size_t run);

void report_bench(const Bench *bench);

#endif
