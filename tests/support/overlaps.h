/* LeRobot's real-time chunking on a fixture, from tests/fixtures/overlaps. */
#ifndef SINEW_TESTS_OVERLAPS_H
#define SINEW_TESTS_OVERLAPS_H

#include "support/fixture_policy.h"

enum {
    MAX_OVERLAP_TRIALS = 16
};

typedef struct {
    sinew_overlap overlap;
    Rows anchored; /* its rows, relative to the new state if the actions are relative */
    Rows normalised_actions, actions;
} OverlapTrial;

typedef struct {
    Fixture *fixture;
    size_t solver_steps;    /* for the load options */
    const char *rtc_config; /* the first trial's guidance, as a checkpoint would hold it */
    OverlapTrial trials[MAX_OVERLAP_TRIALS];
    size_t trial_count;
} Overlaps;

/* It lasts as long as the fixture. */
Overlaps *read_overlaps(Fixture *fixture, const char *name);

/* A cmocka test that finds the Overlaps of the named fixture in its state. */
#define OVERLAP_TEST(test, name)                                                                   \
    ((struct CMUnitTest){#test " on " name, test, overlaps_set_up, overlaps_tear_down, name})

int overlaps_set_up(void **state);
int overlaps_tear_down(void **state);

/* With the recording's solver steps, and a session of one thread. */
Runner open_overlap_runner(const Overlaps *overlaps, sinew_load_options options);

/* The normalised chunk for the fixture's observation. `overlap` may be NULL. */
Chunk predict_after(const Fixture *fixture, sinew_session *session, const sinew_overlap *overlap);

/* Every trial is within the precision's tolerance, and far outside it without its overlap. */
void expect_overlap_parity(const Overlaps *overlaps, sinew_load_options options);

#endif
