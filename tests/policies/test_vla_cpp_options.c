/* What vla.cpp's files of SmolVLA, pi0, pi0.5 and ACT lack, and which of them are refused. */
#include <string.h>

#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/loading.h"
#include "support/refusal.h"
#include "support/temporary.h"

static sinew_error try_predicting(const sinew_model *model, const sinew_frame *frames, size_t count,
                                  sinew_observation observation)
{
    sinew_error error;
    Chunk chunk;
    observation.frames = frames;
    observation.frame_count = count;
    sinew_session *session = create_session(model, (sinew_session_options){0});
    sinew_predict(session, &observation, chunk.values, CHUNK_CAPACITY, &error);
    sinew_session_free(session);
    return error;
}

static void expect_refusal(const Converted *converted, sinew_status status, const char *cause)
{
    expect_load_refusal(converted->fixture, converted->options, status, cause);
}

/* ---- Cameras ---- */

static void unnamed_cameras_are_taken_in_order(void **state)
{
    const Converted *converted = *state;
    Fixture *fixture = converted->fixture;
    assert_true(load_warns(fixture, USUAL_OPTIONS, "does not record its cameras"));
    Chunk recorded = predict_in_new_model(fixture, USUAL_OPTIONS);

    sinew_frame *frames = fixture->frames;
    sinew_frame first = frames[0];
    frames[0] = frames[1];
    frames[1] = first;
    assert_false(same_bytes(predict_in_new_model(fixture, USUAL_OPTIONS), recorded));

    sinew_load_options renamed = {.rename = "front=camera1,wrist=camera2"};
    assert_false(load_warns(fixture, renamed, "does not record its cameras"));
    assert_true(same_bytes(predict_in_new_model(fixture, renamed), recorded));

    frames[0].camera = "camera2";
    frames[1].camera = "camera1";
    assert_true(same_bytes(predict_in_new_model(fixture, USUAL_OPTIONS), recorded));
}

static void one_to_four_unnamed_cameras_will_do(void **state)
{
    const Converted *converted = *state;
    const Fixture *fixture = converted->fixture;
    sinew_model *model = load_model(fixture, USUAL_OPTIONS);
    sinew_frame one = fixture->frames[0];
    const sinew_frame frames[] = {one, one, one, one, one};
    for (size_t count = 1; count < COUNT_OF(frames); count++)
        assert_int_equal(try_predicting(model, frames, count, fixture->observation).status,
                         SINEW_OK);

    sinew_frame *view = NULL;
    sinew_observation two = {.size = sizeof two, .frames = frames, .frame_count = 2};
    assert_int_equal(sinew_view_create(model, &two, 1, &view, NULL), SINEW_OK);
    assert_string_equal(view->camera, sinew_model_describe(model)->cameras[1]->name);
    sinew_view_free(view);

    sinew_error error = try_predicting(model, frames, 0, fixture->observation);
    assert_refusal(&error, SINEW_BAD_INPUT, "missing camera");
    error = try_predicting(model, frames, COUNT_OF(frames), fixture->observation);
    assert_refusal(&error, SINEW_BAD_INPUT, "more than 4 cameras must be named with --rename");
    sinew_model_free(model);
}

static void renamed_cameras_are_the_only_ones_and_all_needed(void **state)
{
    const Converted *converted = *state;
    Fixture *fixture = converted->fixture;
    sinew_model *model = load_model(fixture, converted->options);
    assert_int_equal(sinew_model_describe(model)->camera_count, 3);

    sinew_error error = try_predicting(model, fixture->frames, 2, fixture->observation);
    assert_refusal(&error, SINEW_BAD_INPUT, "missing camera observation.images.wrist");
    fixture->frames[2].camera = "wirst";
    error = try_predicting(model, fixture->frames, 3, fixture->observation);
    assert_refusal(&error, SINEW_BAD_INPUT, "unknown camera \"wirst\"");
    sinew_model_free(model);
}

/* ---- What else a file lacks ---- */

