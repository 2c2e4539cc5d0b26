/* A tiny policy from tests/fixtures/policies, complete in a temporary folder, with LeRobot's
 * recording of it. Any failure fails the test. */
#ifndef SINEW_TESTS_FIXTURE_H
#define SINEW_TESTS_FIXTURE_H

#include "support/fixture_test.h"

#include "base/diagnostics.h"
#include "base/sizes.h"
#include "format/safetensors.h"

enum {
    MAX_FRAMES = 3
};

typedef struct {
    Path folder;
    Path model; /* what is loaded: the folder, unless a test names a file */
    Safetensors recording;
    sinew_frame frames[MAX_FRAMES];
    sinew_observation observation; /* the recorded one */
    Region region;
} Fixture;

Fixture *fixture_open(const char *name);
Fixture *fixture_open_folder(const char *source); /* a case from anywhere else */
void fixture_close(Fixture *fixture);

Path fixture_path(const Fixture *fixture, const char *file);

/* Zeroed, and freed with the fixture. */
void *fixture_allocate(Fixture *fixture, size_t count, size_t size);

typedef struct {
    float *values; /* NULL if there is no such tensor */
    size_t rows, width;
} Rows;

/* A tensor of the recording, or of another file of the folder. A vector is one row. */
Rows recorded_rows(Fixture *fixture, const char *name);
Rows stored_rows(Fixture *fixture, const char *file, const char *name);

/* A cmocka test that finds the named case's Fixture in its state. */
#define FIXTURE_TEST(test, name)                                                                   \
    ((struct CMUnitTest){#test " on " name, test, fixture_set_up, fixture_tear_down, name})

int fixture_set_up(void **state);
int fixture_tear_down(void **state);

/* Runs `test` in that way on every case, and returns the number of failures. SINEW_CASES, if
 * set, narrows them to those whose names start with one of its words, as in `act_basic,pi0`. */
int run_on_every_fixture(CMUnitTestFunction test);
int run_on_every_case(const char *folder, CMUnitTestFunction test, CMFixtureFunction set_up,
                      CMFixtureFunction tear_down);

#endif
