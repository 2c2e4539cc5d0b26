/* Folders as training and people leave them. Each change must give the original's actions. */
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/loading.h"
#include "support/refusal.h"
#include "support/temporary.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/statistics.h"
#include "text/auto.h"

#define CONFIG "config.json"
#define PREPROCESSOR "policy_preprocessor.json"
#define TOKENIZER_NAME "/steps/3/config/tokenizer_name"

static Chunk actions(const Fixture *fixture)
{
    return predict_in_new_model(fixture, (sinew_load_options){0});
}

static void the_statistics_give_an_inherited_state_size(void **state)
{
    Chunk expected = actions(*state);
    edit_json(*state, CONFIG, "/input_features/observation.state/shape", "[4]");
    assert_true(same_bytes(actions(*state), expected));
}

static void smolvla_passes_over_an_environment_state(void **state)
{
    Chunk expected = actions(*state);
    edit_json(*state, CONFIG, "/input_features/observation.environment_state",
              "{\"type\": \"ENV\", \"shape\": [3]}");
    assert_true(same_bytes(actions(*state), expected));
}

static void a_camera_may_be_renamed_to_a_placeholder(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = actions(fixture);
    char *text = read_whole_file(fixture_path(fixture, CONFIG).text, NULL);
    char *key = strstr(text, "images.top");
    FILE *file = fopen(fixture_path(fixture, CONFIG).text, "w");
    require(key && file, "cannot edit the config");
    fprintf(file, "%.*simages.empty_camera_0%s", (int)(key - text), text,
            key + strlen("images.top"));
    fclose(file);
    free(text);

    edit_json(fixture, CONFIG, "/empty_cameras", "1");
    edit_json(fixture, PREPROCESSOR, "/steps/0/config/rename_map",
              "{\"observation.images.top\": \"observation.images.empty_camera_0\"}");
    assert_true(same_bytes(actions(fixture), expected));
}

static void statistics_under_the_robots_name_are_not_applied(void **state)
{
    static const char *const statistics[] = {"mean", "std", "min", "max", "q01", "q10"};
    Fixture *fixture = *state;
    edit_json(fixture, PREPROCESSOR, "/steps/4/config/normalize_observation_keys",
              "[\"observation.state\", \"observation.images.camera1\", "
              "\"observation.images.camera2\"]");
    Chunk expected = actions(fixture);
    assert_true(largest_difference(expected.values, recorded_rows(fixture, "stage.actions")) >
                1e-2);

    edit_json(fixture, PREPROCESSOR, "/steps/4/config/normalize_observation_keys", "null");
    edit_json(fixture, PREPROCESSOR, "/steps/0/config/rename_map",
              "{\"observation.images.earlier\": \"observation.images.camera3\", "
              "\"observation.images.right\": \"observation.images.camera1\"}");
    for (size_t i = 0; i < COUNT_OF(statistics); i++)
        edit_bytes(fixture, "policy_preprocessor_step_4_normalizer_processor.safetensors",
                   path_format("camera3.%s", statistics[i]).text,
                   path_format("earlier.%s", statistics[i]).text);
    for (size_t i = 0; i < fixture->observation.frame_count; i++)
        if (strstr(fixture->frames[i].camera, "left"))
            fixture->frames[i].camera = "earlier";
    assert_true(same_bytes(actions(fixture), expected));
}

static void the_backbone_is_found_wherever_it_is(void **state)
{
    static const char *const cache[] = {"models--lab--eye", "models--lab--eye/refs",
                                        "models--lab--eye/snapshots"};
    Fixture *fixture = *state;
    Chunk expected = actions(fixture);
    edit_json(fixture, CONFIG, "/vlm_model_name", "\"lab/eye\"");
    edit_json(fixture, PREPROCESSOR, TOKENIZER_NAME, "\"lab/eye\"");
    setenv("HF_HUB_CACHE", fixture->folder.text, 1);
    assert_non_null(strstr(try_loading(fixture->folder.text, (sinew_load_options){0}).message,
                           "hf download lab/eye"));

    Path chosen = fixture_path(fixture, "backbone");
    assert_true(same_bytes(
        predict_in_new_model(fixture, (sinew_load_options){.backbone = chosen.text}), expected));

    move_file(fixture, "backbone", "tokenizer");
    assert_true(same_bytes(actions(fixture), expected));

    for (size_t i = 0; i < COUNT_OF(cache); i++)
        mkdir(fixture_path(fixture, cache[i]).text, 0700);
    write_whole_file(fixture_path(fixture, "models--lab--eye/refs/main").text, "f00d", 4);
    move_file(fixture, "tokenizer", "models--lab--eye/snapshots/f00d");
    assert_true(same_bytes(actions(fixture), expected));
}

