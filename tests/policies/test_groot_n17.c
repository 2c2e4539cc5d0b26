/* GR00T N1.7's choices, folders and refusals. Its parity is tested with every other policy's. */
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/groups.h"
#include "support/loading.h"
#include "support/refusal.h"

#include <stdio.h>
#include <sys/stat.h>

#define FLAT "groot_n17_flat"
#define GROUPED "groot_n17_grouped"
#define NVIDIA "groot_n17_nvidia"

#define PRE "policy_preprocessor.json"
#define POST "policy_postprocessor.json"
#define PACK "/steps/2/config/"
#define ENCODE "/steps/3/config/"
#define DECODE "/steps/0/config/"
#define SETTINGS "processor_config.json"
#define KWARGS "/processor_kwargs/"
#define MODALITIES KWARGS "modality_configs/"

enum {
    MAX_STATE = 16
};

static Chunk actions_for(const Fixture *fixture, sinew_observation observation)
{
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    Chunk chunk = predict_in_new_session(model, (sinew_session_options){0}, &observation);
    sinew_model_free(model);
    return chunk;
}

static Chunk actions(const Fixture *fixture)
{
    return predict_in_new_model(fixture, (sinew_load_options){0});
}

static void one_of_several_embodiments_must_be_chosen(void **state)
{
    Chunk expected = actions(*state);
    edit_json(*state, SETTINGS, MODALITIES "other_robot", "{}");
    expect_load_refusal(*state, (sinew_load_options){0}, SINEW_BAD_INPUT,
                        "--embodiment: new_embodiment, other_robot");
    expect_load_refusal(*state, (sinew_load_options){.embodiment = "gr1"}, SINEW_BAD_INPUT,
                        "unknown embodiment \"gr1\"");
    expect_load_refusal(*state, (sinew_load_options){.embodiment = "other_robot"}, SINEW_BAD_FILE,
                        "embodiment_id.json gives it no weights");

    sinew_load_options chosen = {.embodiment = "new_embodiment"};
    assert_true(same_bytes(predict_in_new_model(*state, chosen), expected));
}

static void a_fine_tune_may_take_other_weights(void **state)
{
    Chunk own = actions(*state);
    Chunk other =
        predict_in_new_model(*state, (sinew_load_options){.embodiment = "simpler_env_widowx"});
    assert_false(same_bytes(own, other));
    expect_load_refusal(*state, (sinew_load_options){.embodiment = "gr1"}, SINEW_BAD_INPUT,
                        "unknown embodiment \"gr1\"");
    expect_load_refusal(*state, (sinew_load_options){.statistics = "so100"}, SINEW_BAD_INPUT,
                        "--statistics");

    edit_json(*state, PRE, PACK "embodiment_tag", "\"simpler_env_widowx\"");
    assert_true(same_bytes(actions(*state), other));

    /* LeRobot trains the first set for a tag that it does not know. */
    Chunk first =
        predict_in_new_model(*state, (sinew_load_options){.embodiment = "simpler_env_google"});
    edit_json(*state, PRE, PACK "embodiment_tag", "\"gr1\"");
    assert_true(same_bytes(actions(*state), first));
}

/* Halfway from 0 to 1 becomes 0, like the padding that these columns were. */
static void a_state_may_be_wider_than_its_groups(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = actions(fixture);
    float wider[16] = {[14] = 0.5f, [15] = 0.5f};
    memcpy(wider, fixture->observation.state, 14 * sizeof(float));
    fixture->observation.state = wider;
    fixture->observation.state_size = COUNT_OF(wider);
    edit_json(fixture, "config.json", "/input_features/observation.state/shape", "[16]");
    assert_true(same_bytes(actions(fixture), expected));

    wider[15] = 1;
    assert_false(same_bytes(actions(fixture), expected));
}