static void statistics_that_the_converter_made_up_are_refused(void **state)
{
    const Converted *converted = *state;
    Fixture *fixture = converted->fixture;
    Path tokenizer = fixture_path(fixture, "backbone");
    sinew_load_options options = {.tokenizer = tokenizer.text};
    expect_load_refusal(fixture, options, SINEW_BAD_FILE,
                        "missing statistics: observation.state has a mean of 0");

    options.statistics = "none";
    assert_true(load_warns(fixture, options, "action has no statistics"));
    Chunk raw = predict_in_new_model(fixture, options);
    fixture->observation.wants_normalised_actions = true;
    assert_true(same_bytes(predict_in_new_model(fixture, options), raw));
}

static void a_base_must_be_of_the_same_policy(void **state)
{
    const Converted *converted = *state;
    const Fixture *fixture = converted->fixture;
    assert_false(load_warns(fixture, converted->options, "does not record"));

    edit_json(fixture, "config.json", "/chunk_size", "9");
    expect_refusal(converted, SINEW_BAD_INPUT, "chunk_size is 9, but the GGUF file's is 7");
    edit_json(fixture, "config.json", "/type", "\"pi05\"");
    expect_refusal(converted, SINEW_BAD_INPUT, "but the GGUF file's is pi0");
    move_file(fixture, "config.json", "other.json");
    expect_refusal(converted, SINEW_BAD_FILE, "has no config.json");
}

static void a_named_backbone_goes_before_the_files_count_of_heads(void **state)
{
    const Converted *converted = *state;
    Fixture *fixture = converted->fixture;
    sinew_load_options options = converted->options;
    Chunk right = predict_in_new_model(fixture, options);

    edit_gguf_number(fixture->model.text, "smolvla.vit_heads", 2);
    assert_false(same_bytes(predict_in_new_model(fixture, options), right));
    options.backbone = options.tokenizer;
    assert_true(same_bytes(predict_in_new_model(fixture, options), right));
}

static void the_version_of_lerobot_is_the_users_to_give(void **state)
{
    const Converted *converted = *state;
    const Fixture *fixture = converted->fixture;
    sinew_load_options older = {.trained_with = "0.4"};
    assert_true(load_warns(fixture, USUAL_OPTIONS, "from LeRobot 0.4 or a later one"));
    assert_true(load_warns(fixture, USUAL_OPTIONS, "assuming QUANTILES normalisation"));
    assert_false(load_warns(fixture, older, "from LeRobot 0.4"));
    assert_false(same_bytes(predict_in_new_model(fixture, older),
                            predict_in_new_model(fixture, USUAL_OPTIONS)));
}

static void a_tokenizer_may_lie_beside_the_file(void **state)
{
    const Converted *converted = *state;
    const Fixture *fixture = converted->fixture;
    sinew_load_options options = {.mmproj = converted->options.mmproj};
    setenv("HF_HUB_CACHE", converted->folder.text, 1);
    expect_load_refusal(fixture, options, SINEW_BAD_FILE, "\"google/paligemma-3b-pt-224\"");

    copy_folder(converted->options.tokenizer, converted->folder.text);
    assert_true(same_bytes(predict_in_new_model(fixture, options),
                           predict_in_new_model(fixture, converted->options)));
}

static void a_file_without_a_tower_needs_its_mmproj(void **state)
{
    Converted *converted = *state;
    converted->options.mmproj = converted->fixture->model.text;
    expect_refusal(converted, SINEW_BAD_FILE, "clip.vision.embedding_length is missing");
    converted->options.mmproj = converted->options.tokenizer;
    expect_refusal(converted, SINEW_BAD_FILE, "is not a GGUF file");
    converted->options.mmproj = NULL;
    expect_refusal(converted, SINEW_BAD_FILE, "name the mmproj that came with it with --mmproj");
}

static void a_file_with_a_tower_takes_no_mmproj(void **state)
{
    Converted *converted = *state;
    converted->options.mmproj = converted->fixture->model.text;
    expect_refusal(converted, SINEW_BAD_INPUT, "takes nothing from an mmproj");
}

/* ---- Other files ---- */

typedef struct {
    const char *old, *new;
    sinew_status status;
    const char *cause;
} Damage;

static void expect_damage_refused(const Converted *converted, const Damage *list, size_t count)
{
    for (const Damage *damage = list; damage < list + count; damage++) {
        edit_converted(converted, damage->old, damage->new);
        expect_refusal(converted, damage->status, damage->cause);
        edit_converted(converted, damage->new, damage->old);
    }
}