static void the_usual_tokenizers_settings_are_known(void **state)
{
    (void)state;
    Error error = {0};
    Json known =
        tokenizer_settings("/none/tokenizer.json", "/data/SmolVLM2-500M-Video-Instruct", &error);
    assert_string_equal(json_text(json_field(known, "truncation_side"), ""), "left");
    assert_null(tokenizer_settings("/none/tokenizer.json", "lab/eye", &error).value);
    json_close(known);
}

static void only_the_folders_own_weights_may_stand_for_it(void **state)
{
    const Fixture *fixture = *state;
    sinew_load_options defaults = {0};
    assert_int_equal(try_loading(fixture_path(fixture, "model.safetensors").text, defaults).status,
                     SINEW_OK);
    assert_int_equal(
        try_loading(fixture_path(fixture, "recording.safetensors").text, defaults).status,
        SINEW_BAD_FILE);
}

static sinew_status load_status(Path folder)
{
    return try_loading(folder.text, (sinew_load_options){0}).status;
}

static void a_training_run_stands_for_its_latest_policy(void **state)
{
    static const char *const folders[] = {"", "/9", "/9/pretrained_model", "/010", "/020"};
    const Fixture *fixture = *state;
    Path run = temporary_folder();
    Path steps = path_format("%s/checkpoints", run.text);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        assert_int_equal(mkdir(path_format("%s%s", steps.text, folders[i]).text, 0700), 0);

    /* Only step 10 can be loaded. Step 20 has not been written yet. */
    write_whole_file(path_format("%s/9/pretrained_model/config.json", steps.text).text, "{}", 2);
    copy_folder(fixture->folder.text, path_format("%s/010/pretrained_model", steps.text).text);
    assert_int_equal(load_status(path_format("%s/010", steps.text)), SINEW_OK);
    assert_int_equal(load_status(steps), SINEW_OK);
    assert_int_equal(load_status(run), SINEW_OK);

    Path last = path_format("%s/last", steps.text);
    assert_int_equal(symlink("9", last.text), 0);
    assert_non_null(strstr(try_loading(run.text, (sinew_load_options){0}).message, "/last/"));
    unlink(last.text);
    remove_folder(run.text);
}

static Chunk actions_renamed(const Fixture *fixture, const char *map)
{
    return predict_in_new_model(fixture, (sinew_load_options){.rename = map});
}

/* The saved map takes left to camera3 and right to camera1. Frames are camera2, left, right. */
static void the_users_names_replace_the_saved_ones(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = actions(fixture);
    assert_false(same_bytes(actions_renamed(fixture, "left=camera1,right=camera3"), expected));

    fixture->frames[1].camera = "right";
    fixture->frames[2].camera = "observation.images.top";
    assert_true(same_bytes(actions_renamed(fixture, "right=camera3,top=camera1"), expected));
    assert_true(same_bytes(
        actions_renamed(fixture, "{\"observation.images.right\": \"observation.images.camera3\", "
                                 "\"observation.images.top\": \"observation.images.camera1\"}"),
        expected));
}

static void renaming_leaves_what_training_had(void **state)
{
    sinew_model *model = load_model(*state, (sinew_load_options){.rename = "{}"});
    const sinew_camera_info *const *cameras = sinew_model_describe(model)->cameras;
    assert_null(cameras[1]->alias);
    assert_true(cameras[0]->is_optional && !cameras[1]->is_optional);
    sinew_model_free(model);
}

static void choices_that_do_not_fit_are_refused(void **state)
{
    static const struct {
        sinew_load_options options;
        const char *cause;
    } choices[] = {{{.rename = "a=side"}, "unknown camera \"side\"; the policy has: observation"},
                   {{.rename = "a=top,b=top"}, "gives top two cameras"},
                   {{.rename = "a=top,a=front"}, "renames a twice"},
                   {{.rename = "a=top,"}, "takes pairs"},
                   {{.rename = "{\"a\": 1}"}, "--rename"},
                   {{.rename = "{"}, "--rename"},
                   {{.embodiment = "gr1"}, "smolvla serves one"},
                   {{.trained_with = "4"}, "such as 0.4"},
                   {{.trained_with = "0.4x"}, "such as 0.4"}};
    const Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        expect_load_refusal(fixture, choices[i].options, SINEW_BAD_INPUT, choices[i].cause);
    }
}