static void cameras_that_only_the_base_had_are_refused(void **state)
{
    edit_bytes(*state, "config.json", "images.top", "images.old");
    expect_load_refusal(*state, (sinew_load_options){0}, SINEW_BAD_FILE,
                        "observation.images.top was trained on");
}

static void a_base_that_has_moved_can_be_named(void **state)
{
    Chunk expected = actions(*state);
    move_file(*state, "base", "elsewhere");
    expect_load_refusal(*state, (sinew_load_options){0}, SINEW_BAD_FILE, "--base");

    Path wrong = fixture_path(*state, "backbone");
    expect_load_refusal(*state, (sinew_load_options){.base = wrong.text}, SINEW_BAD_FILE,
                        "Gr00tN1d7");
    Path base = fixture_path(*state, "elsewhere");
    assert_true(same_bytes(predict_in_new_model(*state, (sinew_load_options){.base = base.text}),
                           expected));
}

static void the_processor_may_have_its_own_folder(void **state)
{
    Chunk expected = actions(*state);
    assert_int_equal(mkdir(fixture_path(*state, "processor").text, S_IRWXU), 0);
    move_file(*state, SETTINGS, "processor/" SETTINGS);
    move_file(*state, "statistics.json", "processor/statistics.json");
    move_file(*state, "embodiment_id.json", "processor/embodiment_id.json");
    assert_true(same_bytes(actions(*state), expected));
}

static Chunk actions_for_task(const Fixture *fixture, const char *task)
{
    sinew_observation observation = fixture->observation;
    observation.task = task;
    return actions_for(fixture, observation);
}

static void an_absent_task_has_a_default(void **state)
{
    Chunk expected = actions_for_task(*state, "perform the task");
    assert_true(same_bytes(actions_for_task(*state, NULL), expected));
    assert_false(same_bytes(actions_for_task(*state, "perform the tusk"), expected));
}

static Chunk actions_for_first_joint(const Fixture *fixture, float value)
{
    float joints[MAX_STATE];
    sinew_observation observation = fixture->observation;
    observation.state = memcpy(joints, observation.state, observation.state_size * sizeof(float));
    joints[0] = value;
    return actions_for(fixture, observation);
}

static bool clips_the_state(const Fixture *fixture)
{
    return same_bytes(actions_for_first_joint(fixture, 200), actions_for_first_joint(fixture, 300));
}

static void outliers_are_clipped_unless_the_step_says_not(void **state)
{
    assert_true(clips_the_state(*state));
    edit_json(*state, PRE, PACK "clip_outliers", "false");
    assert_false(clips_the_state(*state));
}

static void an_absent_camera_is_left_out(void **state)
{
    Fixture *fixture = *state;
    sinew_observation observation = fixture->observation;
    sinew_frame frame = observation.frames[0];
    observation.frames = &frame;
    observation.frame_count = 1;

    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    sinew_session_options lenient = {.allow_missing_cameras = true};
    Chunk chunk = predict_in_new_session(model, lenient, &observation);
    sinew_model_free(model);

    Path keys = path_format("[\"%s\"]", strrchr(frame.camera, '.') + 1);
    edit_json(fixture, PRE, PACK "video_modality_keys", keys.text);
    assert_true(same_bytes(actions(fixture), chunk));
}

static sinew_error try_long_frames(Fixture *fixture, size_t width, sinew_session_options options)
{
    enum {
        HEIGHT = 20
    };
    sinew_observation observation = fixture->observation;
    sinew_frame frames[MAX_FRAMES];
    for (size_t i = 0; i < observation.frame_count; i++) {
        frames[i] = observation.frames[i];
        frames[i].pixels = fixture_allocate(fixture, width * HEIGHT, 3);
        frames[i].width = i == 0 ? width : HEIGHT;
        frames[i].height = i == 0 ? HEIGHT : width;
    }
    observation.frames = frames;

    Chunk chunk;
    sinew_error error;
    sinew_model *model = load_model(fixture, (sinew_load_options){0});
    sinew_session *session = create_session(model, options);
    sinew_predict(session, &observation, chunk.values, CHUNK_CAPACITY, &error);
    sinew_session_free(session);
    sinew_model_free(model);
    return error;
}

