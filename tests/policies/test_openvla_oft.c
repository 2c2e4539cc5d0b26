/* What OpenVLA-OFT does beyond the tests that every fixture takes. */
#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/loading.h"
#include "support/refusal.h"
#include "support/temporary.h"

#include <sys/stat.h>

#define CONFIG "config.json"
#define PROCESSOR "preprocessor_config.json"
#define STATISTICS "dataset_statistics.json"
#define DATASET "libero_spatial_no_noops"
#define HEAD "action_head--150000_checkpoint.pt"

enum {
    COLOURS = 3,
    PREPARED_SIDE = 224
};

static Chunk actions(const Fixture *fixture)
{
    return predict_in_new_model(fixture, USUAL_OPTIONS);
}

static Chunk actions_as(const Fixture *fixture, const char *embodiment)
{
    return predict_in_new_model(fixture, (sinew_load_options){.embodiment = embodiment});
}

static void expect_robot(const Fixture *fixture, const char *embodiment, size_t chunk_size,
                         size_t cameras)
{
    sinew_model *model = load_model(fixture, (sinew_load_options){.embodiment = embodiment});
    assert_int_equal(sinew_model_describe(model)->chunk_size, chunk_size);
    assert_int_equal(sinew_model_describe(model)->camera_count, cameras);
    sinew_model_free(model);
}

static void the_robots_constants_can_be_chosen(void **state)
{
    expect_robot(*state, NULL, 8, 2);
    expect_robot(*state, "aloha", 25, 3);
    expect_robot(*state, "cameras=1,chunk=11", 11, 1);
    expect_robot(*state, "chunk=3,bridge", 3, 1);

    Chunk expected = actions(*state);
    assert_true(same_bytes(actions_as(*state, "aloha,chunk=8,cameras=2,bounds=q01_q99"), expected));
    assert_false(same_bytes(actions_as(*state, "bounds=min_max"), expected));

    edit_json(*state, CONFIG, "/num_actions_chunk", "12");
    edit_json(*state, CONFIG, "/num_images_in_input", "1");
    expect_robot(*state, NULL, 12, 1);
    expect_robot(*state, "libero", 8, 2);
}

static void bad_constants_are_refused(void **state)
{
    static const char *const wrong[] = {"",
                                        "franka",
                                        "libero,",
                                        "libero,aloha",
                                        "chunk=0",
                                        "chunk=-1",
                                        "chunk=257",
                                        "chunk=8x",
                                        "cameras=4",
                                        "cameras=100000",
                                        "bounds=min_max,bounds=q01_q99"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        expect_load_refusal(*state, (sinew_load_options){.embodiment = wrong[i]}, SINEW_BAD_INPUT,
                            "but it takes libero, aloha");
}

static void an_unknown_robot_is_never_assumed_in_silence(void **state)
{
    Chunk expected = actions(*state);
    assert_false(load_warns(*state, USUAL_OPTIONS, "--embodiment"));

    edit_bytes(*state, STATISTICS, "libero", "franka");
    assert_true(load_warns(*state, USUAL_OPTIONS, "chunk=8,cameras=2,bounds=q01_q99"));
    assert_false(load_warns(*state, (sinew_load_options){.embodiment = "libero"}, "--embodiment"));
    assert_true(same_bytes(actions(*state), expected));

    edit_json(*state, STATISTICS, "/franka_spatial_no_noops/proprio/min", "[0, 0, 0]");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_INPUT, "how many actions a chunk has");
}

static void one_of_several_datasets_must_be_chosen(void **state)
{
    Chunk expected = actions(*state);
    edit_json(*state, STATISTICS, "/libero_goal", "{}");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_INPUT,
                        "--statistics: " DATASET ", libero_goal");
    expect_load_refusal(*state, (sinew_load_options){.statistics = "libero"}, SINEW_BAD_INPUT,
                        "only these datasets");

    static const char *const names[] = {DATASET, "libero_spatial"};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_true(same_bytes(
            predict_in_new_model(*state, (sinew_load_options){.statistics = names[i]}), expected));
}

static void the_configs_statistics_stand_in_with_a_warning(void **state)
{
    Chunk expected = actions(*state);
    char *statistics = read_whole_file(fixture_path(*state, STATISTICS).text, NULL);
    edit_json(*state, CONFIG, "/norm_stats", statistics);
    free(statistics);

    move_file(*state, STATISTICS, "unused");
    assert_true(load_warns(*state, USUAL_OPTIONS, "tuned from"));
    assert_true(same_bytes(actions(*state), expected));

    edit_json(*state, CONFIG, "/norm_stats", "null");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE, STATISTICS);
}