static void a_changed_pi05_is_refused_by_name(void **state)
{
    static const Damage list[] = {
        {"vlm.blk.0.ffn_up.weight", "vlm.blk.0.ffn_up.wscale", SINEW_UNSUPPORTED, "FoldQuant"},
        {"quantiles", "min_max_2", SINEW_UNSUPPORTED, "pi05.norm_mode is \"min_max_2\""},
        {"pi05.num_steps", "pi05.num_stops", SINEW_BAD_FILE, "pi05.num_steps is missing"},
        {"action_q99", "action_q98", SINEW_BAD_FILE, "tensor action_q99 is missing"},
        {"aex.blk.1.ffn_norm.bias", "aex.blk.1.ffn_norm.bais", SINEW_BAD_FILE,
         "layers.1.post_attention_layernorm.dense.bias is missing"},
        {"\x05<pad>", "\x7f<pad>", SINEW_BAD_FILE, "pi05.tokenizer.spm_model"}};

    const Converted *converted = *state;
    expect_damage_refused(converted, list, COUNT_OF(list));
    edit_gguf_number(converted->fixture->model.text, "pi05.real_action_dim", 5);
    expect_refusal(converted, SINEW_BAD_FILE, "action_q01 is F32 of shape [6]");
    edit_gguf_number(converted->fixture->model.text, "pi05.n_kv_heads", 2);
    expect_refusal(converted, SINEW_UNSUPPORTED, "pi05.n_kv_heads is 2");

    edit_converted(converted, "pi05.architecture", "pi05.quant_scheme");
    edit_converted(converted, "pi05.expert_h", "pi05.n_expert");
    expect_refusal(converted, SINEW_UNSUPPORTED, "may be qvac's");
}

static void a_changed_act_is_refused_by_name(void **state)
{
    static const Damage list[] = {
        {"act.config_json", "act.config_yaml", SINEW_BAD_FILE, "act.config_json is missing"},
        {"dec.blk.1.cross_k.bias", "dec.blk.1.cross_x.bias", SINEW_BAD_FILE,
         "layers.1.multihead_attn.k.bias"},
        {"image_std", "image_var", SINEW_BAD_FILE, "tensor image_std is missing"}};
    expect_damage_refused(*state, list, COUNT_OF(list));
}

static void keys_that_are_passed_over_are_warned_of(void **state)
{
    const Converted *converted = *state;
    const Fixture *fixture = converted->fixture;
    assert_false(load_warns(fixture, USUAL_OPTIONS, "ignored"));

    edit_converted(converted, "pi05.adarms_cond_dim", "pi05.picture_scaling");
    assert_true(load_warns(fixture, USUAL_OPTIONS, "ignored: pi05.picture_scaling"));
    edit_converted(converted, "pi05.state.q01", "pi05.state.q00");
    edit_converted(converted, "pi05.state.q99", "pi05.state.q01");
    assert_true(
        load_warns(fixture, USUAL_OPTIONS, "differs from the converter's tensor state_q01"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONVERTED_TEST(unnamed_cameras_are_taken_in_order, "pi0_plain"),
        CONVERTED_TEST(one_to_four_unnamed_cameras_will_do, "pi0_plain"),
        CONVERTED_TEST(renamed_cameras_are_the_only_ones_and_all_needed, "smolvla_basic"),
        CONVERTED_TEST(statistics_that_the_converter_made_up_are_refused,
                       "smolvla_without_statistics"),
        CONVERTED_TEST(a_base_must_be_of_the_same_policy, "pi0_with_base"),
        CONVERTED_TEST(a_named_backbone_goes_before_the_files_count_of_heads,
                       "smolvla_self_attention"),
        CONVERTED_TEST(the_version_of_lerobot_is_the_users_to_give, "pi05_plain"),
        CONVERTED_TEST(a_tokenizer_may_lie_beside_the_file, "pi0_with_mmproj"),
        CONVERTED_TEST(a_file_without_a_tower_needs_its_mmproj, "smolvla_with_mmproj"),
        CONVERTED_TEST(a_file_with_a_tower_takes_no_mmproj, "pi0_plain"),
        CONVERTED_TEST(a_changed_pi05_is_refused_by_name, "pi05_plain"),
        CONVERTED_TEST(a_changed_act_is_refused_by_name, "act_pre_norm"),
        CONVERTED_TEST(keys_that_are_passed_over_are_warned_of, "pi05_plain")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