static void frames_that_keep_their_shape_need_room(void **state)
{
    sinew_session_options usual = {0};
    assert_int_equal(try_long_frames(*state, 40, usual).status, SINEW_OK);

    sinew_error error = try_long_frames(*state, 1500, usual);
    assert_refusal(&error, SINEW_BAD_INPUT, "max_frame_width");
    sinew_session_options wide = {.max_frame_width = 1500, .max_frame_height = 20};
    assert_int_equal(try_long_frames(*state, 1500, wide).status, SINEW_OK);
}

static void bad_flat_settings_are_refused(void **state)
{
    static const BadSetting settings[] = {
        {"config.json", "/action_decode_transform", "\"calvin\"", SINEW_UNSUPPORTED, "calvin"},
        {"config.json", "/output_features/action/shape", "[0]", SINEW_BAD_FILE, "shape"},
        {"base/config.json", "/max_state_dim", "4", SINEW_BAD_FILE, "max_state_dim"},
        {"base/config.json", "/max_action_dim", "4", SINEW_BAD_FILE, "max_action_dim"},
        {"base/config.json", "/backbone_embedding_dim", "8", SINEW_BAD_FILE, "44 wide"},
        {PRE, "/steps/2/state_file", "null", SINEW_BAD_FILE, "observation.state.min"},
        {POST, "/steps/0/state_file", "null", SINEW_BAD_FILE, "action.min"},
        {PRE, PACK "language_key", "\"goal\"", SINEW_UNSUPPORTED, "language_key"},
        {PRE, PACK "video_horizon", "11", SINEW_UNSUPPORTED, "video horizon of 11"},
        {PRE, PACK "embodiment_mapping/new_embodiment", "11", SINEW_BAD_FILE, "from 0 to 10"},
        {PRE, ENCODE "image_target_size", "[20]", SINEW_BAD_FILE, "a height and a width"},
        {PRE, "/steps/3/registry_name", "\"to_batch_processor\"", SINEW_BAD_FILE, "vlm_encode"}};
    expect_settings_refused(*state, settings, COUNT_OF(settings));
}

static void bad_grouped_settings_are_refused(void **state)
{
    static const BadSetting settings[] = {
        {POST, DECODE "modality_config/action/action_configs/0/format", "\"XYZ_ROTVEC\"",
         SINEW_UNSUPPORTED, "xyz+rot6d"},
        {POST, DECODE "modality_config/action/action_configs/2/state_key", "\"gripper\"",
         SINEW_BAD_FILE, "group gripper, which has 2 values"},
        {POST, DECODE "raw_stats/relative_action/joints/max", "[[1, 1, 1], [1, 1, 1]]",
         SINEW_BAD_FILE, "max for row 3"},
        {POST, DECODE "raw_stats/action/gripper/q99", "null", SINEW_BAD_FILE, "q99"},
        {POST, DECODE "modality_config/action/modality_keys", "[\"tool\"]", SINEW_BAD_FILE,
         "libero"},
        {POST, DECODE "env_action_dim", "12", SINEW_BAD_FILE, "groups have 13 values"}};
    expect_settings_refused(*state, settings, COUNT_OF(settings));
}

static void nvidias_bad_settings_are_refused(void **state)
{
    static const BadSetting settings[] = {
        {SETTINGS, "/processor_kwargs/exclude_state", "true", SINEW_UNSUPPORTED, "exclude_state"},
        {SETTINGS, MODALITIES "new_embodiment/action/mean_std_embedding_keys", "[\"gripper\"]",
         SINEW_UNSUPPORTED, "mean_std_embedding_keys"},
        {SETTINGS, MODALITIES "new_embodiment/video/modality_keys", "[]", SINEW_UNSUPPORTED,
         "cameras"},
        {"statistics.json", "/new_embodiment", "null", SINEW_BAD_FILE, "new_embodiment"},
        {"statistics.json", "/new_embodiment/state/gripper/min", "[1e60]", SINEW_BAD_FILE,
         "finite"}};
    expect_settings_refused(*state, settings, COUNT_OF(settings));
}

