#include "support/parity_policy.h"

#include <math.h>
#include <string.h>

#define STAGE_PREFIX "stage."

enum {
    MAX_STAGES = 24
};

typedef struct {
    const char *name;
    Rows expected;
    Rows seen;
    double worst; /* the relative error of one layer's unrounded rows */
} Stage;

typedef struct {
    Stage stages[MAX_STAGES];
    size_t count;
} Trace;

static Trace expected_trace(Fixture *fixture)
{
    Trace trace = {0};
    const TensorSet *set = &fixture->recording.set;
    for (const Tensor *tensor = set->tensors; tensor < set->tensors + set->count; tensor++) {
        if (strncmp(tensor->name, STAGE_PREFIX, strlen(STAGE_PREFIX)) != 0)
            continue;

        require(trace.count < MAX_STAGES, "the recording has too many stages");
        Stage *stage = &trace.stages[trace.count++];
        stage->name = tensor->name + strlen(STAGE_PREFIX);
        stage->expected = recorded_rows(fixture, tensor->name);
        stage->seen.values =
            fixture_allocate(fixture, shape_elements(tensor->shape), sizeof(float));
    }
    return trace;
}

/* Only keeps the rows: a failure here would jump out of the engine. */
static void collect(void *context, const sinew_tap *tap)
{
    Trace *trace = context;
    for (Stage *stage = trace->stages; stage < trace->stages + trace->count; stage++) {
        if (strcmp(stage->name, tap->name) != 0)
            continue;

        Rows *seen = &stage->seen;
        if (tap->width == stage->expected.width && seen->rows + tap->rows <= stage->expected.rows)
            memcpy(seen->values + seen->rows * tap->width, tap->values,
                   tap->rows * tap->width * sizeof(float));
        seen->rows += tap->rows;
        seen->width = tap->width;
    }
}

/* Goes on from the recorded rows, so that no layer inherits the rounding of those before it. */
static void follow_recording(void *context, const char *name, float *values, size_t rows,
                             size_t width)
{
    Trace *trace = context;
    collect(trace, &(sinew_tap){name, values, rows, width});
    for (Stage *stage = trace->stages; stage < trace->stages + trace->count; stage++) {
        if (strcmp(stage->name, name) != 0 || width != stage->expected.width ||
            stage->seen.rows > stage->expected.rows)
            continue;

        Rows recorded = {stage->expected.values + (stage->seen.rows - rows) * width, rows, width};
        stage->worst = fmax(stage->worst, relative_error(values, recorded));
        memcpy(values, recorded.values, rows * width * sizeof(float));
    }
}

static bool stage_agrees(const Stage *stage, sinew_precision precision)
{
    Rows seen = stage->seen;
    Rows expected = stage->expected;
    if (seen.rows != expected.rows || seen.width != expected.width) {
        print_error("%s is %zu x %zu, expected %zu x %zu\n", stage->name, seen.rows, seen.width,
                    expected.rows, expected.width);
        return false;
    }

    bool f32 = precision == SINEW_PRECISION_F32;
    double error = relative_error(seen.values, expected);
    double tolerance = f32 ? F32_TOLERANCE : I16_STAGE_TOLERANCE;
    if (stage->worst > error) {
        error = stage->worst;
    } else if (strcmp(stage->name, "tokens") == 0) {
        tolerance = 0;
    } else if (strcmp(stage->name, "normalised_actions") == 0) {
        error = largest_difference(seen.values, expected);
        tolerance = f32 ? F32_TOLERANCE : I16_ACTION_TOLERANCE;
    }

    if (error <= tolerance)
        return true;
    print_error("%s is off by %.2e in %s, above %g\n", stage->name, error, f32 ? "f32" : "i16",
                tolerance);
    return false;
}

static void expect_stages(Fixture *fixture, const sinew_model *model, sinew_precision precision)
{
    Trace trace = expected_trace(fixture);
    assert_true(trace.count > 0);

    const sinew_model_info *info = sinew_model_describe(model);
    sinew_session_options options = {.on_tap = collect,
                                     .diagnostics = &(Diagnostics){.on_rounding = follow_recording},
                                     .observer_context = &trace};
    Chunk chunk = predict_in_new_session(model, options, &fixture->observation);
    collect(&trace, &(sinew_tap){"actions", chunk.values, info->chunk_size, info->action_size});

    size_t wrong = 0;
    for (size_t i = 0; i < trace.count; i++)
        wrong += !stage_agrees(&trace.stages[i], precision);
    assert_int_equal(wrong, 0);
}

/* A model that rounds its rows differs from itself, and then the recording says by how much. */
static void expect_within_spread(Fixture *fixture, const sinew_model *model)
{
    Rows spread = recorded_rows(fixture, "spread");
    if (!spread.values)
        return;

    sinew_observation observation = fixture->observation;
    observation.wants_normalised_actions = true;
    Chunk chunk = predict_in_new_session(model, (sinew_session_options){0}, &observation);
    double error =
        largest_difference(chunk.values, recorded_rows(fixture, STAGE_PREFIX "normalised_actions"));
    require(error <= 2 * *spread.values, "the actions are off by %.2e, and the spread is %.2e",
            error, *spread.values);
}

/* i8 has no tolerance. This bound only tells its rounding from a fault. */
static void expect_near(Fixture *fixture, const sinew_model *model)
{
    Trace trace = expected_trace(fixture);
    sinew_session_options options = {.diagnostics = &(Diagnostics){.on_rounding = follow_recording},
                                     .observer_context = &trace};
    Chunk chunk = predict_in_new_session(model, options, &fixture->observation);
    double error = relative_error(chunk.values, recorded_rows(fixture, STAGE_PREFIX "actions"));
    require(error < 0.04, "the actions are off by %.2e in i8", error);
}

void expect_policy_parity(Fixture *fixture, sinew_load_options options)
{
    sinew_model *model = load_model(fixture, options);
    if (options.precision == SINEW_PRECISION_I8) {
        assert_string_equal(sinew_model_describe(model)->precision, "i8");
        expect_near(fixture, model);
    } else {
        expect_stages(fixture, model, options.precision);
        expect_within_spread(fixture, model);
    }
    sinew_model_free(model);
}
