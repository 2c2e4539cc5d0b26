/* A damaged or unsupported folder gets one line that names the cause, exit 1 and no actions. */
#include "support/fixture_edit.h"
#include "support/program_inputs.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "support/temporary.h"

#define CONFIG "config.json"
#define WEIGHTS "model.safetensors"
#define PREPROCESSOR "policy_preprocessor.json"
#define POSTPROCESSOR "policy_postprocessor.json"
#define INPUT_STATISTICS "policy_preprocessor_step_5_normalizer_processor.safetensors"
#define OUTPUT_STATISTICS "policy_postprocessor_step_0_unnormalizer_processor.safetensors"

static const char LFS_POINTER[] =
    "version https://git-lfs.github.com/spec/v1\n"
    "oid sha256:0000000000000000000000000000000000000000000000000000000000000000\n"
    "size 906712520\n";

static Command act(Fixture *fixture)
{
    return act_command(fixture, &fixture->observation);
}

static void each_file_missing_truncated_or_a_pointer(void **state)
{
    static const char *const files[] = {CONFIG,
                                        WEIGHTS,
                                        PREPROCESSOR,
                                        POSTPROCESSOR,
                                        INPUT_STATISTICS,
                                        OUTPUT_STATISTICS,
                                        "backbone/tokenizer.json"};
    Command command = act(*state);

    for (size_t i = 0; i < COUNT_OF(files); i++) {
        size_t size;
        Path path = fixture_path(*state, files[i]);
        char *bytes = read_whole_file(path.text, &size);

        const size_t lengths[] = {0, 5, size / 2, size - 3};
        for (size_t j = 0; j < COUNT_OF(lengths); j++) {
            write_whole_file(path.text, bytes, lengths[j]);
            expect_refusal(command, COMMAND(files[i]));
        }

        write_whole_file(path.text, LFS_POINTER, sizeof LFS_POINTER - 1);
        expect_refusal(command, COMMAND(files[i], "LFS"));

        assert_int_equal(remove(path.text), 0);
        expect_refusal(command, COMMAND(basename(path.text)));

        write_whole_file(path.text, bytes, size);
        free(bytes);
    }
}

static void a_missing_tensor(void **state)
{
    edit_bytes(*state, WEIGHTS, "model.state_proj.bias", "model.state_proj.lost");
    expect_refusal(act(*state), COMMAND(WEIGHTS, "model.state_proj.bias"));
}

static void a_misshapen_tensor(void **state)
{
    edit_bytes(*state, WEIGHTS, "[72,9]", "[9,72]");
    expect_refusal(act(*state), COMMAND(WEIGHTS, "model.state_proj.weight", "72", "9"));
}

static void a_weight_that_is_not_finite(void **state)
{
    edit_weight(*state, "model.action_in_proj.weight", NAN);
    expect_refusal(act(*state), COMMAND("finite"));
}

static void missing_state_statistics(void **state)
{
    edit_bytes(*state, INPUT_STATISTICS, "observation.state.std", "observation.state.old");
    expect_refusal(act(*state), COMMAND("observation.state", "std"));
}

static void missing_action_statistics(void **state)
{
    edit_bytes(*state, OUTPUT_STATISTICS, "action.mean", "action.lost");
    expect_refusal(act(*state), COMMAND("action", "mean"));
}

static void a_tokenizer_elsewhere(void **state)
{
    edit_json(*state, PREPROCESSOR, "/steps/3/config/tokenizer_name", "\"nobody/nothing\"");
    Path from = fixture_path(*state, "backbone/tokenizer.json");
    Path to = fixture_path(*state, "moved.json");
    assert_int_equal(rename(from.text, to.text), 0);

    expect_refusal(act(*state), COMMAND("nobody/nothing", "--tokenizer"));
    expect_output(joined(act(*state), COMMAND("--tokenizer", to.text, "--json")),
                  COMMAND("actions"));
}

static void expect_warning(Fixture *fixture, const char *mention)
{
    Outcome outcome = run_sinew(act(fixture));
    assert_int_equal(outcome.status, EXIT_SUCCESS);
    require(strstr(outcome.errors, mention), "no warning of %s: %s", mention, outcome.errors);
    outcome_free(outcome);
}

static void an_unknown_value_only_warns(void **state)
{
    edit_json(*state, CONFIG, "/use_depth", "false");
    edit_json(*state, CONFIG, "/depth_scale", "2.5");
    expect_warning(*state, "depth_scale");
}

