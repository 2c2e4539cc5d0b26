/* What pi0 and pi0.5 do beyond the tests that every fixture takes. */
#include "support/fixture_edit.h"
#include "support/fixture_policy.h"
#include "support/loading.h"
#include "support/refusal.h"

#include <math.h>

#define CONFIG "config.json"
#define PREPROCESSOR "policy_preprocessor.json"
#define WEIGHTS "model.safetensors"
#define BACKBONE "model.paligemma_with_expert.paligemma."
#define EXPERT "model.paligemma_with_expert.gemma_expert."

/* Of the two narrow fixtures. */
enum {
    CHUNK_ROWS = 7,
    ACTION_WIDTH = 11,
    EXPERT_WIDTH = 38,
    EXPERT_HIDDEN = 45,
    QUERY_WIDTH = 80,
    KEY_WIDTH = 10,
    LAYERS = 3
};

static Chunk actions(const Fixture *fixture)
{
    return predict_in_new_model(fixture, (sinew_load_options){0});
}

static void other_steps_match_lerobot(void **state)
{
    Rows expected = stored_rows(*state, "other_steps.safetensors", "stage.actions");
    size_t rows = stored_rows(*state, "other_steps.safetensors", "stage.velocity").rows;
    sinew_load_options options = {.precision = SINEW_PRECISION_F32,
                                  .solver_steps = rows / expected.rows};
    Chunk chunk = predict_in_new_model(*state, options);
    assert_true(relative_error(chunk.values, expected) <= F32_TOLERANCE);
    assert_true(relative_error(actions(*state).values, expected) > 100 * F32_TOLERANCE);
}

typedef struct {
    Rows expected;
    size_t seen, wrong;
} Tokens;

static void compare_tokens(void *context, const sinew_tap *tap)
{
    Tokens *tokens = context;
    for (size_t i = 0; strcmp(tap->name, "tokens") == 0 && i < tap->rows; i++, tokens->seen++)
        tokens->wrong += tokens->seen >= tokens->expected.width ||
                         tap->values[i] != tokens->expected.values[tokens->seen];
}

static void states_on_edges_get_lerobots_bins(void **state)
{
    Fixture *fixture = *state;
    Rows states = stored_rows(fixture, "prompts.safetensors", "states");
    Tokens tokens = {.expected = stored_rows(fixture, "prompts.safetensors", "tokens")};
    sinew_model *model = load_model(fixture, (sinew_load_options){.solver_steps = 1});
    sinew_session *session = create_session(
        model, (sinew_session_options){.on_tap = compare_tokens, .observer_context = &tokens});

    /* The last two overflow as they are normalised. LeRobot bins the infinities, but here only
     * finite states reach those outermost bins. */
    const size_t far_rows = 2;
    float *far = states.values + (states.rows - far_rows) * states.width;
    sinew_error error;
    fixture->observation.state = far;
    sinew_predict(session, &fixture->observation, (Chunk){0}.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "the normalised state is not finite");
    for (size_t i = 0; i < far_rows * states.width; i++)
        far[i] *= 1e-8f;

    for (size_t row = 0; row < states.rows; row++) {
        fixture->observation.state = states.values + row * states.width;
        predict(session, &fixture->observation);
    }
    assert_int_equal(tokens.seen, tokens.expected.width);
    assert_int_equal(tokens.wrong, 0);
    sinew_session_free(session);
    sinew_model_free(model);
}

static void a_task_that_is_not_utf8_is_refused(void **state)
{
    Fixture *fixture = *state;
    Runner runner = runner_open(fixture, SINEW_PRECISION_F32);
    fixture->observation.task = " pick \xE2\x80";

    Chunk chunk;
    sinew_error error;
    sinew_predict(runner.session, &fixture->observation, chunk.values, CHUNK_CAPACITY, &error);
    assert_refusal(&error, SINEW_BAD_INPUT, "UTF-8");
    runner_close(runner);
}

/* Neither pi0's state token nor pi0.5's adaptive norms may add to this. */
static void expect_step_work(const Fixture *fixture, double input_weights)
{
    double layer = EXPERT_WIDTH * (2 * QUERY_WIDTH + 2 * KEY_WIDTH + 3 * EXPERT_HIDDEN);
    double weights = input_weights + LAYERS * layer + EXPERT_WIDTH * ACTION_WIDTH;
    double one = projection_arithmetic(fixture, (sinew_load_options){.solver_steps = 1});
    double two = projection_arithmetic(fixture, (sinew_load_options){.solver_steps = 2});
    assert_true(two - one == 2 * CHUNK_ROWS * weights);
}

static void pi0_runs_its_state_token_once(void **state)
{
    expect_step_work(*state, (ACTION_WIDTH + EXPERT_WIDTH) * EXPERT_WIDTH);
}

static void pi05_folds_its_adaptive_norms(void **state)
{
    expect_step_work(*state, ACTION_WIDTH * EXPERT_WIDTH);
}

static void dead_weights_are_never_read(void **state)
{
    Chunk expected = actions(*state);
    edit_weight(*state, BACKBONE "lm_head.weight", NAN);
    edit_weight(*state, BACKBONE "model.language_model.layers.2.self_attn.q_proj.weight", NAN);
    edit_weight(*state, BACKBONE "model.language_model.layers.2.mlp.up_proj.weight", NAN);
    assert_true(same_bytes(actions(*state), expected));
}

static void pi0_takes_the_other_name_of_its_time_mlp(void **state)
{
    static const char *const parts[] = {"in.weight", "in.bias", "out.weight", "out.bias"};
    Chunk expected = actions(*state);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        rename_tensor(*state, WEIGHTS, path_format("model.action_time_mlp_%s", parts[i]).text,
                      path_format("model.time_mlp_%s", parts[i]).text);
    assert_true(same_bytes(actions(*state), expected));
}

