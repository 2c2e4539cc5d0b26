#include "support/overlaps.h"

#include <string.h>

#include "support/temporary.h"

#define COPY "overlaps.safetensors"
#define LEAST_EFFECT (10 * I16_ACTION_TOLERANCE)

static Rows trial_rows(Fixture *fixture, size_t number, const char *name)
{
    Rows rows = stored_rows(fixture, COPY, path_format("%zu.%s", number, name).text);
    require(rows.values, "trial %zu has no %s", number, name);
    return rows;
}

static OverlapTrial read_trial(Fixture *fixture, size_t number, const float *settings)
{
    Rows left_over = trial_rows(fixture, number, "left_over");
    sinew_overlap overlap = {
        .size = sizeof overlap,
        .normalised_actions = left_over.values,
        .rows = left_over.rows,
        .delay = (size_t)settings[0],
        .guidance = {(size_t)settings[1], (sinew_schedule)settings[2], settings[3]},
        .state = stored_rows(fixture, COPY, "last_state").values};
    return (OverlapTrial){overlap, trial_rows(fixture, number, "anchored"),
                          trial_rows(fixture, number, "normalised_actions"),
                          trial_rows(fixture, number, "actions")};
}

static const char *read_rtc_config(Fixture *fixture)
{
    Safetensors file;
    Error error = {0};
    require(safetensors_open(&file, fixture_path(fixture, COPY).text, &error), "%s", error.message);
    const char *text =
        region_format(&fixture->region, &error, "%s", safetensors_metadata(&file, "rtc_config"));
    safetensors_close(&file);
    return text;
}

Overlaps *read_overlaps(Fixture *fixture, const char *name)
{
    size_t size;
    Path source = path_format(SOURCE_DIR "/tests/fixtures/overlaps/%s.safetensors", name);
    char *bytes = read_whole_file(source.text, &size);
    write_whole_file(fixture_path(fixture, COPY).text, bytes, size);
    free(bytes);

    Rows settings = stored_rows(fixture, COPY, "trials");
    assert_in_range(settings.rows, 1, MAX_OVERLAP_TRIALS);
    Overlaps *overlaps = fixture_allocate(fixture, 1, sizeof *overlaps);
    *overlaps = (Overlaps){fixture, (size_t)stored_rows(fixture, COPY, "solver_steps").values[0],
                           read_rtc_config(fixture), .trial_count = settings.rows};
    for (size_t i = 0; i < settings.rows; i++)
        overlaps->trials[i] = read_trial(fixture, i, settings.values + i * settings.width);
    return overlaps;
}

int overlaps_set_up(void **state)
{
    *state = read_overlaps(fixture_open(*state), *state);
    return 0;
}

int overlaps_tear_down(void **state)
{
    const Overlaps *overlaps = *state;
    fixture_close(overlaps->fixture);
    return 0;
}

Runner open_overlap_runner(const Overlaps *overlaps, sinew_load_options options)
{
    options.solver_steps = overlaps->solver_steps;
    sinew_model *model = load_model(overlaps->fixture, options);
    return (Runner){model, create_session(model, (sinew_session_options){.threads = 1})};
}

Chunk predict_after(const Fixture *fixture, sinew_session *session, const sinew_overlap *overlap)
{
    sinew_observation observation = fixture->observation;
    observation.overlap = overlap;
    observation.wants_normalised_actions = true;
    return predict(session, &observation);
}

static bool trial_agrees(const Overlaps *overlaps, size_t number, sinew_session *session, bool f32)
{
    const OverlapTrial *trial = &overlaps->trials[number];
    sinew_observation observation = overlaps->fixture->observation;
    observation.overlap = &trial->overlap;
    double in_units = relative_error(predict(session, &observation).values, trial->actions);
    double normalised = largest_difference(sinew_session_describe(session)->normalised_actions,
                                           trial->normalised_actions);
    if (normalised <= (f32 ? F32_TOLERANCE : I16_ACTION_TOLERANCE) &&
        in_units <= (f32 ? F32_TOLERANCE : I16_STAGE_TOLERANCE))
        return true;

    print_error("trial %zu is off by %.2e in %s, and by a share of %.2e in the robot's units\n",
                number, normalised, f32 ? "f32" : "i16", in_units);
    return false;
}

void expect_overlap_parity(const Overlaps *overlaps, sinew_load_options options)
{
    Runner runner = open_overlap_runner(overlaps, options);
    assert_true(sinew_model_describe(runner.model)->takes_overlap);
    Chunk unguided = predict_after(overlaps->fixture, runner.session, NULL);

    size_t wrong = 0;
    for (size_t i = 0; i < overlaps->trial_count; i++) {
        double effect = largest_difference(unguided.values, overlaps->trials[i].normalised_actions);
        require(effect > LEAST_EFFECT, "the overlap of trial %zu moves only %.2e", i, effect);
        wrong +=
            !trial_agrees(overlaps, i, runner.session, options.precision == SINEW_PRECISION_F32);
    }
    runner_close(runner);
    assert_int_equal(wrong, 0);
}
