/* What the checkpoints of Evo-1's authors do beyond the tests that every fixture takes. */
#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/loading.h"
#include "support/refusal.h"
#include "support/stand_in.h"
#include "support/subject.h"
#include "support/temporary.h"

#define CONFIG "config.json"
#define BACKBONE "backbone/config.json"
#define TOKENIZER "backbone/tokenizer_config.json"
#define STATISTICS "norm_stats.json"
#define ARCHIVE "mp_rank_00_model_states.pt"

#define CHOOSING(words) ((sinew_load_options){.embodiment = (words)})

static Chunk actions(const Fixture *fixture, sinew_load_options options)
{
    options.precision = SINEW_PRECISION_F32;
    return predict_in_new_model(fixture, options);
}

static void expect_variant(Fixture *fixture, sinew_load_options options, const char *name)
{
    Rows expected = stored_rows(fixture, "variants.safetensors", name);
    double error = relative_error(actions(fixture, options).values, expected);
    require(error <= F32_TOLERANCE, "%s is off by %.2e", name, error);
}

static void eager_attention_matches_the_authors(void **state)
{
    expect_variant(*state, CHOOSING("attention=eager"), "eager");
}

/* Here the rows are not in the prompt's order, and a masked one's keys end before it. */
static void eager_attention_matches_on_the_npu(void **state)
{
    stand_in_start((StandIn){0});
    Chunk chunk = predict_in_new_model(
        *state, ON_NPU(.precision = SINEW_PRECISION_I16, .embodiment = "attention=eager"));
    stand_in_remove();
    assert_true(relative_error(chunk.values, stored_rows(*state, "variants.safetensors",
                                                         "eager")) <= I16_STAGE_TOLERANCE);
}

static void the_older_server_matches_the_authors(void **state)
{
    expect_variant(*state, CHOOSING("cameras=2,branch=main"), "main");
    assert_true(load_warns(*state, USUAL_OPTIONS, "branch=main"));
    assert_false(load_warns(*state, CHOOSING("branch=flash"), "branch=main"));
}

static void an_absent_camera_is_a_black_view_in_its_place(void **state)
{
    Fixture *fixture = *state;
    fixture->frames[1].camera = "image_3";
    expect_variant(fixture, USUAL_OPTIONS, "gap");
    expect_variant(fixture, CHOOSING("attention=eager"), "eager_gap");

    fixture->observation.frame_count = 1;
    expect_variant(fixture, USUAL_OPTIONS, "one");
}

static void a_count_of_cameras_makes_each_needed(void **state)
{
    Fixture *fixture = *state;
    assert_true(load_warns(fixture, USUAL_OPTIONS, "does not record its cameras"));
    assert_false(load_warns(fixture, CHOOSING("cameras=3"), "cameras"));
    Rows expected = recorded_rows(fixture, "stage.actions");
    assert_true(relative_error(actions(fixture, CHOOSING("cameras=3")).values, expected) <=
                F32_TOLERANCE);

    Chunk chunk;
    sinew_error error = {0};
    sinew_model *model = load_model(fixture, CHOOSING("cameras=3"));
    sinew_session *session = create_session(model, (sinew_session_options){0});
    fixture->observation.frame_count = 2;
    sinew_predict(session, &fixture->observation, chunk.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "missing camera observation.images.image_3");
    runner_close((Runner){model, session});
}

static void the_black_view_outlasts_a_change_of_task(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    sinew_observation other = fixture->observation;
    other.task = "open the drawer";
    predict(runner.session, &other);

    assert_true(same_bytes(predict(runner.session, &fixture->observation),
                           actions(fixture, USUAL_OPTIONS)));
    runner_close(runner);
}

static void each_normalisation_matches_the_authors(void **state)
{
    Chunk by_extremes = actions(*state, USUAL_OPTIONS);
    edit_json(*state, CONFIG, "/normalization_type", "\"normal\"");
    expect_variant(*state, USUAL_OPTIONS, "normal");
    edit_json(*state, CONFIG, "/normalization_type", "\"bounds_q99\"");
    expect_variant(*state, USUAL_OPTIONS, "bounds_q99");

    edit_json(*state, STATISTICS, "/franka/action/q01", "null");
    edit_json(*state, STATISTICS, "/franka/observation.state/q99", "null");
    assert_true(same_bytes(actions(*state, USUAL_OPTIONS), by_extremes));
}

static void one_of_several_statistics_must_be_chosen(void **state)
{
    static const char *const names[] = {"robotwin_click_bell", "aloha_joint/robotwin_click_bell"};
    Chunk expected = actions(*state, USUAL_OPTIONS);
    edit_json(*state, STATISTICS, "/aloha_joint/lift_pot", "{\"action\": {}}");
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_true(
            same_bytes(actions(*state, (sinew_load_options){.statistics = names[i]}), expected));

    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_INPUT,
                        "--statistics: aloha_joint/robotwin_click_bell, aloha_joint/lift_pot");
    expect_load_refusal(*state, (sinew_load_options){.statistics = "aloha_joint"}, SINEW_BAD_INPUT,
                        "several sets");
    expect_load_refusal(*state, (sinew_load_options){.statistics = "franka"}, SINEW_BAD_INPUT,
                        "no sets");
}