static void either_embedding_table_will_do(void **state)
{
    Chunk expected = actions(*state);
    rename_tensor(*state, WEIGHTS, "paligemma_with_expert.paligemma.lm_head.weight",
                  "paligemma_with_expert.paligemma.model.language_model.embed_tokens.weight");
    assert_true(same_bytes(actions(*state), expected));
}

static void missing_tensors_are_named(void **state)
{
    rename_tensor(*state, WEIGHTS, EXPERT "model.layers.2.self_attn.k_proj.weight", "a");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE,
                        "layers.2.self_attn.k_proj.weight is missing");

    rename_tensor(*state, WEIGHTS, BACKBONE "lm_head.weight", "b");
    rename_tensor(*state, WEIGHTS, BACKBONE "model.language_model.embed_tokens.weight", "c");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE, "embed_tokens.weight is missing");
}

static void the_backbones_config_gives_the_towers_heads(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = actions(fixture);
    Path backbone = fixture_path(fixture, "backbone");
    sinew_load_options options = {.backbone = backbone.text};
    assert_true(same_bytes(predict_in_new_model(fixture, options), expected));

    edit_json(fixture, "backbone/config.json", "/model_type", "\"smolvlm\"");
    expect_load_refusal(fixture, USUAL_OPTIONS, SINEW_BAD_FILE, "cannot have 16 heads");
    expect_load_refusal(fixture, options, SINEW_BAD_FILE, "is a paligemma");
}

static void the_gated_tokenizer_is_asked_for(void **state)
{
    Fixture *fixture = *state;
    Chunk expected = actions(fixture);
    setenv("HF_HUB_CACHE", fixture->folder.text, 1);
    edit_json(fixture, PREPROCESSOR, "/steps/5/config/tokenizer_name",
              "\"google/paligemma-3b-pt-224\"");
    expect_load_refusal(fixture, USUAL_OPTIONS, SINEW_BAD_FILE, "it is gated");
    expect_load_refusal(fixture, USUAL_OPTIONS, SINEW_BAD_FILE, "tokenizer.model with --tokenizer");

    Path file = fixture_path(fixture, "backbone/tokenizer.json");
    sinew_load_options options = {.tokenizer = file.text};
    assert_true(same_bytes(predict_in_new_model(fixture, options), expected));
}

static void what_cannot_be_honoured_is_refused(void **state)
{
    /* Each is read before those above it, which therefore need not be undone. */
    static const struct {
        const char *file, *pointer, *value, *cause;
    } cases[] = {
        {CONFIG, "/action_expert_variant", "\"gemma_300m_lora\"", "action_expert_variant"},
        {CONFIG, "/paligemma_variant", "\"gemma_7b\"", "paligemma_variant"},
        {PREPROCESSOR, "/steps/4/config/task_key", "\"subtask\"", "task_key"},
        {PREPROCESSOR, "/steps/4/registry_name", "\"to_batch_processor\"", "pi05_prepare_state"},
        {CONFIG, "/max_action_dim", "5", "max_action_dim is 5"},
        {CONFIG, "/min_period", "0", "min_period"},
        {CONFIG, "/num_inference_steps", "0", "num_inference_steps"},
        {CONFIG, "/image_resolution", "[28, 35]", "image_resolution"},
        {CONFIG, "/use_visual_memory", "true", "use_visual_memory"}};

    Fixture *fixture = *state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        edit_json(fixture, cases[i].file, cases[i].pointer, cases[i].value);
        sinew_error error = try_loading(fixture->folder.text, (sinew_load_options){0});
        require(strstr(error.message, cases[i].cause), "wanted \"%s\", but got \"%s\"",
                cases[i].cause, error.message);
    }
}

static void a_tokenizer_of_another_text_is_refused(void **state)
{
    edit_json(*state, PREPROCESSOR, "/steps/5/config/task_key", "\"subtask\"");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_UNSUPPORTED, "tokenizes the task");
}

static void another_resolution_than_the_towers_is_refused(void **state)
{
    edit_json(*state, CONFIG, "/image_resolution", "[35, 35]");
    expect_load_refusal(*state, USUAL_OPTIONS, SINEW_BAD_FILE,
                        "position_embedding.weight has shape [16, 36]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(other_steps_match_lerobot, "pi05_openpi"),
        FIXTURE_TEST(states_on_edges_get_lerobots_bins, "pi05_openpi"),
        FIXTURE_TEST(a_task_that_is_not_utf8_is_refused, "pi05_openpi"),
        FIXTURE_TEST(pi0_runs_its_state_token_once, "pi0_basic"),
        FIXTURE_TEST(pi05_folds_its_adaptive_norms, "pi05_openpi"),
        FIXTURE_TEST(dead_weights_are_never_read, "pi0_basic"),
        FIXTURE_TEST(pi0_takes_the_other_name_of_its_time_mlp, "pi0_basic"),
        FIXTURE_TEST(either_embedding_table_will_do, "pi05_openpi"),
        FIXTURE_TEST(missing_tensors_are_named, "pi0_basic"),
        FIXTURE_TEST(the_backbones_config_gives_the_towers_heads, "pi0_basic"),
        FIXTURE_TEST(the_gated_tokenizer_is_asked_for, "pi05_openpi"),
        FIXTURE_TEST(what_cannot_be_honoured_is_refused, "pi05_openpi"),
        FIXTURE_TEST(a_tokenizer_of_another_text_is_refused, "pi05_openpi"),
        FIXTURE_TEST(another_resolution_than_the_towers_is_refused, "pi0_basic"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