static void without_the_crop_a_prepared_frame_is_the_towers(void **state)
{
    Fixture *fixture = *state;
    size_t size = (size_t)PREPARED_SIDE * PREPARED_SIDE * COLOURS;
    uint8_t *pixels = fixture_allocate(fixture, size, 1);
    for (size_t i = 0; i < size; i++)
        pixels[i] = (uint8_t)(i * i / 7);
    sinew_frame frame = {"full_image", pixels, PREPARED_SIDE, PREPARED_SIDE, 0, 0};
    sinew_observation observation = {
        .size = sizeof observation, .frames = &frame, .frame_count = 1};

    static const char *const choices[] = {"bridge", "crop=no"};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        sinew_model *model = load_model(fixture, (sinew_load_options){.embodiment = choices[i]});
        sinew_frame *view = NULL;
        assert_int_equal(sinew_view_create(model, &observation, 0, &view, NULL), SINEW_OK);
        assert_int_equal(memcmp(view->pixels, pixels, size) == 0, i);
        sinew_view_free(view);
        sinew_model_free(model);
    }
}

/* As vla.cpp's client sends them: the tower's own frames, and tokens with the empty one. */
static void a_callers_own_preparation_gives_the_same(void **state)
{
    Fixture *fixture = *state;
    sinew_model *model = load_model(fixture, USUAL_OPTIONS);
    sinew_observation own = fixture->observation;
    Chunk expected = predict_in_new_session(model, (sinew_session_options){0}, &own);

    sinew_frame *views[2] = {0};
    sinew_frame frames[COUNT_OF(views)];
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        assert_int_equal(sinew_view_create(model, &own, i, &views[i], NULL), SINEW_OK);
        frames[i] = *views[i];
    }
    Rows ids = recorded_rows(fixture, "stage.tokens");
    int32_t *tokens = fixture_allocate(fixture, ids.rows, sizeof *tokens);
    for (size_t i = 0; i < ids.rows; i++)
        tokens[i] = (int32_t)ids.values[i];

    own.frames = frames;
    own.has_resized_frames = true;
    own.task = NULL;
    own.tokens = tokens;
    own.token_count = ids.rows;
    assert_true(
        same_bytes(predict_in_new_session(model, (sinew_session_options){0}, &own), expected));

    for (size_t i = 0; i < COUNT_OF(views); i++)
        sinew_view_free(views[i]);
    sinew_model_free(model);
}

static void the_last_layer_runs_only_the_wanted_rows(void **state)
{
    double all = projection_arithmetic(*state, USUAL_OPTIONS);
    assert_true(projection_arithmetic(*state, (sinew_load_options){.action_rows = 1}) < 0.9 * all);
}

static void heads_come_from_timms_names(void **state)
{
    Chunk expected = actions(*state);
    edit_json(*state, CONFIG, "/tower_heads/0", "null");
    assert_true(load_warns(*state, USUAL_OPTIONS, "is 384 wide, but its tensors are 522 wide"));
    assert_true(same_bytes(actions(*state), expected));
}

static void the_head_is_found_at_any_step_but_only_once(void **state)
{
    Chunk expected = actions(*state);
    move_file(*state, HEAD, "action_head--latest_checkpoint.pt");
    assert_true(same_bytes(actions(*state), expected));

    move_file(*state, "proprio_projector--150000_checkpoint.pt", HEAD);
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE, "2 files of action_head");
}

static void other_heads_are_refused(void **state)
{
    edit_bytes(*state, HEAD, "model.layer_norm1", "noise_predictor.1");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_UNSUPPORTED, "use_diffusion");

    move_file(*state, HEAD, "unused");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_UNSUPPORTED, "discrete action tokens");
}

static void a_lora_adapter_serves_only_once_merged(void **state)
{
    Chunk expected = actions(*state);
    assert_int_equal(mkdir(fixture_path(*state, "lora_adapter").text, S_IRWXU), 0);
    assert_true(same_bytes(actions(*state), expected));

    move_file(*state, "model.safetensors.index.json", "unused");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_UNSUPPORTED, "merge_lora_weights_and_save");
    move_file(*state, CONFIG, "unused");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_UNSUPPORTED, "merge_lora_weights_and_save");
}

static void films_lora_must_be_whole(void **state)
{
    edit_bytes(*state, "vision_backbone--150000_checkpoint.pt", "qkv.lora_A", "qkv.lora_C");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE, "no matrix");
}

static void a_gguf_files_keys_are_honoured_or_refused(void **state)
{
    const Converted *converted = *state;
    const Fixture *fixture = converted->fixture;
    edit_gguf_number(fixture->model.text, "openvla_oft.action.chunk", 5);
    sinew_model *model = load_model(fixture, converted->options);
    assert_int_equal(sinew_model_describe(model)->chunk_size, 5);
    sinew_model_free(model);
    assert_true(load_warns(fixture, converted->options, "chunk=5"));

    edit_gguf_number(fixture->model.text, "openvla_oft.vit.ln_eps", 0);
    expect_load_refusal(fixture, converted->options, SINEW_UNSUPPORTED, "ln_eps");
}