static void the_archive_may_be_named_in_place_of_its_folder(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = actions(fixture, USUAL_OPTIONS);
    fixture->model = fixture_path(fixture, ARCHIVE);
    assert_true(same_bytes(actions(fixture, USUAL_OPTIONS), expected));
}

static void a_folder_goes_before_the_gguf_file_in_it(void **state)
{
    Chunk expected = actions(*state, USUAL_OPTIONS);
    write_whole_file(fixture_path(*state, "evo1.gguf").text, "GGUF", strlen("GGUF"));
    assert_true(same_bytes(actions(*state, USUAL_OPTIONS), expected));
}

static void what_is_missing_is_named(void **state)
{
    static const char *const files[] = {ARCHIVE, STATISTICS, BACKBONE};
    static const char *const causes[] = {ARCHIVE, STATISTICS, "config.json of the backbone"};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        move_file(*state, files[i], "aside");
        expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE, causes[i]);
        move_file(*state, "aside", files[i]);
    }
}

static void bad_settings_are_refused(void **state)
{
    static const BadSetting settings[] = {
        {CONFIG, "/action_head", "\"diffusion\"", SINEW_UNSUPPORTED, "flowmatching"},
        {CONFIG, "/return_cls_only", "true", SINEW_UNSUPPORTED, "return_cls_only"},
        {CONFIG, "/vision_masked", "true", SINEW_UNSUPPORTED, "vision_masked"},
        {CONFIG, "/normalization_type", "\"log\"", SINEW_UNSUPPORTED, "bounds_q99 or normal"},
        {CONFIG, "/state_dim", "7", SINEW_BAD_FILE, "state_dim"},
        {CONFIG, "/action_horizon", "4", SINEW_BAD_FILE, "pos_encoding.pe"},
        {STATISTICS, "/franka/action/max", "[1]", SINEW_BAD_FILE, "a number for each value"},
        {STATISTICS, "/franka", "{}", SINEW_BAD_FILE, "has no statistics"},
        {BACKBONE, "/ps_version", "\"v1\"", SINEW_UNSUPPORTED, "ps_version"},
        {BACKBONE, "/force_image_size", "60", SINEW_UNSUPPORTED, "force_image_size"},
        {BACKBONE, "/vision_config/qk_normalization", "true", SINEW_UNSUPPORTED, "InternViT-6B"},
        {BACKBONE, "/llm_config/model_type", "\"internlm2\"", SINEW_UNSUPPORTED, "qwen2"},
        {BACKBONE, "/image_token_id", "5", SINEW_BAD_FILE, "<IMG_CONTEXT> the id 5"},
        {TOKENIZER, "/padding_side", "\"left\"", SINEW_UNSUPPORTED, "only on the right"},
        {TOKENIZER, "/pad_token", "\"<pad>\"", SINEW_BAD_FILE, "gives <pad> no row"},
    };
    expect_settings_refused(*state, settings, COUNT_OF(settings));

    static const char *const wrong[] = {"", "1", "cameras=4", "branch=main,branch=flash",
                                        "attention=eager,"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        expect_load_refusal(*state, CHOOSING(wrong[i]), SINEW_BAD_INPUT, "it takes cameras=1");
}

static void a_gguf_file_runs_as_it_was_trained(void **state)
{
    Converted *converted = *state;
    sinew_load_options options = converted->options;
    options.embodiment = NULL;
    expect_variant(converted->fixture, options, "main_zeros");

    options.tokenizer = NULL;
    expect_load_refusal(converted->fixture, options, SINEW_BAD_FILE,
                        "hf download OpenGVLab/InternVL3-1B");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(eager_attention_matches_the_authors, "evo1_original"),
        FIXTURE_TEST(eager_attention_matches_the_authors, "evo1_original_plain"),
        FIXTURE_TEST(the_older_server_matches_the_authors, "evo1_original"),
        FIXTURE_TEST(an_absent_camera_is_a_black_view_in_its_place, "evo1_original"),
        FIXTURE_TEST(a_count_of_cameras_makes_each_needed, "evo1_original_plain"),
        FIXTURE_TEST(the_black_view_outlasts_a_change_of_task, "evo1_original"),
        FIXTURE_TEST(each_normalisation_matches_the_authors, "evo1_original"),
        FIXTURE_TEST(one_of_several_statistics_must_be_chosen, "evo1_original_plain"),
        FIXTURE_TEST(the_archive_may_be_named_in_place_of_its_folder, "evo1_original"),
        FIXTURE_TEST(a_folder_goes_before_the_gguf_file_in_it, "evo1_original"),
        FIXTURE_TEST(what_is_missing_is_named, "evo1_original"),
        FIXTURE_TEST(bad_settings_are_refused, "evo1_original"),
        FIXTURE_TEST(eager_attention_matches_on_the_npu, "evo1_original"),
        CONVERTED_TEST(a_gguf_file_runs_as_it_was_trained, "evo1_original"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
