/* GR00T N1.6's choices, files and refusals. Its parity is tested with every other policy's. */
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/groups.h"
#include "support/loading.h"
#include "support/refusal.h"

#define BASIC "groot_n16_basic"
#define TORCHVISION "groot_n16_torchvision"

#define SETTINGS "processor_config.json"
#define KWARGS "/processor_kwargs/"
#define MODALITIES KWARGS "modality_configs/new_embodiment/"
#define EAGLE "nvidia/Eagle-Block2A-2B-v2"

enum {
    COLOURS = 3,
    PICTURE_TOKEN = 271
};

static Chunk actions(const Fixture *fixture)
{
    return predict_in_new_model(fixture, USUAL_OPTIONS);
}

static void expect_request_refusal(const Fixture *fixture, sinew_observation observation,
                                   const char *cause)
{
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    sinew_error error;
    Chunk chunk;
    sinew_predict(runner.session, &observation, chunk.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, cause);
    runner_close(runner);
}

static void the_embodiment_decides_groups_and_weights(void **state)
{
    expect_groups(*state, USUAL_OPTIONS,
                  "joints=3, hand=9, waist=2, gripper=2; tool=9, gripper=2, joints=3, base=2, "
                  "waist=2; annotation.human.task_description");
    Chunk expected = actions(*state);
    edit_json(*state, "embodiment_id.json", "/new_embodiment", "3");
    assert_false(same_bytes(actions(*state), expected));

    /* NVIDIA's own table fills the file's gaps. */
    edit_json(*state, "embodiment_id.json", "/new_embodiment", "null");
    assert_true(same_bytes(actions(*state), expected));

    edit_json(*state, SETTINGS, KWARGS "modality_configs/my_arm", "{}");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_INPUT,
                        "--embodiment: new_embodiment, my_arm");
    expect_load_refusal(*state, (sinew_load_options){.embodiment = "my_arm"}, SINEW_BAD_FILE,
                        "embodiment_id.json gives it no weights");
    expect_load_refusal(*state, (sinew_load_options){.statistics = "so100"}, SINEW_BAD_INPUT,
                        "--statistics");
}

static void eagles_files_may_lie_elsewhere(void **state)
{
    Chunk expected = actions(*state);
    move_file(*state, EAGLE, "elsewhere");
    Path folder = fixture_path(*state, "elsewhere");
    sinew_load_options choices[] = {{.backbone = folder.text}, {.tokenizer = folder.text}};
    for (size_t i = 0; i < COUNT_OF(choices); i++)
        assert_true(same_bytes(predict_in_new_model(*state, choices[i]), expected));

    /* Another version's files give only the tokenizer, so the published sizes apply. */
    edit_json(*state, "elsewhere/config.json", "/model_type", "\"eagle_2_5_vl\"");
    expect_load_refusal(*state, choices[1], SINEW_BAD_FILE, "<IMG_CONTEXT> is 151669");
}

static void eagles_processor_is_built_in(void **state)
{
    edit_json(*state, EAGLE "/chat_template.json", "/chat_template",
              "\"<|im_start|>system\\nYou are a helpful assistant.<|im_end|>\\n<|im_start|>user\\n"
              "{{ messages[0].content[0].text }}<image-1><image-2><|im_end|>\\n{{ '' }}\"");
    Chunk expected = actions(*state);
    move_file(*state, EAGLE "/chat_template.json", "1.json");
    move_file(*state, EAGLE "/preprocessor_config.json", "2.json");
    move_file(*state, EAGLE "/processor_config.json", "3.json");
    assert_true(same_bytes(actions(*state), expected));
}

static sinew_frame padded(Fixture *fixture, sinew_frame frame)
{
    size_t line = frame.width * COLOURS;
    uint8_t *pixels = fixture_allocate(fixture, frame.width, line);
    memcpy(pixels + (frame.width - frame.height) / 2 * line, frame.pixels, frame.height * line);
    frame.pixels = pixels;
    frame.height = frame.width;
    return frame;
}

static void frames_may_be_padded_to_squares(void **state)
{
    Fixture *fixture = *state;
    assert_true(load_warns(fixture, USUAL_OPTIONS, "has no letter_box_transform"));
    edit_json(fixture, SETTINGS, KWARGS "letter_box_transform", "true");
    assert_false(load_warns(fixture, USUAL_OPTIONS, "letter_box_transform"));
    Chunk expected = actions(fixture);

    edit_json(fixture, SETTINGS, KWARGS "letter_box_transform", "false");
    assert_false(same_bytes(actions(fixture), expected));
    for (size_t i = 0; i < fixture->observation.frame_count; i++)
        fixture->frames[i] = padded(fixture, fixture->frames[i]);
    assert_true(same_bytes(actions(fixture), expected));
}