static void nvidias_groups_are_described(void **state)
{
    edit_json(*state, SETTINGS, MODALITIES "new_embodiment/language",
              "{\"modality_keys\": [\"annotation.step\"]}");
    expect_groups(*state, (sinew_load_options){0},
                  "single_arm=5, gripper=1; single_arm=5, gripper=1; annotation.step");
}

static void only_groups_that_cover_a_vector_are_described(void **state)
{
    sinew_load_options usual = {0};
    expect_groups(*state, usual, "joints=3, hand=9, gripper=2; tool=9, gripper=1, joints=3; none");
    edit_json(*state, "config.json", "/input_features/observation.state/shape", "[16]");
    expect_groups(*state, usual, "; tool=9, gripper=1, joints=3; none");
}

static void without_a_target_size_frames_are_cropped_as_in_lerobot(void **state)
{
    edit_json(*state, SETTINGS, KWARGS "image_target_size", "null");
    Chunk usual = actions(*state);
    assert_true(load_warns(*state, (sinew_load_options){0}, "cropped to 230 of 256"));

    edit_json(*state, SETTINGS, KWARGS "image_target_size", "[256, 256]");
    edit_json(*state, SETTINGS, KWARGS "shortest_image_edge", "256");
    edit_json(*state, SETTINGS, KWARGS "crop_fraction", "0.8984375");
    assert_true(same_bytes(actions(*state), usual));
}

static void frames_that_may_differ_from_training_are_warned_of(void **state)
{
    assert_false(load_warns(*state, USUAL_OPTIONS, "frames"));
    edit_json(*state, SETTINGS, KWARGS "letter_box_transform", "false");
    assert_true(load_warns(*state, USUAL_OPTIONS, "not padded to squares"));
    edit_json(*state, SETTINGS, KWARGS "use_albumentations", "false");
    assert_true(load_warns(*state, USUAL_OPTIONS, "resized as in LeRobot"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_state_may_be_wider_than_its_groups, "groot_n17_grouped"),
        FIXTURE_TEST(cameras_that_only_the_base_had_are_refused, "groot_n17_flat"),
        FIXTURE_TEST(one_of_several_embodiments_must_be_chosen, NVIDIA),
        FIXTURE_TEST(frames_that_may_differ_from_training_are_warned_of, NVIDIA),
        FIXTURE_TEST(a_fine_tune_may_take_other_weights, FLAT),
        FIXTURE_TEST(a_base_that_has_moved_can_be_named, GROUPED),
        FIXTURE_TEST(the_processor_may_have_its_own_folder, NVIDIA),
        FIXTURE_TEST(without_a_target_size_frames_are_cropped_as_in_lerobot, NVIDIA),
        FIXTURE_TEST(an_absent_task_has_a_default, FLAT),
        FIXTURE_TEST(outliers_are_clipped_unless_the_step_says_not, FLAT),
        FIXTURE_TEST(an_absent_camera_is_left_out, FLAT),
        FIXTURE_TEST(frames_that_keep_their_shape_need_room, GROUPED),
        FIXTURE_TEST(bad_flat_settings_are_refused, FLAT),
        FIXTURE_TEST(bad_grouped_settings_are_refused, GROUPED),
        FIXTURE_TEST(nvidias_bad_settings_are_refused, NVIDIA),
        FIXTURE_TEST(nvidias_groups_are_described, NVIDIA),
        FIXTURE_TEST(only_groups_that_cover_a_vector_are_described, GROUPED),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