static const BadSetting FAULTS[] = {
    {CONFIG, "/text_config/model_type", "\"mistral\"", SINEW_UNSUPPORTED, "only on Llama"},
    {CONFIG, "/text_config/rope_scaling", "{\"type\": \"dynamic\"}", SINEW_UNSUPPORTED, "dynamic"},
    {CONFIG, "/text_config/num_hidden_layers", "1", SINEW_BAD_FILE, "has no place"},
    {CONFIG, "/empty_token_id", "null", SINEW_BAD_FILE, "has no token 29871"},
    {CONFIG, "/timm_model_ids/1", "\"vit_large_patch14_clip_336\"", SINEW_UNSUPPORTED, "SigLIP"},
    {CONFIG, "/timm_override_act_layers/1", "\"quick_gelu\"", SINEW_UNSUPPORTED, "quick_gelu"},
    {CONFIG, "/tower_heads/0", "7", SINEW_BAD_FILE, "cannot have 7 heads"},
    {CONFIG, "/image_sizes", "[20, 25]", SINEW_UNSUPPORTED, "one frame"},
    {CONFIG, "/image_sizes", "[]", SINEW_BAD_FILE, "one or two towers"},
    {PROCESSOR, "/input_sizes/0/2", "224", SINEW_BAD_FILE, "image_sizes differ"},
    {PROCESSOR, "/tvf_normalize_params/1/std/0", "0", SINEW_BAD_FILE, "above 0"},
    {PROCESSOR, "/tvf_resize_params/0/interpolation", "1", SINEW_BAD_FILE, "interpolation"},
    {STATISTICS, "/" DATASET "/proprio", "null", SINEW_BAD_FILE, "proprio"},
    {STATISTICS, "/" DATASET "/action/q99", "[1]", SINEW_BAD_FILE, "a number for each value"},
    {STATISTICS, "/" DATASET "/action/q01/2", "1e40", SINEW_BAD_FILE, "finite"},
    {STATISTICS, "/" DATASET "/action/mask", "[true]", SINEW_BAD_FILE, "a flag for each value"}};

static void bad_settings_are_refused_by_name(void **state)
{
    expect_settings_refused(*state, FAULTS, COUNT_OF(FAULTS));
}

static void a_filter_may_be_given_by_its_number_or_its_name(void **state)
{
    Chunk bicubic = actions(*state);
    edit_json(*state, PROCESSOR, "/tvf_resize_params/0/interpolation", "2");
    edit_json(*state, PROCESSOR, "/tvf_resize_params/1/interpolation", "2");
    Chunk bilinear = actions(*state);
    assert_false(same_bytes(bilinear, bicubic));

    edit_json(*state, PROCESSOR, "/tvf_resize_params", "null");
    assert_true(same_bytes(actions(*state), bicubic));
    edit_json(*state, PROCESSOR, "/interpolations", "[\"bilinear\", \"bilinear\"]");
    assert_true(same_bytes(actions(*state), bilinear));
    edit_json(*state, PROCESSOR, "/interpolations/1", "\"nearest\"");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_UNSUPPORTED, "only bilinear and bicubic");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_robots_constants_can_be_chosen, "openvla_oft_basic"),
        FIXTURE_TEST(bad_constants_are_refused, "openvla_oft_basic"),
        FIXTURE_TEST(an_unknown_robot_is_never_assumed_in_silence, "openvla_oft_basic"),
        FIXTURE_TEST(one_of_several_datasets_must_be_chosen, "openvla_oft_basic"),
        FIXTURE_TEST(the_configs_statistics_stand_in_with_a_warning, "openvla_oft_basic"),
        FIXTURE_TEST(without_the_crop_a_prepared_frame_is_the_towers, "openvla_oft_wide"),
        FIXTURE_TEST(a_callers_own_preparation_gives_the_same, "openvla_oft_basic"),
        FIXTURE_TEST(the_last_layer_runs_only_the_wanted_rows, "openvla_oft_basic"),
        FIXTURE_TEST(a_filter_may_be_given_by_its_number_or_its_name, "openvla_oft_basic"),
        FIXTURE_TEST(heads_come_from_timms_names, "openvla_oft_wide"),
        FIXTURE_TEST(the_head_is_found_at_any_step_but_only_once, "openvla_oft_basic"),
        FIXTURE_TEST(other_heads_are_refused, "openvla_oft_wide"),
        FIXTURE_TEST(a_lora_adapter_serves_only_once_merged, "openvla_oft_basic"),
        FIXTURE_TEST(films_lora_must_be_whole, "openvla_oft_film"),
        CONVERTED_TEST(a_gguf_files_keys_are_honoured_or_refused, "openvla_oft_plain"),
        FIXTURE_TEST(bad_settings_are_refused_by_name, "openvla_oft_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