static void a_caller_may_spell_out_the_pictures(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = actions(fixture);
    Rows ids = recorded_rows(fixture, "stage.tokens");
    int32_t *tokens = fixture_allocate(fixture, ids.rows, sizeof *tokens);
    for (size_t i = 0; i < ids.rows; i++)
        tokens[i] = (int32_t)ids.values[i];

    fixture->observation.task = NULL;
    fixture->observation.tokens = tokens;
    fixture->observation.token_count = ids.rows;
    assert_true(same_bytes(actions(fixture), expected));

    while (*tokens != PICTURE_TOKEN)
        tokens++;
    *tokens = 0;
    expect_request_refusal(fixture, fixture->observation, "run of 1 or 6 picture tokens");
}

static void bad_requests_are_refused(void **state)
{
    Fixture *fixture = *state;
    edit_json(fixture, SETTINGS, KWARGS "formalize_language", "false");
    sinew_observation observation = fixture->observation;
    observation.task = "put <IMG_CONTEXT> down";
    expect_request_refusal(fixture, observation, "the task may have none");
    observation.task = NULL;
    expect_request_refusal(fixture, observation, "missing task");

    observation = fixture->observation;
    observation.frame_count = 1;
    expect_request_refusal(fixture, observation, "missing camera");

    fixture->frames[0].height = 30;
    expect_request_refusal(fixture, fixture->observation, "raise max_frame_width");
}

static void bad_settings_are_refused(void **state)
{
    static const BadSetting settings[] = {
        {SETTINGS, KWARGS "exclude_state", "true", SINEW_UNSUPPORTED, "no such setting"},
        {SETTINGS, KWARGS "crop_fraction", "1.5", SINEW_BAD_FILE, "at most 1"},
        {SETTINGS, KWARGS "crop_fraction", "null", SINEW_BAD_FILE, "image_crop_size"},
        {SETTINGS, KWARGS "shortest_image_edge", "null", SINEW_BAD_FILE, "shortest_image_edge"},
        {SETTINGS, KWARGS "use_albumentations", "false", SINEW_BAD_FILE, "image_crop_size"},
        {SETTINGS, MODALITIES "video/delta_indices", "[-8, 0]", SINEW_UNSUPPORTED, "of video"},
        {SETTINGS, MODALITIES "state/delta_indices", "[-1, 0]", SINEW_UNSUPPORTED, "of state"},
        {SETTINGS, MODALITIES "action/action_configs/0/format", "\"XYZ_ROTVEC\"", SINEW_UNSUPPORTED,
         "xyz+rot6d"},
        {"statistics.json", "/new_embodiment/action/base/std", "null", SINEW_BAD_FILE, "std"},
        {"config.json", "/action_horizon", "4", SINEW_BAD_FILE, "from 1 to action_horizon"},
        {"config.json", "/max_state_dim", "18", SINEW_BAD_FILE, "the state takes 19 values"},
        {"config.json", "/backbone_embedding_dim", "35", SINEW_BAD_FILE, "is 36 wide"},
        {EAGLE "/config.json", "/vision_config/use_rope", "true", SINEW_UNSUPPORTED, "use_rope"},
        {EAGLE "/config.json", "/vision_config/use_windows_attn", "true", SINEW_UNSUPPORTED,
         "use_windows_attn"},
        {EAGLE "/config.json", "/vision_config/model_type", "\"radio\"", SINEW_UNSUPPORTED,
         "siglip2_vision_model"},
        {EAGLE "/config.json", "/vision_config/patch_size", "16", SINEW_UNSUPPORTED, "divide 28"},
        {EAGLE "/config.json", "/vision_config/num_patches", "24", SINEW_BAD_FILE, "a square"},
        {EAGLE "/processor_config.json", "/pixels_per_token", "196", SINEW_BAD_FILE,
         "pixels_per_token"}};
    expect_settings_refused(*state, settings, COUNT_OF(settings));
}

static void a_crop_must_lie_within_its_picture(void **state)
{
    edit_json(*state, SETTINGS, KWARGS "image_crop_size", "[35, 28]");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_UNSUPPORTED, "within image_target_size");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(the_embodiment_decides_groups_and_weights, BASIC),
        FIXTURE_TEST(eagles_files_may_lie_elsewhere, BASIC),
        FIXTURE_TEST(eagles_processor_is_built_in, BASIC),
        FIXTURE_TEST(frames_may_be_padded_to_squares, BASIC),
        FIXTURE_TEST(a_caller_may_spell_out_the_pictures, BASIC),
        FIXTURE_TEST(bad_requests_are_refused, BASIC),
        FIXTURE_TEST(bad_settings_are_refused, BASIC),
        FIXTURE_TEST(a_crop_must_lie_within_its_picture, TORCHVISION),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
