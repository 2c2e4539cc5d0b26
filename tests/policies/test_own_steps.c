/* A caller that resizes, tokenizes, normalises or unnormalises by itself. */
#include <math.h>

#include "support/caller.h"
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/refusal.h"

typedef struct {
    Runner runner;
    Caller *caller;
    sinew_observation observation;
} Trial;

static Trial begin(const Fixture *fixture)
{
    sinew_model *model =
        load_model(fixture, (sinew_load_options){.precision = SINEW_PRECISION_F32});
    sinew_session *session = create_session(model, (sinew_session_options){.threads = 1});
    return (Trial){
        {model, session}, caller_open(model, fixture->folder.text), fixture->observation};
}

static void end(Trial trial)
{
    caller_close(trial.caller);
    runner_close(trial.runner);
}

static Chunk attempt(const Trial *trial)
{
    sinew_session_reset(trial->runner.session);
    return predict(trial->runner.session, &trial->observation);
}

static void expect_recorded(Fixture *fixture, Chunk chunk, const char *stage)
{
    double error = relative_error(chunk.values, recorded_rows(fixture, stage));
    require(error <= F32_TOLERANCE, "%s is off by %.2e", stage, error);
}

static void expect_refused(const Trial *trial, const char *cause)
{
    Chunk chunk;
    sinew_error error;
    sinew_predict(trial->runner.session, &trial->observation, chunk.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, cause);
}

static void each_step_keeps_the_bytes(void **state)
{
    Fixture *fixture = *state;
    Trial trial = begin(fixture);
    Chunk expected = attempt(&trial);

    caller_tokenize(trial.caller, &trial.observation);
    caller_make_floats(trial.caller, &trial.observation);
    assert_true(same_bytes(attempt(&trial), expected));

    caller_normalise_state(trial.caller, &trial.observation);
    if (sinew_model_describe(trial.runner.model)->has_relative_actions)
        expect_refused(&trial, "needs the state in the robot's units");
    else
        assert_true(same_bytes(attempt(&trial), expected));

    trial.observation.wants_normalised_actions = true;
    Chunk chunk = attempt(&trial);
    expect_recorded(fixture, chunk, "stage.normalised_actions");
    caller_unnormalise(trial.caller, fixture->observation.state, chunk.values);
    assert_true(same_bytes(chunk, expected));
    end(trial);
}

static void the_gripper_can_stay_continuous(void **state)
{
    Fixture *fixture = *state;
    Trial trial = begin(fixture);
    Chunk binary = attempt(&trial);
    trial.observation.wants_continuous_gripper = true;
    Chunk continuous = attempt(&trial);
    end(trial);

    edit_json(fixture, "config.json", "/binarize_gripper", "false");
    trial = begin(fixture);
    assert_true(same_bytes(attempt(&trial), continuous));
    assert_false(same_bytes(binary, continuous));
    end(trial);
}

static void groots_gripper_can_stay_as_trained(void **state)
{
    Trial trial = begin(*state);
    Chunk converted = attempt(&trial);
    trial.observation.wants_continuous_gripper = true;
    Chunk continuous = attempt(&trial);
    end(trial);

    edit_json(*state, "config.json", "/action_decode_transform", "\"none\"");
    trial = begin(*state);
    assert_true(same_bytes(attempt(&trial), continuous));
    assert_false(same_bytes(converted, continuous));
    end(trial);
}

static void expect_cropped_once(Fixture *fixture, Trial trial)
{
    Chunk once = attempt(&trial);
    expect_recorded(fixture, once, "stage.actions");
    trial.observation.has_resized_frames = false;
    assert_false(same_bytes(attempt(&trial), once));
    end(trial);
}

static void resized_frames_are_not_cropped_again(void **state)
{
    Trial trial = begin(*state);
    caller_resize(trial.caller, &trial.observation);
    expect_cropped_once(*state, trial);
}

static void recorded_views_are_not_cropped_again(void **state)
{
    Trial trial = begin(*state);
    take_recorded_views(*state, trial.runner.model, &trial.observation);
    expect_cropped_once(*state, trial);
}

static void resized_frames_are_not_shrunk(void **state)
{
    Fixture *fixture = *state;
    for (size_t i = 0; i < fixture->observation.frame_count; i++)
        fixture->frames[i].width = fixture->frames[i].height = 10;
    Trial trial = begin(fixture);
    Chunk shrunk = attempt(&trial);
    trial.observation.has_resized_frames = true;
    Chunk kept = attempt(&trial);
    end(trial);

    edit_json(fixture, "config.json", "/resize_images_to", "null");
    trial = begin(fixture);
    assert_true(same_bytes(attempt(&trial), kept));
    assert_false(same_bytes(shrunk, kept));
    end(trial);
}

