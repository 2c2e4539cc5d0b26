/* GR00T N1.5's own options, files and refusals. The shared tests compare it with upstream. */
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/groups.h"
#include "support/loading.h"
#include "support/refusal.h"

#define BASIC "groot_n15_basic"
#define NVIDIA "groot_n15_nvidia"

#define CONFIG "config.json"
#define BASE "base/config.json"
#define EAGLE "eagle/config.json"
#define PREPROCESSOR "policy_preprocessor.json"
#define METADATA "experiment_cfg/metadata.json"
#define PACKING "/steps/2/config/"
#define HEAD "/action_head_cfg/"
#define DIT HEAD "diffusion_model_cfg/"

/* `variants.safetensors` holds upstream's actions for each of these changes. */
static void expect_variant(Fixture *fixture, sinew_load_options options, const char *name)
{
    options.precision = SINEW_PRECISION_F32;
    sinew_model *model = load_model(fixture, options);
    sinew_session_options session = {.threads = 1, .allow_missing_cameras = true};
    Chunk chunk = predict_in_new_session(model, session, &fixture->observation);
    sinew_model_free(model);

    double error = relative_error(chunk.values, stored_rows(fixture, "variants.safetensors", name));
    require(error <= F32_TOLERANCE, "%s is off by %.2e", name, error);
    assert_true(relative_error(chunk.values, recorded_rows(fixture, "stage.actions")) >
                10 * F32_TOLERANCE);
}

static void other_choices_match_lerobot(void **state)
{
    Fixture *fixture = *state;
    expect_variant(fixture, (sinew_load_options){.solver_steps = 3}, "three_steps");
    expect_variant(fixture, (sinew_load_options){.embodiment = "gr1"}, "gr1");

    sinew_observation whole = fixture->observation;
    fixture->observation.task = NULL;
    expect_variant(fixture, USUAL_OPTIONS, "no_task");

    fixture->observation = whole;
    fixture->observation.frames = &whole.frames[strstr(whole.frames[0].camera, "hand") ? 0 : 1];
    fixture->observation.frame_count = 1;
    expect_variant(fixture, USUAL_OPTIONS, "hand_only");
}

static void an_unmapped_tag_has_the_first_weights(void **state)
{
    edit_json(*state, PREPROCESSOR, PACKING "embodiment_tag", "\"my_arm\"");
    expect_variant(*state, USUAL_OPTIONS, "my_arm");
    assert_true(load_warns(*state, USUAL_OPTIONS, "my_arm is not in the embodiment_mapping"));
}

static void cameras_go_by_their_renamed_names(void **state)
{
    Fixture *fixture = *state;
    const char *saved = "{\"observation.images.hand\": \"observation.images.wrist\", "
                        "\"observation.images.front\": \"observation.images.zenith\"}";
    const char *first = fixture->frames[0].camera;
    fixture->frames[0].camera = fixture->frames[1].camera;
    fixture->frames[1].camera = first;
    Chunk swapped = predict_in_new_model(fixture, USUAL_OPTIONS);

    fixture->frames[1].camera = fixture->frames[0].camera;
    fixture->frames[0].camera = first;
    assert_false(same_bytes(predict_in_new_model(fixture, USUAL_OPTIONS), swapped));
    edit_json(fixture, PREPROCESSOR, "/steps/0/config/rename_map", saved);
    assert_true(same_bytes(predict_in_new_model(fixture, USUAL_OPTIONS), swapped));
}

static void cameras_that_only_the_base_had_are_refused(void **state)
{
    edit_bytes(*state, CONFIG, "images.front", "images.older");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE,
                        "observation.images.front was trained on");
}

static void the_chunk_is_the_heads(void **state)
{
    assert_false(load_warns(*state, USUAL_OPTIONS, ""));
    edit_json(*state, CONFIG, "/n_action_steps", "3");
    assert_true(load_warns(*state, USUAL_OPTIONS, "sinew acts on the first"));

    sinew_model *model = load_model(*state, USUAL_OPTIONS);
    assert_int_equal(sinew_model_describe(model)->chunk_size, 7);
    assert_int_equal(sinew_model_describe(model)->action_steps, 3);
    sinew_model_free(model);
}

static double projection_work(Fixture *fixture, size_t steps, const char *task)
{
    fixture->observation.task = task;
    return projection_arithmetic(fixture, (sinew_load_options){.solver_steps = steps});
}