static void unknown_options_share_one_warning(void **state)
{
    for (int i = 0; i < 20; i++)
        edit_json(*state, "config.json", path_format("/fork_%d", i).text, "1");

    sinew_model *model = load_model(*state, (sinew_load_options){0});
    const sinew_model_info *info = sinew_model_describe(model);
    assert_int_equal(info->warning_count, 1);
    assert_non_null(strstr(info->warnings[0], "fork_0, fork_1"));
    sinew_model_free(model);
}

static void a_policy_without_a_base_refuses_one(void **state)
{
    const Fixture *fixture = *state;
    expect_load_refusal(fixture, (sinew_load_options){.base = "."}, SINEW_BAD_INPUT,
                        "--base is for");
}

typedef struct {
    double reached, cancel_at;
} Progress;

static bool follow(void *context, double fraction)
{
    Progress *progress = context;
    assert_true(fraction > progress->reached && fraction <= 1);
    progress->reached = fraction;
    return fraction < progress->cancel_at;
}

static void loading_reports_progress_and_can_be_cancelled(void **state)
{
    const Fixture *fixture = *state;
    Progress progress = {0, 2};
    sinew_load_options options = {.progress = follow, .progress_context = &progress};
    assert_int_equal(try_loading(fixture->folder.text, options).status, SINEW_OK);
    assert_true(progress.reached == 1);

    progress = (Progress){0, 0.5};
    assert_int_equal(try_loading(fixture->folder.text, options).status, SINEW_CANCELLED);
    assert_true(progress.reached < 1);
}

/* Only the oldest prediction for a tick then counts. */
static void a_huge_ensembling_coefficient_is_finite(void **state)
{
    Fixture *fixture = *state;
    edit_json(fixture, CONFIG, "/temporal_ensemble_coeff", "1000");
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    Chunk chunk = predict(runner.session, &fixture->observation);

    size_t joints = sinew_model_describe(runner.model)->action_size;
    for (size_t tick = 0; tick < 4; tick++) {
        Chunk action;
        sinew_next_action(runner.session, &fixture->observation, action.values, joints, NULL);
        assert_memory_equal(action.values, chunk.values + tick * joints, joints * sizeof(float));
    }
    runner_close(runner);
}

static void a_set_of_statistics_past_the_limit_is_refused(void **state)
{
    static Path names[MAX_SETS + 1];
    Tensor *tensors = fixture_allocate(*state, MAX_SETS + 1, sizeof *tensors);
    for (size_t i = 0; i <= MAX_SETS; i++) {
        names[i] = path_format("arm%zu.buffer.action.mean", i);
        tensors[i].name = names[i].text;
    }

    Error error = {0};
    StatisticsSets sets = {0};
    TensorSet file = {.source = "statistics", .tensors = tensors, .count = MAX_SETS};
    collect_sets(&sets, &file, "", &error);
    assert_true(!failed(&error) && choose_set(&sets, "arm31", "folder", &error));

    file.count++;
    collect_sets(&sets, &file, "", &error);
    assert_refusal(&error, SINEW_UNSUPPORTED, "the limit of 32 sets of statistics");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_statistics_give_an_inherited_state_size, "smolvla_basic"),
        FIXTURE_TEST(smolvla_passes_over_an_environment_state, "smolvla_basic"),
        FIXTURE_TEST(a_camera_may_be_renamed_to_a_placeholder, "smolvla_basic"),
        FIXTURE_TEST(statistics_under_the_robots_name_are_not_applied, "act_renamed_relative"),
        FIXTURE_TEST(a_set_of_statistics_past_the_limit_is_refused, "smolvla_basic"),
        FIXTURE_TEST(the_backbone_is_found_wherever_it_is, "smolvla_basic"),
        cmocka_unit_test(the_usual_tokenizers_settings_are_known),
        FIXTURE_TEST(only_the_folders_own_weights_may_stand_for_it, "smolvla_basic"),
        FIXTURE_TEST(a_training_run_stands_for_its_latest_policy, "smolvla_basic"),
        FIXTURE_TEST(the_users_names_replace_the_saved_ones, "act_renamed_relative"),
        FIXTURE_TEST(renaming_leaves_what_training_had, "smolvla_few_expert_layers"),
        FIXTURE_TEST(choices_that_do_not_fit_are_refused, "smolvla_basic"),
        FIXTURE_TEST(unknown_options_share_one_warning, "smolvla_basic"),
        FIXTURE_TEST(a_policy_without_a_base_refuses_one, "evo1_single"),
        FIXTURE_TEST(loading_reports_progress_and_can_be_cancelled, "smolvla_basic"),
        FIXTURE_TEST(a_huge_ensembling_coefficient_is_finite, "act_ensemble_no_images"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
