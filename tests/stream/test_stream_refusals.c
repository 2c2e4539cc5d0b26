/* Wrong options and observations, and predictions that fail. */
#include <math.h>

#include "support/fixture_edit.h"
#include "support/loop.h"
#include "support/refusal.h"

static void refuses_wrong_options(void **state)
{
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    size_t joints = sinew_model_describe(model)->action_size;
    const float zeros[MAX_JOINTS] = {0};
    const float one[MAX_JOINTS] = {0, 1};
    const float nan[MAX_JOINTS] = {0, NAN};
    const bool motion[MAX_JOINTS] = {false, true};
    const double infinite = INFINITY;
    const struct {
        sinew_stream_options options;
        sinew_status status;
        const char *cause;
    } cases[] = {
        {{.fps = -30}, SINEW_BAD_INPUT, "fps is -30"},
        {{.min_latency = NAN}, SINEW_BAD_INPUT, "min_latency is nan"},
        {{.interval = 6}, SINEW_BAD_INPUT, "a chunk has only 5"},
        {{.seam = (sinew_seam)9}, SINEW_UNSUPPORTED, "unknown seam 9"},
        {{.seam = SINEW_SEAM_GUIDED}, SINEW_UNSUPPORTED, "has no flow solver"},
        {{.guidance.horizon = 3}, SINEW_BAD_INPUT, "guidance would have no effect"},
        {{.blend_rows = 3}, SINEW_BAD_INPUT, "as the seam is an ensemble"},
        {{.ensemble_coefficient = &infinite}, SINEW_BAD_INPUT, "is not finite"},
        {{.low = zeros}, SINEW_BAD_INPUT, "the limits are for 0 joints"},
        {{.joint_count = joints, .low = one, .high = zeros},
         SINEW_BAD_INPUT,
         "joint 2 has a range"},
        {{.joint_count = joints, .high = nan}, SINEW_BAD_INPUT, "joint 2 has a range"},
        {{.joint_count = joints, .low = one, .is_motion = motion}, SINEW_BAD_INPUT, "way to stop"},
        {{.joint_count = joints, .max_step = one}, SINEW_BAD_INPUT, "needs a start_position"},
        {{.joint_count = joints, .max_step = one, .start_position = zeros},
         SINEW_BAD_INPUT,
         "joint 1 has a max_step of 0"},
        {{.joint_count = joints, .start_position = nan}, SINEW_BAD_INPUT, "start_position is not"},
        {{.session = &(sinew_session_options){0}}, SINEW_BAD_INPUT, "sinew_session_options"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        sinew_stream_options options = cases[i].options;
        options.size = sizeof options;
        sinew_stream *stream = NULL;
        sinew_error error;
        sinew_stream_create(model, &options, &stream, &error);
        assert_refusal(&error, cases[i].status, cases[i].cause);
        assert_null(stream);
    }
    sinew_model_free(model);
}

static void expect_refused(const Loop *loop, sinew_observation observation, const char *cause)
{
    sinew_error error;
    sinew_stream_observe(loop->stream, &observation, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, cause);
}

static void refuses_wrong_calls_at_once_and_loses_nothing(void **state)
{
    Loop *loop = loop_open(*state, (sinew_stream_options){0});
    Chunk chunk = chunk_at(loop, 0, 0, NULL);
    loop_start(loop);

    sinew_observation wrong = sensed_at(*state, 1);
    ((float *)wrong.state)[1] = NAN;
    expect_refused(loop, wrong, "state is not finite");

    wrong = sensed_at(*state, 1);
    sinew_frame frame = wrong.frames[0];
    wrong.frames = &frame;
    wrong.frame_count = 1;
    frame.stride = 1;
    expect_refused(loop, wrong, "has a stride of 1");
    frame.camera = "ceiling";
    expect_refused(loop, wrong, "unknown camera \"ceiling\"");
    wrong.wants_normalised_actions = true;
    expect_refused(loop, wrong, "only for sinew_predict");

    sinew_error error;
    Action action;
    sinew_stream_take(loop->stream, action.values, 1, &action.kind, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "the buffer holds 1 floats");
    sinew_stream_reset(loop->stream, chunk.values, 1, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "the position has 1 values");

    expect_row(loop, loop_take(loop), &chunk, 1);
    assert_int_equal(loop_status(loop).observations, 1);
    loop_close(loop);
}

static void reports_a_failed_prediction_once_and_recovers(void **state)
{
    Loop *loop = loop_open(*state, (sinew_stream_options){.seam = SINEW_SEAM_CUT, .interval = 1});
    Chunk first = chunk_at(loop, 0, 0, NULL);
    loop_start(loop);

    sinew_observation taskless = sensed_at(*state, 1);
    taskless.task = NULL;
    assert_int_equal(sinew_stream_observe(loop->stream, &taskless, NULL), SINEW_OK);
    while (loop_status(loop).is_predicting)
        continue;
    expect_row(loop, loop_take(loop), &first, 1);

    /* The call that brings the news still hands its observation in. */
    expect_refused(loop, sensed_at(*state, 2), "missing task");
    assert_int_equal(sinew_stream_wait(loop->stream, NULL), SINEW_OK);
    Chunk next = chunk_at(loop, 2, 2, NULL);
    expect_row(loop, loop_take(loop), &next, 0);
    assert_int_equal(loop_status(loop).failures, 1);
    loop_close(loop);
}

static void actions_that_are_not_finite_never_come_out(void **state)
{
    edit_weight(*state, "model.action_head.bias", NAN);
    Loop *loop = loop_open(*state, (sinew_stream_options){0});
    sinew_error error;
    loop_observe(loop);
    sinew_stream_wait(loop->stream, &error);
    assert_refusal(&error, SINEW_NOT_FINITE, "not finite");
    assert_int_equal(loop_take(loop).kind, SINEW_TICK_WAITING);
    loop_close(loop);
}

static void refuses_a_status_without_its_size(void **state)
{
    Loop *loop = loop_open(*state, (sinew_stream_options){0});
    sinew_error error;
    sinew_stream_describe(loop->stream, &(sinew_stream_status){0}, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "sizeof(sinew_stream_status)");
    sinew_stream_describe(loop->stream, NULL, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "a status");
    loop_close(loop);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(refuses_wrong_options, "act_ensemble_no_images"),
        FIXTURE_TEST(refuses_wrong_calls_at_once_and_loses_nothing, "smolvla_basic"),
        FIXTURE_TEST(reports_a_failed_prediction_once_and_recovers, "smolvla_basic"),
        FIXTURE_TEST(actions_that_are_not_finite_never_come_out, "act_ensemble_no_images"),
        FIXTURE_TEST(refuses_a_status_without_its_size, "act_ensemble_no_images"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