static void no_step_projects_the_context_again(void **state)
{
    const char *longer = "wait until the belt has stopped";
    double extra = projection_work(*state, 1, longer) - projection_work(*state, 1, "wait");
    assert_true(extra > 0);
    assert_true(projection_work(*state, 3, longer) - projection_work(*state, 3, "wait") == extra);
}

static void its_companions_may_be_elsewhere(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = predict_in_new_model(fixture, USUAL_OPTIONS);
    Path base = fixture_path(fixture, "moved");
    move_file(fixture, "base", "moved");
    expect_load_refusal(fixture, USUAL_OPTIONS, SINEW_BAD_FILE, "--base");

    sinew_load_options options = {.base = base.text};
    assert_true(same_bytes(predict_in_new_model(fixture, options), expected));

    move_file(fixture, "eagle", "moved/eagle");
    expect_load_refusal(fixture, options, SINEW_BAD_FILE, "the tokenizer \"eagle\"");
    setenv("HF_LEROBOT_HOME", base.text, true);
    Chunk from_home = predict_in_new_model(fixture, options);
    unsetenv("HF_LEROBOT_HOME");
    assert_true(same_bytes(from_home, expected));

    Path eagle = fixture_path(fixture, "moved/eagle");
    options.backbone = eagle.text;
    assert_true(same_bytes(predict_in_new_model(fixture, options), expected));
}

static void its_steps_tell_it_from_n17(void **state)
{
    Chunk expected = predict_in_new_model(*state, USUAL_OPTIONS);
    edit_json(*state, CONFIG, "/tokenizer_assets_repo", "null");
    assert_true(same_bytes(predict_in_new_model(*state, USUAL_OPTIONS), expected));
}

static void refuses_what_it_cannot_honour(void **state)
{
    static const BadSetting damages[] = {
        {BASE, DIT "activation_fn", "\"swiglu\"", SINEW_UNSUPPORTED, "activation_fn"},
        {BASE, DIT "num_layers", "3", SINEW_BAD_FILE, "transformer_blocks.3."},
        {BASE, DIT "attention_head_dim", "12", SINEW_BAD_FILE, "input_embedding_dim"},
        {BASE, HEAD "max_seq_len", "6", SINEW_BAD_FILE, "at least action_horizon"},
        {BASE, HEAD "max_num_embodiments", "31", SINEW_BAD_FILE, "new_embodiment is 31"},
        {BASE, HEAD "vl_self_attention_cfg/positional_embeddings", "\"sinusoidal\"",
         SINEW_UNSUPPORTED, "positional_embeddings"},
        {BASE, "/backbone_cfg/select_layer", "4", SINEW_BAD_FILE, "the backbone has 3 layers"},
        {BASE, "/backbone_cfg/reproject_vision", "true", SINEW_UNSUPPORTED, "reproject_vision"},
        {CONFIG, "/base_model_path", "\"nvidia/GR00T-N1.5-3B\"", SINEW_BAD_FILE, "max_state_dim"},
        {CONFIG, "/output_features/action/shape", "[6]", SINEW_BAD_FILE, "statistics have 5"},
        {EAGLE, "/select_layer", "-2", SINEW_UNSUPPORTED, "select_layer"},
        {EAGLE, "/use_llm_lora", "8", SINEW_UNSUPPORTED, "use_llm_lora"},
        {EAGLE, "/use_pixel_shuffle", "true", SINEW_BAD_FILE, "downsample_ratio"},
        {EAGLE, "/image_token_index", "7", SINEW_BAD_FILE, "image_token_index"},
        {EAGLE, "/text_config/architectures", "[\"Phi3\"]", SINEW_UNSUPPORTED, "architectures"},
        {"eagle/preprocessor_config.json", "/pad_during_tiling", "true", SINEW_UNSUPPORTED,
         "pad_during_tiling"},
        {"eagle/preprocessor_config.json", "/size/width", "28", SINEW_BAD_FILE, "size"},
        {"eagle/processor_config.json", "/tokens_per_tile", "8", SINEW_BAD_FILE, "tokens_per_tile"},
        {"eagle/processor_config.json", "/image_placeholder", "\"view\"", SINEW_UNSUPPORTED,
         "<view-1>"},
        {"eagle/tokenizer_config.json", "/tokenizer_class", "\"GPT2Tokenizer\"", SINEW_UNSUPPORTED,
         "needs its tokenizer.json"},
        {PREPROCESSOR, PACKING "language_key", "\"goal\"", SINEW_UNSUPPORTED, "language_key"},
        {PREPROCESSOR, "/steps/2/state_file", "null", SINEW_BAD_FILE, "missing statistics"},
        {PREPROCESSOR, "/steps/4/registry_name", "\"device_processor\"", SINEW_BAD_FILE,
         "groot_eagle_collate_v3"}};
    expect_settings_refused(*state, damages, COUNT_OF(damages));
    expect_load_refusal(*state, (sinew_load_options){.embodiment = "gr2"}, SINEW_BAD_INPUT,
                        "new_embodiment, oxe_droid");
    expect_load_refusal(*state, (sinew_load_options){.statistics = "so100"}, SINEW_BAD_INPUT,
                        "only one");

    edit_bytes(*state, "eagle/merges.txt", "ub e", "ub_e");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE, "merges.txt: line 7");
}

