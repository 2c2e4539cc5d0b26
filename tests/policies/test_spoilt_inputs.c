/* NaN, infinity and overflow in what a caller gives a policy. Each is an error that leaves the
 * caller's buffer alone, and the next request is as if it had not been. */
#include "support/subject.h"

#include <float.h>
#include <string.h>

#include "base/strings.h"
#include "kernels/kernels.h"
#include "support/prepared.h"
#include "support/spoiling.h"
#include "support/stand_in.h"
#include "support/stored_tensors.h"

typedef struct {
    sinew_session *session;
    const sinew_observation *observation;
    const sinew_prepared *prepared; /* if not NULL, it is used instead */
} Request;

/* Inputs are checked before any device sees them, and `auto` would first try the stand-in. */
static Runner open_on_cpu(const Fixture *fixture)
{
    sinew_model *model = load_model(fixture, (sinew_load_options){.device = SINEW_DEVICE_CPU});
    return (Runner){model, create_session(model, (sinew_session_options){0})};
}

static sinew_error ask(Request request, Chunk *chunk)
{
    sinew_error error;
    if (request.prepared)
        sinew_predict_prepared(request.session, request.prepared, chunk->values, CHUNK_CAPACITY,
                               &error);
    else
        sinew_predict(request.session, request.observation, chunk->values, CHUNK_CAPACITY, &error);
    return error;
}

static void expect_no_action(Request request, const char *what, float value)
{
    Chunk chunk = {0};
    sinew_error error = ask(request, &chunk);
    require(failed(&error) && strstr(error.message, "not finite"), "%g in the %s gives: %s", value,
            what, failed(&error) ? error.message : "actions");
    assert_true(same_bytes(chunk, (Chunk){0}));
}

/* At either end, which are where a loop may stop short. */
static void spoil(Request request, const char *what, const float *given, size_t count)
{
    float *values = (float *)given;
    for (size_t i = 0; count > 0 && i < 2 * COUNT_OF(NOT_FINITE); i++) {
        float *place = i % 2 ? values + count - 1 : values;
        float kept = *place;
        *place = NOT_FINITE[i / 2];
        expect_no_action(request, what, *place);
        *place = kept;
    }
}

static void use_float_frames(Fixture *fixture)
{
    for (sinew_frame *f = fixture->frames; f < fixture->frames + fixture->observation.frame_count;
         f++) {
        float *values = fixture_allocate(fixture, f->width * f->height * 3, sizeof *values);
        for (size_t i = 0; i < f->width * f->height * 3; i++)
            values[i] = (float)f->pixels[i] / UINT8_MAX;
        f->pixels = (const uint8_t *)values;
        f->format = SINEW_PIXELS_RGB_FLOATS;
    }
}

static void every_raw_input_is_checked(void **state)
{
    Fixture *fixture = *state;
    sinew_observation *o = &fixture->observation;
    Runner runner = open_on_cpu(fixture);
    const sinew_model_info *info = sinew_model_describe(runner.model);
    Request request = {runner.session, .observation = o};
    use_float_frames(fixture);

    Chunk earlier = {0};
    sinew_overlap overlap = {sizeof overlap, earlier.values, .rows = smaller(info->chunk_size, 2),
                             .state = fixture_allocate(fixture, o->state_size + 1, sizeof(float))};
    o->overlap = info->takes_overlap ? &overlap : NULL;
    Chunk expected = predict_in_new_session(runner.model, (sinew_session_options){0}, o);

    spoil(request, "state", o->state, o->state_size);
    spoil(request, "environment", o->environment_state, o->environment_state_size);
    spoil(request, "noise", o->noise, o->noise_size);
    for (const sinew_frame *f = o->frames; f < o->frames + o->frame_count; f++)
        spoil(request, "frame", (const float *)f->pixels, f->width * f->height * 3);
    if (o->overlap)
        spoil(request, "overlap", earlier.values, overlap.rows * info->action_size);
    if (o->overlap && info->has_relative_actions)
        spoil(request, "overlap's state", overlap.state, o->state_size);

    assert_true(same_bytes(predict(runner.session, o), expected));
    runner_close(runner);
}

static void every_prepared_input_is_checked(void **state)
{
    Fixture *fixture = *state;
    Runner runner = open_on_cpu(fixture);
    sinew_prepared p = prepare_recorded(fixture);
    Request request = {runner.session, .prepared = &p};

    spoil(request, "state", p.state, p.state_size);
    spoil(request, "environment", p.environment_state, p.environment_state_size);
    spoil(request, "noise", p.noise, p.noise_size);
    for (const sinew_planes *image = p.images; image < p.images + p.image_count; image++)
        spoil(request, "image", image->values, image->width * image->height * 3);

    assert_int_equal(ask(request, &(Chunk){0}).status, SINEW_OK);
    runner_close(runner);
}

