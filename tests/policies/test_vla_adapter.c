/* What VLA-Adapter does beyond the tests that every fixture takes. */
#include "support/converted.h"
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/loading.h"

#include <math.h>
#include <stdlib.h>

#define CONFIG "config.json"
#define SPLIT_WARNING "num_task_tokens"

static Chunk actions(const Fixture *fixture)
{
    return predict_in_new_model(fixture, (sinew_load_options){.precision = SINEW_PRECISION_F32});
}

static void two_usual_frames_need_no_warning(void **state)
{
    assert_false(load_warns(*state, USUAL_OPTIONS, ""));
}

static void other_frames_are_split_as_the_authors_split_them(void **state)
{
    Chunk expected = actions(*state);
    assert_true(load_warns(*state, USUAL_OPTIONS, "the frames make 588 tokens"));

    edit_json(*state, CONFIG, "/num_task_tokens", "512");
    assert_false(load_warns(*state, USUAL_OPTIONS, SPLIT_WARNING));
    assert_true(same_bytes(actions(*state), expected));

    edit_json(*state, CONFIG, "/num_task_tokens", "588");
    Rows recorded = recorded_rows(*state, "stage.actions");
    assert_true(relative_error(actions(*state).values, recorded) > 10 * F32_TOLERANCE);
}

static void a_layer_without_a_block_is_never_run(void **state)
{
    double work = projection_arithmetic(*state, USUAL_OPTIONS);
    Chunk expected = actions(*state);
    edit_weight(*state, "language_model.model.layers.2.self_attn.v_proj.weight", NAN);
    edit_weight(*state, "language_model.model.norm.weight", NAN);
    edit_json(*state, CONFIG, "/text_config/num_hidden_layers", "30");
    assert_true(same_bytes(actions(*state), expected));
    assert_true(projection_arithmetic(*state, USUAL_OPTIONS) == work);
}

static void the_last_layer_makes_only_keys_and_values_of_the_task(void **state)
{
    enum {
        KEYS_AND_VALUES = 2 * 32 * 16,
        WHOLE_LAYER = KEYS_AND_VALUES + 2 * 32 * 32 + 3 * 32 * 37
    };

    Fixture *fixture = *state;
    fixture->observation.task = "7";
    double shorter = projection_arithmetic(fixture, USUAL_OPTIONS);
    fixture->observation.task = "77";
    double of_a_token = projection_arithmetic(fixture, USUAL_OPTIONS) - shorter;
    assert_true(of_a_token == 2 * (2 * WHOLE_LAYER + KEYS_AND_VALUES));
}

static void a_caller_may_give_the_tokens(void **state)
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

    /* Then nothing lies between the pictures and the queries. */
    fixture->observation.token_count = 1;
    assert_false(same_bytes(actions(fixture), expected));
}

static void both_archives_are_needed(void **state)
{
    move_file(*state, "proprio_projector--checkpoint.pt", "elsewhere");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE, "no proprio_projector--");
    move_file(*state, "action_head--checkpoint.pt", "elsewhere");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_UNSUPPORTED, "no action_head--");
}

static void film_is_refused(void **state)
{
    move_file(*state, "weights.txt", "vision_backbone--checkpoint.pt");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_UNSUPPORTED, "use_film");
}

static void a_head_without_attention_is_refused(void **state)
{
    edit_bytes(*state, "action_head--checkpoint.pt", "blocks.0.q_proj.weight",
               "blocks.0.x_proj.weight");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE, "0 blocks of bridge attention");
}

static void a_tokenizer_without_turns_is_warned_of(void **state)
{
    edit_bytes(*state, "tokenizer.json", "<|im_start|>", "<|im_other|>");
    move_file(*state, "tokenizer_config.json", "elsewhere");
    assert_true(load_warns(*state, USUAL_OPTIONS, "lacks Qwen's token <|im_start|>"));
}

static const BadSetting FAULTS[] = {
    {CONFIG, "/action_head_heads", "5", SINEW_BAD_FILE, "action_head_heads"},
    {CONFIG, "/action_head_heads", "32", SINEW_UNSUPPORTED, "even size"},
    {CONFIG, "/action_head_rope_base", "0", SINEW_BAD_FILE, "action_head_rope_base"},
    {CONFIG, "/num_task_tokens", "0", SINEW_BAD_FILE, "num_task_tokens"},
    {CONFIG, "/text_config/num_hidden_layers", "2", SINEW_BAD_FILE, "num_hidden_layers"},
    {CONFIG, "/text_config/vocab_size", "335", SINEW_BAD_FILE, "embed_tokens"},
    {CONFIG, "/text_config/sliding_window", "600", SINEW_UNSUPPORTED, "sliding_window"},
    {CONFIG, "/text_config/rope_scaling", "{\"type\": \"linear\", \"factor\": 2}",
     SINEW_UNSUPPORTED, "rope_scaling"}};

static void bad_settings_are_refused_by_name(void **state)
{
    expect_settings_refused(*state, FAULTS, COUNT_OF(FAULTS));
}

static void a_gguf_file_needs_a_tokenizer(void **state)
{
    const Converted *converted = *state;
    setenv("HF_HUB_CACHE", converted->folder.text, 1);
    expect_load_refusal(converted->fixture, USUAL_OPTIONS, SINEW_BAD_FILE, "--tokenizer");
}

static void a_gguf_file_gives_the_head_its_settings(void **state)
{
    const Converted *converted = *state;
    const Fixture *fixture = converted->fixture;
    edit_gguf_number(fixture->model.text, "vla_adapter.action.head_heads", 5);
    expect_load_refusal(fixture, converted->options, SINEW_BAD_FILE, "cannot have 5 heads");
    edit_gguf_number(fixture->model.text, "vla_adapter.action.ln_eps", 0x3F800000);
    expect_load_refusal(fixture, converted->options, SINEW_UNSUPPORTED, "ln_eps");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(two_usual_frames_need_no_warning, "vla_adapter_pro"),
        FIXTURE_TEST(other_frames_are_split_as_the_authors_split_them, "vla_adapter_original"),
        FIXTURE_TEST(a_layer_without_a_block_is_never_run, "vla_adapter_original"),
        FIXTURE_TEST(the_last_layer_makes_only_keys_and_values_of_the_task, "vla_adapter_pro"),
        FIXTURE_TEST(a_caller_may_give_the_tokens, "vla_adapter_pro"),
        FIXTURE_TEST(both_archives_are_needed, "vla_adapter_pro"),
        FIXTURE_TEST(film_is_refused, "vla_adapter_pro"),
        FIXTURE_TEST(a_head_without_attention_is_refused, "vla_adapter_pro"),
        FIXTURE_TEST(a_tokenizer_without_turns_is_warned_of, "vla_adapter_pro"),
        FIXTURE_TEST(bad_settings_are_refused_by_name, "vla_adapter_pro"),
        CONVERTED_TEST(a_gguf_file_needs_a_tokenizer, "vla_adapter_pro"),
        CONVERTED_TEST(a_gguf_file_gives_the_head_its_settings, "vla_adapter_pro"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