static void a_crop_must_have_its_size(void **state)
{
    Trial trial = begin(*state);
    trial.observation.has_resized_frames = true;
    expect_refused(&trial, "is 59 x 97, but the policy's crop is 66 x 36");
    end(trial);
}

static void a_frame_that_was_not_resized_is_named(void **state)
{
    enum {
        SIDE = 400
    };
    Fixture *fixture = *state;
    const uint8_t *black = fixture_allocate(fixture, (size_t)SIDE * SIDE, 3);
    for (size_t i = 0; i < fixture->observation.frame_count; i++)
        fixture->frames[i] = (sinew_frame){fixture->frames[i].camera, black, SIDE, SIDE, 0, 0};
    Trial trial = begin(fixture);
    trial.observation.has_resized_frames = true;
    expect_refused(&trial, "400 x 400 is given as already resized");
    end(trial);
}

static void spelt_out_pictures_must_match(void **state)
{
    Fixture *fixture = *state;
    Trial trial = begin(fixture);
    caller_tokenize(trial.caller, &trial.observation);
    assert_true(trial.observation.token_count > recorded_rows(fixture, "stage.tokens").rows);

    int32_t *tokens = (int32_t *)trial.observation.tokens;
    size_t first = 0;
    while (tokens[first] != tokens[first + 1] || tokens[first] != tokens[first + 2])
        first++;
    tokens[first] = tokens[first - 1];
    expect_refused(&trial, "23 picture tokens for 4 pictures, which take 24");
    end(trial);
}

static void cameras_are_listed_in_the_order_seen(void **state)
{
    sinew_model *model = load_model(*state, (sinew_load_options){0});
    const sinew_model_info *info = sinew_model_describe(model);
    assert_string_equal(info->cameras[0]->name, "observation.images.zenith");
    assert_string_equal(info->cameras[1]->name, "observation.images.image2");
    assert_true(info->has_relative_actions);
    sinew_model_free(model);
}

static void faults_are_named(void **state)
{
    Trial trial = begin(*state);
    sinew_observation *observation = &trial.observation;
    caller_tokenize(trial.caller, observation);
    caller_make_floats(trial.caller, observation);
    observation->task = "pick";
    expect_refused(&trial, "not as both");
    observation->task = NULL;

    Chunk chunk;
    sinew_error error;
    observation->wants_normalised_actions = true;
    sinew_next_action(trial.runner.session, observation, chunk.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "wants_normalised_actions");

    sinew_frame *frame = (sinew_frame *)observation->frames;
    ((float *)frame->pixels)[2 * frame->width * 3 - 1] = INFINITY;
    expect_refused(&trial, "not finite in row 2");
    frame->pixels++;
    expect_refused(&trial, "not aligned");
    frame->stride = frame->width * 3;
    expect_refused(&trial, "stride");
    end(trial);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(each_step_keeps_the_bytes, "act_renamed_relative"),
        FIXTURE_TEST(each_step_keeps_the_bytes, "diffusion_basic"),
        FIXTURE_TEST(each_step_keeps_the_bytes, "evo1_basic"),
        FIXTURE_TEST(each_step_keeps_the_bytes, "groot_n15_nvidia"),
        FIXTURE_TEST(each_step_keeps_the_bytes, "groot_n17_grouped"),
        FIXTURE_TEST(each_step_keeps_the_bytes, "pi05_openpi"),
        FIXTURE_TEST(each_step_keeps_the_bytes, "pi0_basic"),
        FIXTURE_TEST(each_step_keeps_the_bytes, "smolvla_basic"),
        FIXTURE_TEST(each_step_keeps_the_bytes, "vla_jepa_options"),
        FIXTURE_TEST(the_gripper_can_stay_continuous, "evo1_options"),
        FIXTURE_TEST(groots_gripper_can_stay_as_trained, "groot_n17_flat"),
        FIXTURE_TEST(groots_gripper_can_stay_as_trained, "groot_n17_grouped"),
        FIXTURE_TEST(resized_frames_are_not_cropped_again, "diffusion_basic"),
        FIXTURE_TEST(resized_frames_are_not_cropped_again, "groot_n17_grouped"),
        FIXTURE_TEST(recorded_views_are_not_cropped_again, "groot_n15_nvidia"),
        FIXTURE_TEST(resized_frames_are_not_shrunk, "vla_jepa_options"),
        FIXTURE_TEST(a_crop_must_have_its_size, "diffusion_basic"),
        FIXTURE_TEST(a_frame_that_was_not_resized_is_named, "groot_n17_grouped"),
        FIXTURE_TEST(a_frame_that_was_not_resized_is_named, "vla_jepa_options"),
        FIXTURE_TEST(spelt_out_pictures_must_match, "groot_n17_grouped"),
        FIXTURE_TEST(cameras_are_listed_in_the_order_seen, "groot_n17_grouped"),
        FIXTURE_TEST(faults_are_named, "smolvla_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