/* The state is finite, and so is its projection. A norm's squares of that are not, and their
 * reciprocal would make all of the row zero. The NPU's overflow comes only at 2^100. */
static void expect_overflow_refused(Fixture *fixture, sinew_load_options options)
{
    sinew_model *model = load_model(fixture, options);
    sinew_session *session = create_session(model, (sinew_session_options){.threads = 1});
    sinew_observation o = fixture->observation;
    Chunk expected = predict_in_new_session(model, (sinew_session_options){.threads = 1}, &o);

    const float sizes[] = {options.device == SINEW_DEVICE_HEXAGON ? 1e31f : 1e22f, FLT_MAX};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        Chunk huge = {{sizes[i]}};
        o.state = huge.values;
        o.has_normalised_state = o.wants_normalised_actions = true;
        expect_no_action((Request){session, .observation = &o}, "state", sizes[i]);
    }

    assert_true(same_bytes(predict(session, &fixture->observation), expected));
    runner_close((Runner){model, session});
}

static void an_overflow_in_the_network_is_an_error(void **state)
{
    for (sinew_precision p = SINEW_PRECISION_F32; p <= SINEW_PRECISION_I8; p++) {
        for (sinew_isa isa = SINEW_ISA_PORTABLE; isa <= SINEW_ISA_NEON; isa++)
            if (kernels_select(&(Kernels){0}, isa, &(Error){0}))
                expect_overflow_refused(
                    *state,
                    (sinew_load_options){.device = SINEW_DEVICE_CPU, .precision = p, .isa = isa});
        if (p != SINEW_PRECISION_F32)
            expect_overflow_refused(*state, ON_NPU(.precision = p));
    }
}

/* This policy only puts its state into bins, and infinity would go into the last. */
static void a_state_that_normalises_to_infinity_is_an_error(void **state)
{
    Fixture *fixture = *state;
    Runner runner = open_on_cpu(fixture);
    Chunk huge = {{FLT_MAX}};
    fixture->observation.state = huge.values;
    expect_no_action((Request){runner.session, .observation = &fixture->observation}, "state",
                     FLT_MAX);
    runner_close(runner);
}

/* Each end is finite, but their distance is not. */
static void widen_range(void *joint, const char *file, const Tensor *tensor)
{
    bool is_low = ends_with(tensor->name, "action.min") || ends_with(tensor->name, "action.q01");
    bool is_high = ends_with(tensor->name, "action.max") || ends_with(tensor->name, "action.q99");
    if (strstr(file, "postprocessor") && (is_low || is_high))
        store_float(tensor->type, (void *)tensor->data, *(size_t *)joint,
                    is_low ? -FLT_MAX : FLT_MAX);
}

static void expect_gripper_refused(const char *name, size_t joint)
{
    Fixture *fixture = fixture_open(name);
    visit_stored_tensors(fixture->folder.text, true, widen_range, &joint);
    Runner runner = open_on_cpu(fixture);
    expect_no_action((Request){runner.session, .observation = &fixture->observation}, "range",
                     FLT_MAX);
    runner_close(runner);
    fixture_close(fixture);
}

static void a_binarised_gripper_hides_no_overflow(void **state)
{
    (void)state;
    expect_gripper_refused("vla_jepa_basic", 6);
    expect_gripper_refused("evo1_options", 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(every_raw_input_is_checked, "act_ensemble_no_images"),
        FIXTURE_TEST(every_raw_input_is_checked, "pi0_basic"),
        FIXTURE_TEST(every_raw_input_is_checked, "pi05_openpi"),
        FIXTURE_TEST(every_raw_input_is_checked, "groot_n17_flat"),
        FIXTURE_TEST(every_raw_input_is_checked, "octo_basic"),
        FIXTURE_TEST(every_prepared_input_is_checked, "act_ensemble_no_images"),
        FIXTURE_TEST(every_prepared_input_is_checked, "smolvla_basic"),
        FIXTURE_TEST(an_overflow_in_the_network_is_an_error, "act_ensemble_no_images"),
        FIXTURE_TEST(a_state_that_normalises_to_infinity_is_an_error, "pi05_openpi"),
        cmocka_unit_test(a_binarised_gripper_hides_no_overflow),
    };
    stand_in_start((StandIn){0});
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return failures +
           (getenv("SINEW_SWEEP") ? run_on_every_fixture(every_raw_input_is_checked) : 0);
}