static void a_tokenizer_without_its_config_only_warns(void **state)
{
    Path path = fixture_path(*state, "backbone/tokenizer_config.json");
    assert_int_equal(remove(path.text), 0);
    expect_warning(*state, "tokenizer_config.json");
}

typedef struct {
    const char *file, *pointer, *value;
    const char *mention;
} Setting;

static void expect_settings_refused(Fixture *fixture, const Setting *settings, size_t count)
{
    Command command = act(fixture);
    for (const Setting *setting = settings; setting < settings + count; setting++) {
        size_t size;
        Path path = fixture_path(fixture, setting->file);
        char *original = read_whole_file(path.text, &size);

        edit_json(fixture, setting->file, setting->pointer, setting->value);
        expect_refusal(command, COMMAND(setting->mention));

        write_whole_file(path.text, original, size);
        free(original);
    }
}

static void unknown_types_and_steps(void **state)
{
    static const Setting settings[] = {
        {CONFIG, "/type", "\"vqbet\"", "unsupported policy type \"vqbet\""},
        {CONFIG, "/type", "\"mine\"", "unknown policy type \"mine\""},
        {CONFIG, "/type", "null", "type"},
        {PREPROCESSOR, "/steps/1/registry_name", "\"image_crop_processor\"", "image_crop"},
        {POSTPROCESSOR, "/steps/-", "{\"class\": \"my_robot.Smoother\"}", "my_robot.Smoother"},
        {PREPROCESSOR, "/steps/5/config/norm_map/STATE", "\"LOGARITHM\"", "LOGARITHM"},
        {PREPROCESSOR, "/steps/5/state_file", "null", "stat"},
    };
    expect_settings_refused(*state, settings, COUNT_OF(settings));
}

static void smolvla_options_that_cannot_run(void **state)
{
    static const Setting settings[] = {
        {CONFIG, "/use_delta_joint_actions_aloha", "true", "use_delta_joint_actions_aloha"},
        {CONFIG, "/adapt_to_pi_aloha", "true", "adapt_to_pi_aloha"},
        {CONFIG, "/num_expert_layers", "3", "num_expert_layers"},
        {CONFIG, "/resize_imgs_with_padding", "[48, 32]", "resize_imgs_with_padding"},
        {CONFIG, "/use_cache", "false", "use_cache"},
        {CONFIG, "/use_depth", "true", "use_depth"},
        {CONFIG, "/num_steps", "0", "num_steps"},
        {CONFIG, "/n_action_steps", "8", "n_action_steps"},
        {CONFIG, "/chunk_size", "\"seven\"", "chunk_size"},
        {CONFIG, "/max_action_dim", "5", "max_action_dim"},
    };
    expect_settings_refused(*state, settings, COUNT_OF(settings));
}

static void act_options_that_cannot_run(void **state)
{
    static const Setting settings[] = {
        {CONFIG, "/feedforward_activation", "\"glu\"", "feedforward_activation"},
        {CONFIG, "/vision_backbone", "\"vit_b_16\"", "vision_backbone"},
        {CONFIG, "/replace_final_stride_with_dilation", "true", "dilation"},
        {CONFIG, "/temporal_ensemble_coeff", "0.01", "n_action_steps"},
        {CONFIG, "/n_obs_steps", "2", "n_obs_steps"},
        {CONFIG, "/n_heads", "5", "n_heads"},
        {CONFIG, "/n_encoder_layers", "1", "model.encoder.layers.1"},
    };
    expect_settings_refused(*state, settings, COUNT_OF(settings));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(each_file_missing_truncated_or_a_pointer, "smolvla_basic"),
        FIXTURE_TEST(a_missing_tensor, "smolvla_basic"),
        FIXTURE_TEST(a_misshapen_tensor, "smolvla_basic"),
        FIXTURE_TEST(a_weight_that_is_not_finite, "smolvla_basic"),
        FIXTURE_TEST(missing_state_statistics, "smolvla_basic"),
        FIXTURE_TEST(missing_action_statistics, "smolvla_basic"),
        FIXTURE_TEST(a_tokenizer_elsewhere, "smolvla_basic"),
        FIXTURE_TEST(an_unknown_value_only_warns, "smolvla_basic"),
        FIXTURE_TEST(a_tokenizer_without_its_config_only_warns, "smolvla_basic"),
        FIXTURE_TEST(unknown_types_and_steps, "smolvla_basic"),
        FIXTURE_TEST(smolvla_options_that_cannot_run, "smolvla_basic"),
        FIXTURE_TEST(act_options_that_cannot_run, "act_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
