#include "support/fixture_policy.h"

#include <math.h>
#include <string.h>

#include "base/bits.h"

sinew_model *load_model(const Fixture *fixture, sinew_load_options options)
{
    sinew_error error;
    sinew_model *model;
    options.size = sizeof options;
    sinew_status status = sinew_model_load(fixture->model.text, &options, &model, &error);
    require(status == SINEW_OK, "%s", error.message);
    return model;
}

sinew_error try_loading(const char *path, sinew_load_options options)
{
    sinew_error error;
    sinew_model *model;
    options.size = sizeof options;
    sinew_status status = sinew_model_load(path, &options, &model, &error);
    assert_int_equal(model != NULL, status == SINEW_OK);
    sinew_model_free(model);
    return error;
}

sinew_session *create_session(const sinew_model *model, sinew_session_options options)
{
    sinew_error error;
    sinew_session *session;
    options.size = sizeof options;
    sinew_status status = sinew_session_create(model, &options, &session, &error);
    require(status == SINEW_OK, "%s", error.message);
    return session;
}

Runner runner_open(const Fixture *fixture, sinew_precision precision)
{
    sinew_model *model = load_model(fixture, (sinew_load_options){.precision = precision});
    return (Runner){model, create_session(model, (sinew_session_options){0})};
}

void runner_close(Runner runner)
{
    sinew_session_free(runner.session);
    sinew_model_free(runner.model);
}

sinew_observation with_frames_of_tick(Fixture *fixture, size_t tick)
{
    sinew_observation o = fixture->observation;
    sinew_frame *frames = fixture_allocate(fixture, MAX_FRAMES, sizeof *frames);
    for (size_t i = 0; i < o.frame_count; i++) {
        size_t size = o.frames[i].width * o.frames[i].height * 3;
        uint8_t *pixels = fixture_allocate(fixture, size, 1);
        for (size_t at = 0; at < size; at++)
            pixels[at] = (uint8_t)(o.frames[i].pixels[at] + 40 * tick);
        frames[i] = o.frames[i];
        frames[i].pixels = pixels;
    }

    o.frames = frames;
    return o;
}

Chunk predict(sinew_session *session, const sinew_observation *observation)
{
    sinew_error error;
    Chunk chunk = {0};
    sinew_status status = sinew_predict(session, observation, chunk.values, CHUNK_CAPACITY, &error);
    require(status == SINEW_OK, "%s", error.message);
    return chunk;
}

Chunk predict_in_new_session(const sinew_model *model, sinew_session_options options,
                             const sinew_observation *observation)
{
    sinew_session *session = create_session(model, options);
    Chunk chunk = predict(session, observation);
    sinew_session_free(session);
    return chunk;
}

Chunk predict_in_new_model(const Fixture *fixture, sinew_load_options options)
{
    sinew_model *model = load_model(fixture, options);
    Chunk chunk = predict_in_new_session(model, (sinew_session_options){0}, &fixture->observation);
    sinew_model_free(model);
    return chunk;
}

static void add_arithmetic(void *total, const Timing *timing)
{
    if (strcmp(timing->operation, "linear") == 0)
        *(double *)total += timing->arithmetic;
}

double projection_arithmetic(const Fixture *fixture, sinew_load_options load)
{
    double total = 0;
    sinew_model *model = load_model(fixture, load);
    sinew_session_options options = {.threads = 1,
                                     .diagnostics = &(Diagnostics){.on_timing = add_arithmetic},
                                     .observer_context = &total};
    predict_in_new_session(model, options, &fixture->observation);
    sinew_model_free(model);
    return total;
}

bool same_bytes(Chunk a, Chunk b)
{
    for (size_t i = 0; i < CHUNK_CAPACITY; i++) {
        if (bits_from_float(a.values[i]) != bits_from_float(b.values[i]))
            return false;
    }
    return true;
}

double largest_difference(const float *values, Rows expected)
{
    double largest = 0;
    for (size_t i = 0; i < expected.rows * expected.width; i++) {
        double difference = fabs((double)values[i] - expected.values[i]);
        if (difference > largest || isnan(difference))
            largest = difference;
    }
    return largest;
}

double relative_error(const float *values, Rows expected)
{
    double error = 0;
    double size = 0;
    for (size_t i = 0; i < expected.rows * expected.width; i++) {
        double reference = expected.values[i];
        error += (values[i] - reference) * (values[i] - reference);
        size += reference * reference;
    }
    return sqrt(error / size);
}
