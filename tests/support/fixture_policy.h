/* Running a fixture through the public API, and judging the results. */
#ifndef SINEW_TESTS_FIXTURE_POLICY_H
#define SINEW_TESTS_FIXTURE_POLICY_H

#include "support/fixture.h"

#define F32_TOLERANCE 1e-4
#define I16_ACTION_TOLERANCE 2.9e-3
#define I16_STAGE_TOLERANCE 3e-3

enum {
    CHUNK_CAPACITY = 2048
};

/* A prediction, and zeros after it. */
typedef struct {
    float values[CHUNK_CAPACITY];
} Chunk;

/* These set the options' `size`. */
sinew_model *load_model(const Fixture *fixture, sinew_load_options options);
sinew_error try_loading(const char *path, sinew_load_options options);
sinew_session *create_session(const sinew_model *model, sinew_session_options options);

typedef struct {
    sinew_model *model;
    sinew_session *session;
} Runner;

/* A model and a session with the default options. */
Runner runner_open(const Fixture *fixture, sinew_precision precision);
void runner_close(Runner runner);

/* The recorded observation, as a recorded episode changes its frames. */
sinew_observation with_frames_of_tick(Fixture *fixture, size_t tick);

Chunk predict(sinew_session *session, const sinew_observation *observation);
Chunk predict_in_new_session(const sinew_model *model, sinew_session_options options,
                             const sinew_observation *observation);

/* For the recorded observation, from a model loaded for the purpose. */
Chunk predict_in_new_model(const Fixture *fixture, sinew_load_options options);

/* The operations that the projections of that prediction take. */
double projection_arithmetic(const Fixture *fixture, sinew_load_options load);

bool same_bytes(Chunk a, Chunk b);

/* Both are NaN if any value is. */
double largest_difference(const float *values, Rows expected);
double relative_error(const float *values, Rows expected);

#endif