static void a_task_may_not_add_picture_tokens(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    fixture->observation.task = "see <IMG_CONTEXT>";

    Chunk chunk;
    sinew_error error;
    sinew_predict(runner.session, &fixture->observation, chunk.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "the task may have none");
    runner_close(runner);
}

/* ---- NVIDIA's folders ---- */

static void several_embodiments_need_a_choice(void **state)
{
    Chunk expected = predict_in_new_model(*state, USUAL_OPTIONS);
    edit_json(*state, METADATA, "/oxe_droid", "{}");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_INPUT, "--embodiment: gr1, oxe_droid");
    expect_load_refusal(*state, (sinew_load_options){.embodiment = "so100"}, SINEW_BAD_INPUT,
                        "has: gr1, oxe_droid");
    assert_true(same_bytes(predict_in_new_model(*state, (sinew_load_options){.embodiment = "gr1"}),
                           expected));

    edit_json(*state, METADATA, "/my_arm", "{}");
    expect_load_refusal(*state, (sinew_load_options){.embodiment = "my_arm"}, SINEW_UNSUPPORTED,
                        "which weights the embodiment my_arm has");
}

static void several_data_configs_need_a_choice(void **state)
{
    Chunk expected = predict_in_new_model(*state, USUAL_OPTIONS);
    assert_true(
        load_warns(*state, USUAL_OPTIONS, "state left_arm, right_arm, left_hand, right_hand"));

    edit_json(*state, METADATA, "/gr1/statistics/state/waist", "{\"min\": [0], \"max\": [1]}");
    edit_json(*state, METADATA, "/gr1/statistics/action/waist", "{\"min\": [0], \"max\": [1]}");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_INPUT,
                        "--statistics: fourier_gr1_arms_only, fourier_gr1_arms_waist, min_max");
    expect_load_refusal(*state, (sinew_load_options){.statistics = "so100"}, SINEW_BAD_INPUT,
                        "does not fit the data config so100");

    sinew_load_options options = {.statistics = "fourier_gr1_arms_only"};
    assert_true(same_bytes(predict_in_new_model(*state, options), expected));
}

static void any_other_robot_is_scaled_as_listed(void **state)
{
    Fixture *fixture = *state;
    expect_variant(fixture, (sinew_load_options){.statistics = "min_max"}, "min_max");

    /* Other cameras alone do not tell whether the state went in as sines. */
    Chunk as_sines = predict_in_new_model(fixture, USUAL_OPTIONS);
    edit_bytes(fixture, METADATA, "ego_view", "top_view");
    fixture->frames[0].camera = "top_view";
    expect_load_refusal(fixture, USUAL_OPTIONS, SINEW_BAD_INPUT, "fourier_gr1_arms_only, min_max");
    sinew_load_options chosen = {.statistics = "fourier_gr1_arms_only"};
    assert_true(same_bytes(predict_in_new_model(fixture, chosen), as_sines));
    chosen.base = ".";
    expect_load_refusal(fixture, chosen, SINEW_BAD_INPUT, "--base is for");

    /* Its statistics and modalities, of the state and of the action. */
    for (size_t i = 0; i < 4; i++)
        edit_bytes(fixture, METADATA, "right_hand", "right_claw");
    expect_variant(fixture, USUAL_OPTIONS, "min_max");

    static const BadSetting damages[] = {
        {METADATA, "/gr1/modalities/state/left_arm/rotation_type", "\"euler_angles_rpy\"",
         SINEW_UNSUPPORTED, "state.left_arm has a rotation_type"},
        {METADATA, "/gr1/statistics/action/left_arm/max", "[1]", SINEW_BAD_FILE, "of one length"},
        {METADATA, "/gr1/statistics/state/left_hand/min", "[null]", SINEW_BAD_FILE, "finite"},
        {METADATA, "/gr1/statistics/action/legs", "{\"min\": [0,0,0,0], \"max\": [1,1,1,1]}",
         SINEW_BAD_FILE, "the action 12"},
        {METADATA, "/gr1/modalities/video", "{}", SINEW_BAD_FILE, "video"}};
    expect_settings_refused(fixture, damages, COUNT_OF(damages));
}

