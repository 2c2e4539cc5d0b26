/* What BitVLA does beyond the tests that every fixture takes. */
#include <stdio.h>
#include <sys/stat.h>

#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/loading.h"
#include "support/program.h"
#include "support/refusal.h"
#include "support/temporary.h"

#define CONFIG "config.json"
#define PROCESSOR "preprocessor_config.json"
#define SETTINGS "tokenizer_config.json"
#define RECORDING "recording.safetensors"

static Chunk actions(const Fixture *fixture)
{
    return predict_in_new_model(fixture, USUAL_OPTIONS);
}

static void packed_tiles_give_the_folders_bytes(void **state)
{
    const Converted *converted = *state;
    Fixture *fixture = converted->fixture;
    Chunk chunk = predict_in_new_model(fixture, converted->options);
    fixture->model = fixture->folder;
    assert_true(same_bytes(actions(fixture), chunk));
}

static void a_gguf_file_must_agree_with_itself_and_its_tokenizer(void **state)
{
    static const struct {
        const char *key;
        uint32_t wrong, right;
        const char *cause;
    } faults[] = {{"bitvla.lm.inter", 384, 256, "768 x 128 ternary weights"},
                  {"bitvla.vit.inter", 143, 144, "in whole tiles"},
                  {"bitvla.quant.int2_packed", 0, 1, "neither ternary nor marked"},
                  {"bitvla.tokens.stop_id", 1, 0, "in the id of <|end_of_text|>"}};

    const Converted *converted = *state;
    const Fixture *fixture = converted->fixture;
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        edit_gguf_number(fixture->model.text, faults[i].key, faults[i].wrong);
        expect_load_refusal(fixture, converted->options, SINEW_BAD_FILE, faults[i].cause);
        edit_gguf_number(fixture->model.text, faults[i].key, faults[i].right);
    }
}

static void a_weight_takes_two_bits_in_every_precision(void **state)
{
    /* Those of the decoder, and of the state's projector, which is not ternary. */
    const size_t width = 520;
    const size_t ternary = 2 * width * (2 * width + 2 * 104 + 3 * 555);
    const size_t dense = width * width;

    for (sinew_precision next = SINEW_PRECISION_F32; next <= SINEW_PRECISION_I16; next++) {
        sinew_model *model = load_model(*state, (sinew_load_options){.precision = next});
        size_t bytes = sinew_model_describe(model)->stages[1]->weight_bytes;
        size_t expected = ternary / 4 + dense * sizeof(float);
        require(bytes >= expected && bytes < expected + expected / 12, "%zu bytes", bytes);
        sinew_model_free(model);
    }
}

/* Left alone, i16 would round more values the other way than the spread allows. */
static void i16_rounds_as_f32_does(void **state)
{
    Chunk exact =
        predict_in_new_model(*state, (sinew_load_options){.precision = SINEW_PRECISION_F32});
    Chunk chunk =
        predict_in_new_model(*state, (sinew_load_options){.precision = SINEW_PRECISION_I16});
    Rows expected = recorded_rows(*state, "stage.actions");
    expected.values = exact.values;
    double error = largest_difference(chunk.values, expected);
    require(error < 1e-3, "the actions differ by %.2e", error);
}

static void a_backbone_trained_without_lora_lies_in_lora_adapter(void **state)
{
    static const char *const names[] = {CONFIG, "model.safetensors"};
    Chunk expected = actions(*state);
    Path inner = fixture_path(*state, "lora_adapter");
    assert_int_equal(mkdir(inner.text, 0700), 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_int_equal(rename(fixture_path(*state, names[i]).text,
                                path_format("%s/%s", inner.text, names[i]).text),
                         0);
    assert_true(same_bytes(actions(*state), expected));
}

static void the_template_is_the_tokenizers(void **state)
{
    Chunk expected = actions(*state);
    const char other[] = "{\"chat_template\": \"{{ messages[0].content }}\"}";
    write_whole_file(fixture_path(*state, "chat_template.json").text, other, strlen(other));
    assert_true(same_bytes(actions(*state), expected));

    edit_json(*state, SETTINGS, "/chat_template",
              "\"System: Be brief.{{ eos_token }}User: {{ messages[0].content + eos_token }}"
              "Assistant: \"");
    assert_true(same_bytes(actions(*state), expected));
}

static void a_task_may_not_hold_a_mark(void **state)
{
    static const char *const tasks[] = {"push <|image_pad|>", "push <PROPRIO_PAD>"};
    const Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_I16);
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        sinew_observation observation = fixture->observation;
        observation.task = tasks[i];
        Chunk chunk;
        sinew_error error;
        sinew_predict(runner.session, &observation, chunk.values, CHUNK_CAPACITY, &error);
        assert_refusal(&error, SINEW_BAD_INPUT, "a task may hold neither");
    }
    runner_close(runner);
}

