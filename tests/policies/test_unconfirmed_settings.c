/* Settings that no tensor confirms, or that are used before one can. Each is refused by name, and
 * not passed over or left to fill the memory. */
#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/language_fixture.h"
#include "support/loading.h"
#include "support/refusal.h"

#define CONFIG "config.json"
#define STEPS "policy_preprocessor.json"
#define HUGE_SIZE "16777216"

typedef struct {
    const char *fixture;
    BadSetting setting;
} Case;

static const Case POLICIES[] = {
    {"pi0_basic",
     {CONFIG, "/output_features/action/shape/0", HUGE_SIZE, SINEW_BAD_FILE, "from 1 to 65536"}},
    {"smolvla_basic",
     {"backbone/" CONFIG, "/text_config/head_dim", HUGE_SIZE, SINEW_BAD_FILE,
      "backbone/config.json: head_dim is"}},
    {"smolvla_basic", {STEPS, "/steps/5/config/eps", "1e300", SINEW_BAD_FILE, "eps is 1e300"}},
    {"smolvla_basic", {STEPS, "/steps/5/config/eps", "-5", SINEW_BAD_FILE, "not negative"}},
    {"diffusion_no_images",
     {CONFIG, "/diffusion_step_embed_dim", HUGE_SIZE, SINEW_BAD_FILE, "from 1 to 4096"}},
    {"octo_basic", {CONFIG, "/export/text_encoder/d_kv", HUGE_SIZE, SINEW_BAD_FILE, "d_kv is"}},
    {"groot_n17_nvidia", {CONFIG, "/action_horizon", HUGE_SIZE, SINEW_BAD_FILE, "from 1 to 4096"}},
    {"groot_n15_nvidia",
     {CONFIG, "/action_head_cfg/action_horizon", "4097", SINEW_BAD_FILE, "from 1 to 4096"}},
    {"groot_n16_basic",
     {"processor_config.json", "/processor_kwargs/shortest_image_edge", "0", SINEW_BAD_FILE,
      "shortest_image_edge is 0"}},
    {"bitvla_basic",
     {CONFIG, "/text_config/hidden_size", HUGE_SIZE, SINEW_BAD_FILE, "give heads of"}},
    {"bitvla_basic",
     {CONFIG, "/text_config/num_hidden_layers", "0", SINEW_BAD_FILE, "num_hidden_layers is 0"}},
    {"openvla_oft_basic",
     {CONFIG, "/text_config/num_attention_heads", HUGE_SIZE, SINEW_BAD_FILE,
      "heads of 0 channels"}},
    {"openvla_oft_basic",
     {"preprocessor_config.json", "/tvf_crop_params/1/output_size/0", "16", SINEW_BAD_FILE,
      "output_size is"}},
    {"openvla_oft_basic",
     {"preprocessor_config.json", "/tvf_resize_params/0/size", "24", SINEW_BAD_FILE, "size is 24"}},
    {"evo1_original", {CONFIG, "/image_size", "60", SINEW_UNSUPPORTED, "image_size is 60"}},
    {"bitvla_basic",
     {"preprocessor_config.json", "/image_mean", "1e300", SINEW_BAD_FILE, "fit a float"}}};

static const Case LANGUAGES[] = {
    {"llama3", {CONFIG, "/head_dim", HUGE_SIZE, SINEW_BAD_FILE, "head_dim is"}},
    {"gemma4", {CONFIG, "/vision_config/head_dim", HUGE_SIZE, SINEW_BAD_FILE, "head_dim is"}},
    {"gemma4",
     {CONFIG, "/text_config/per_layer_config/last", "{}", SINEW_BAD_FILE, "a layer's number"}},
    {"gemma4",
     {CONFIG, "/text_config/per_layer_config/99", "{}", SINEW_BAD_FILE, "a layer's number"}}};

static void in_the_config_of_a_policy(void **state)
{
    (void)state;
    for (const Case *c = POLICIES; c < POLICIES + COUNT_OF(POLICIES); c++) {
        Fixture *fixture = fixture_open(c->fixture);
        expect_settings_refused(fixture, &c->setting, 1);
        fixture_close(fixture);
    }
}

static void in_the_config_of_a_language_model(void **state)
{
    (void)state;
    for (const Case *c = LANGUAGES; c < LANGUAGES + COUNT_OF(LANGUAGES); c++) {
        LanguageFixture *fixture = language_fixture_open(c->fixture);
        expect_settings_refused(fixture->files, &c->setting, 1);
        language_fixture_close(fixture);
    }
}

static void a_latent_that_the_converter_folded(void **state)
{
    const Converted *converted = *state;
    edit_converted(converted, "\"use_vae\": true, \"latent_dim\": 5",
                   "\"latent_dim\":           " HUGE_SIZE);
    expect_load_refusal(converted->fixture, converted->options, SINEW_BAD_FILE, "latent_dim is");
}

static void an_unknown_key_of_a_tower(void **state)
{
    const LanguageFixture *fixture = *state;
    edit_bytes(fixture->files, "mmproj.gguf", "preproc_image_size", "preproc_other_size");
    sinew_error error =
        try_loading(fixture->gguf.text, (sinew_load_options){.mmproj = fixture->mmproj.text});
    assert_refusal(&error, SINEW_UNSUPPORTED, "preproc_other_size");
}

static void the_words_of_an_embodiment(void **state)
{
    sinew_model *model =
        load_model(*state, (sinew_load_options){.embodiment = " bridge, chunk=3 "});
    assert_int_equal(sinew_model_describe(model)->chunk_size, 3);
    sinew_model_free(model);

    expect_load_refusal(*state, (sinew_load_options){.embodiment = "chunk=3,chunk=4"},
                        SINEW_BAD_INPUT, "\"chunk=4\" after another choice");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_the_config_of_a_policy),
        cmocka_unit_test(in_the_config_of_a_language_model),
        CONVERTED_TEST(a_latent_that_the_converter_folded, "act_basic"),
        LANGUAGE_TEST(an_unknown_key_of_a_tower, "smolvlm"),
        FIXTURE_TEST(the_words_of_an_embodiment, "openvla_oft_basic")};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