#define SPREAD "{'min': [-1], 'max': [1], 'mean': [0.05], 'std': [0.3]}"
#define LIBERO_JOINTS                                                                              \
    "{'x': " SPREAD ", 'y': " SPREAD ", 'z': " SPREAD ", 'roll': " SPREAD ", 'pitch': " SPREAD     \
    ", 'yaw': " SPREAD ", 'gripper': " SPREAD "}"

static void liberos_motion_may_be_scaled_by_its_deviation(void **state)
{
    const size_t joints = 7;
    Fixture *fixture = *state;
    fixture->observation.state_size = joints;
    edit_json(fixture, METADATA, "/gr1/statistics/state", LIBERO_JOINTS);
    edit_json(fixture, METADATA, "/gr1/statistics/action", LIBERO_JOINTS);
    expect_load_refusal(fixture, USUAL_OPTIONS, SINEW_BAD_INPUT, "libero_mean_std, min_max");

    /* A range from -1 to 1 leaves the policy's own values. */
    Chunk own = predict_in_new_model(fixture, (sinew_load_options){.statistics = "min_max"});
    sinew_load_options by_deviation = {.statistics = "libero_mean_std"};
    Chunk scaled = predict_in_new_model(fixture, by_deviation);
    for (size_t i = 0; i < 2 * joints; i++) {
        bool is_gripper = i % joints == joints - 1;
        double expected = is_gripper ? own.values[i] : own.values[i] * 0.3 + 0.05;
        assert_float_equal(scaled.values[i], expected, 1e-6);
    }

    edit_json(fixture, METADATA, "/gr1/statistics/action/yaw/std", "null");
    expect_load_refusal(fixture, by_deviation, SINEW_BAD_FILE, "std");
    edit_json(fixture, METADATA, "/gr1/modalities/video", "{'image': {}, 'wrist_image': {}}");
    expect_load_refusal(fixture, USUAL_OPTIONS, SINEW_BAD_INPUT,
                        "libero, libero_mean_std, min_max");
}

static void nvidias_default_task_is_its_own(void **state)
{
    Fixture *fixture = *state;
    fixture->observation.task = NULL;
    Chunk chunk = predict_in_new_model(fixture, USUAL_OPTIONS);
    fixture->observation.task = "Perform the default behavior.";
    assert_true(same_bytes(predict_in_new_model(fixture, USUAL_OPTIONS), chunk));
}

static void its_groups_are_described(void **state)
{
    expect_groups(*state, USUAL_OPTIONS,
                  "left_arm=3, right_arm=2, left_hand=1, right_hand=2; "
                  "left_arm=3, right_arm=2, left_hand=1, right_hand=2; none");
    expect_groups(*state, (sinew_load_options){.statistics = "min_max"},
                  "left_arm=3, left_hand=1, right_arm=2, right_hand=2; "
                  "left_arm=3, left_hand=1, right_arm=2, right_hand=2; none");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(other_choices_match_lerobot, BASIC),
        FIXTURE_TEST(an_unmapped_tag_has_the_first_weights, BASIC),
        FIXTURE_TEST(cameras_go_by_their_renamed_names, BASIC),
        FIXTURE_TEST(cameras_that_only_the_base_had_are_refused, BASIC),
        FIXTURE_TEST(the_chunk_is_the_heads, BASIC),
        FIXTURE_TEST(no_step_projects_the_context_again, BASIC),
        FIXTURE_TEST(its_companions_may_be_elsewhere, BASIC),
        FIXTURE_TEST(its_steps_tell_it_from_n17, BASIC),
        FIXTURE_TEST(refuses_what_it_cannot_honour, BASIC),
        FIXTURE_TEST(a_task_may_not_add_picture_tokens, BASIC),
        FIXTURE_TEST(several_embodiments_need_a_choice, NVIDIA),
        FIXTURE_TEST(several_data_configs_need_a_choice, NVIDIA),
        FIXTURE_TEST(any_other_robot_is_scaled_as_listed, NVIDIA),
        FIXTURE_TEST(liberos_motion_may_be_scaled_by_its_deviation, NVIDIA),
        FIXTURE_TEST(nvidias_default_task_is_its_own, NVIDIA),
        FIXTURE_TEST(its_groups_are_described, NVIDIA),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
