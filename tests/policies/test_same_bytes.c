/* For one precision, neither threads nor fusion may change a bit of a policy's actions. */
#include "support/fixture_policy.h"

static const sinew_session_options ONE_THREAD = {.threads = 1};

static void ignore_tap(void *context, const sinew_tap *tap)
{
    (void)context;
    (void)tap;
}

static void compare_sessions(const Fixture *fixture, const sinew_model *model, Chunk expected)
{
    static const size_t thread_counts[] = {2, 5, 16};
    for (size_t i = 0; i < COUNT_OF(thread_counts); i++) {
        sinew_session_options options = {.threads = thread_counts[i],
                                         .diagnostics = &(Diagnostics){.thread_everything = true}};
        Chunk chunk = predict_in_new_session(model, options, &fixture->observation);
        require(same_bytes(chunk, expected), "%zu threads change the actions", thread_counts[i]);
    }

    /* Otherwise `sinew check` would judge something other than what drives the robot. */
    sinew_session_options watched = {.on_tap = ignore_tap};
    Chunk chunk = predict_in_new_session(model, watched, &fixture->observation);
    require(same_bytes(chunk, expected), "taps change the actions");
}

static void compare_variants(const Fixture *fixture, sinew_precision precision)
{
    sinew_load_options options = {.precision = precision, .threads = 1};
    sinew_model *model = load_model(fixture, options);
    Chunk expected = predict_in_new_session(model, ONE_THREAD, &fixture->observation);
    compare_sessions(fixture, model, expected);
    sinew_model_free(model);

    options.diagnostics = &(Diagnostics){.no_fusion = true};
    model = load_model(fixture, options);
    Chunk unfused = predict_in_new_session(model, ONE_THREAD, &fixture->observation);
    require(same_bytes(unfused, expected), "fusion changes the actions");
    sinew_model_free(model);
}

static void threads_and_fusion_change_nothing(void **state)
{
    compare_variants(*state, SINEW_PRECISION_F32);
    compare_variants(*state, SINEW_PRECISION_I16);
    compare_variants(*state, SINEW_PRECISION_I8);
}

int main(void)
{
    return run_on_every_fixture(threads_and_fusion_change_nothing);
}