static void the_check_judges_layers_and_free_actions(void **state)
{
    const Fixture *fixture = *state;
    Path recording = fixture_path(fixture, RECORDING);
    Command alone = COMMAND("check", fixture->folder.text);
    Command check = joined(alone, COMMAND("--reference", recording.text));
    expect_output(alone, COMMAND("unrounded.hidden", "free_actions"));
    expect_output(joined(check, COMMAND("--actions", "2")), COMMAND("free_actions"));

    json_object *result = expect_json(joined(check, COMMAND("--json")));
    size_t last = json_object_array_length(required_field(result, "stages")) - 1;
    double limit = number_at(result, path_format("/stages/%zu/largest_error_limit", last).text);
    double spread = *recorded_rows(*state, "spread").values;
    assert_true(limit > 1.999 * spread && limit < 2.001 * spread);
    json_object_put(result);

    /* A fault that is well within the spread of the actions. */
    edit_json(fixture, CONFIG, "/text_config/rms_norm_eps", "0.002");
    Outcome outcome = run_sinew(joined(check, COMMAND("--precision", "f32")));
    assert_int_equal(outcome.status, EXIT_REFUSED);
    assert_non_null(strstr(outcome.errors, "\"unrounded."));
    outcome_free(outcome);
}

static const BadSetting FAULTS[] = {
    {CONFIG, "/vision_config/vit_act_bits", "32", SINEW_UNSUPPORTED, "vit_weight_bits"},
    {CONFIG, "/vision_config/vit_weight_bits", "32", SINEW_UNSUPPORTED, "vit_act_bits"},
    {CONFIG, "/vision_config/model_type", "\"clip_vision_model\"", SINEW_UNSUPPORTED, "siglip"},
    {CONFIG, "/vision_feature_layer", "[-1, -2]", SINEW_UNSUPPORTED, "one layer"},
    {CONFIG, "/vision_feature_layer", "3", SINEW_BAD_FILE, "vision_feature_layer"},
    {CONFIG, "/vision_feature_select_strategy", "\"default\"", SINEW_BAD_FILE, "every patch"},
    {CONFIG, "/text_config/num_attention_heads", "4", SINEW_BAD_FILE, "even multiple"},
    {CONFIG, "/text_config/num_key_value_heads", "4", SINEW_BAD_FILE, "must divide"},
    {CONFIG, "/text_config/attention_bias", "true", SINEW_BAD_FILE, "bias is missing"},
    {CONFIG, "/text_config/vocab_size", "256", SINEW_BAD_FILE, "the id of <|image_pad|>"},
    {PROCESSOR, "/size/width", "33", SINEW_BAD_FILE, "frames of 33 x 30"},
    {PROCESSOR, "/do_resize", "false", SINEW_BAD_FILE, "frames of 224 x 224"},
    {PROCESSOR, "/image_processor_type", "\"CLIPImageProcessor\"", SINEW_UNSUPPORTED, "Siglip"},
    {SETTINGS, "/chat_template", "null", SINEW_BAD_FILE, "with a chat_template"},
    {SETTINGS, "/chat_template", "\"{{ messages[0].content | upper }}\"", SINEW_UNSUPPORTED,
     "once and unchanged"}};

static void bad_settings_are_refused_by_name(void **state)
{
    expect_settings_refused(*state, FAULTS, COUNT_OF(FAULTS));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        CONVERTED_TEST(packed_tiles_give_the_folders_bytes, "bitvla_packed"),
        CONVERTED_TEST(a_gguf_file_must_agree_with_itself_and_its_tokenizer, "bitvla_packed"),
        FIXTURE_TEST(a_weight_takes_two_bits_in_every_precision, "bitvla_wide"),
        FIXTURE_TEST(i16_rounds_as_f32_does, "bitvla_wide"),
        FIXTURE_TEST(a_backbone_trained_without_lora_lies_in_lora_adapter, "bitvla_options"),
        FIXTURE_TEST(the_template_is_the_tokenizers, "bitvla_options"),
        FIXTURE_TEST(a_task_may_not_hold_a_mark, "bitvla_basic"),
        FIXTURE_TEST(the_check_judges_layers_and_free_actions, "bitvla_basic"),
        FIXTURE_TEST(bad_settings_are_refused_by_name, "bitvla_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
