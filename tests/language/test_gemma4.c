/* What only Gemma 4 has. Its recordings run in test_answer_parity.c. */
#include "support/asking.h"

#include <stdlib.h>
#include <string.h>

#include "support/fixture_edit.h"
#include "support/parity_answer.h"

static Runner gguf_runner(const LanguageFixture *fixture)
{
    LanguageFixture converted = *fixture;
    converted.folder = (Path){0};
    return language_runner(&converted);
}

/* By their ids in the fixture's tokenizer. */
enum {
    EOS = 1,
    BOS = 2,
    END_OF_TURN = 6,
    TOOL_CALL = 7,
    TOOL_RESPONSE = 8,
    PICTURE = 10
};

static size_t count_of(int32_t token, const int32_t *tokens, size_t count)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += tokens[i] == token;
    return found;
}

static size_t count_in_prompt(int32_t token, const sinew_answer *answer)
{
    return count_of(token, answer->prompt_tokens, answer->prompt_token_count);
}

typedef struct {
    size_t width, height, budget, tokens;
} Sizing;

/* A prompt that passes the context is refused with its length, before the tower runs. */
static void expect_tokens(const sinew_model *model, Sizing sizing)
{
    sinew_session *session = create_session(model, (sinew_session_options){.context_length = 2});
    void *pixels = calloc(sizing.width * sizing.height, 3);
    sinew_frame picture = {.pixels = pixels, .width = sizing.width, .height = sizing.height};
    sinew_request request = {.size = sizeof request,
                             .text = "<|image|>",
                             .pictures = &picture,
                             .picture_count = 1,
                             .max_picture_tokens = sizing.budget};

    const size_t markers = 3;
    expect_refused(session, &request, SINEW_BAD_INPUT,
                   path_format("has %zu tokens", sizing.tokens + markers).text);
    free(pixels);
    sinew_session_free(session);
}

/* The counts are those of transformers' get_aspect_ratio_preserving_size. */
static void pictures_get_upstreams_tokens(void **state)
{
    static const Sizing cases[] = {
        {640, 480, 280, 266},
        {4000, 3000, 280, 266},
        {1, 1, 280, 256},
        {400, 800, 70, 55},
        {1920, 1080, 1120, 1100},
        {333, 777, 560, 540},
        {700, 1000, 70, 70},
        {1000, 700, 280, 280},
        {2800, 100, 140, 124},
        {9000, 7, 280, 280},
        {3, 1000, 280, 280},
        {35, 2, 70, 70},

        /* A budget is held within 70 and 1,120. The processor's is 70. */
        {7, 10, 5000, 1120},
        {96, 96, 256, 256},
        {400, 800, 1, 55},
        {400, 800, 0, 55}};

    Runner runner = language_runner(*state);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_tokens(runner.model, cases[i]);
    runner_close(runner);

    runner = gguf_runner(*state);
    expect_tokens(runner.model, (Sizing){640, 480, 0, 266});
    runner_close(runner);
}

static void a_request_may_raise_the_budget(void **state)
{
    Runner runner = language_runner(*state);
    Asking *asking = recorded_question(*state);
    asking->user->part_count = 1;
    asking->request.max_tokens = 1;

    static const size_t budgets_and_tokens[][2] = {{0, 66}, {140, 120}};
    for (size_t i = 0; i < COUNT_OF(budgets_and_tokens); i++) {
        asking->request.max_picture_tokens = budgets_and_tokens[i][0];
        const sinew_answer *answer = generate(runner.session, &asking->request);
        assert_int_equal(count_in_prompt(PICTURE, answer), budgets_and_tokens[i][1]);
        assert_int_equal(answer->reduced_picture_count, 0);
    }

    asking->pictures[0].height = 2;
    expect_refused(runner.session, &asking->request, SINEW_BAD_INPUT, "position_embedding_size");
    runner_close(runner);
}

/* llama.cpp's converter asks for <bos> beside the template's, and makes the tool markers plain. */
static void special_tokens_are_the_same_in_both_forms(void **state)
{
    static const int32_t stops[] = {EOS, END_OF_TURN, TOOL_RESPONSE};
    Runner runners[] = {language_runner(*state), gguf_runner(*state)};
    Asking *asking = recorded_question(*state);
    asking->user->part_count = 0;
    asking->user->text = "<bos> and <|tool_call> or <|tool_response>";

    for (Runner *runner = runners; runner < runners + COUNT_OF(runners); runner++) {
        const sinew_answer *answer = generate(runner->session, &asking->request);
        assert_int_equal(count_in_prompt(BOS, answer), 1);
        assert_int_equal(count_in_prompt(TOOL_CALL, answer), 0);

        sinew_request raw = {.size = sizeof raw, .text = "the cube", .max_tokens = 1};
        assert_int_equal(count_in_prompt(BOS, generate(runner->session, &raw)), 1);

        const sinew_language_info *info = sinew_model_describe(runner->model)->language;
        for (size_t i = 0; i < COUNT_OF(stops); i++)
            assert_int_equal(count_of(stops[i], info->stop_tokens, info->stop_token_count), 1);
        assert_int_equal(info->stop_token_count, COUNT_OF(stops));
        runner_close(*runner);
    }
}

static void count_attending_rows(void *context, const Timing *timing)
{
    if (strcmp(timing->stage, "decoder") == 0 && strcmp(timing->operation, "attention") == 0)
        *(size_t *)context += timing->rows;
}

/* Of the six layers, the fourth is the last to make keys and values. */
static void only_the_last_row_passes_the_last_cache(void **state)
{
    size_t rows = 0;
    sinew_session_options options = {.diagnostics =
                                         &(Diagnostics){.on_timing = count_attending_rows},
                                     .observer_context = &rows,
                                     .prefill_chunk = 50};
    sinew_request request = recorded_question(*state)->request;
    request.max_tokens = 1;

    sinew_model *model = load_language(*state, (sinew_load_options){0});
    Scored scored = score_in_new_session(model, options, request);
    assert_int_equal(rows, 3 * scored.prompt_tokens + 3);
    sinew_model_free(model);
}

static void the_per_layer_table_is_never_packed(void **state)
{
    for (sinew_precision precision = 0; precision <= SINEW_PRECISION_I8; precision++) {
        sinew_model *model = load_language(*state, (sinew_load_options){.precision = precision});
        const sinew_stage_info *first = sinew_model_describe(model)->stages[0];
        assert_string_equal(first->name, "side table");
        assert_int_equal(first->weight_bytes, 0);
        sinew_model_free(model);
    }
}

/* As the published files have it. Without K = V, the count of global key heads has no effect. */
static void the_older_config_gives_the_same_model(void **state)
{
    const LanguageFixture *fixture = *state;
    const Fixture *files = fixture->files;
    edit_bytes(files, "config.json", "per_layer_config", "no_layers_config");
    edit_json(files, "config.json", "/text_config/global_head_dim", "24");
    edit_json(files, "config.json", "/text_config/num_global_key_value_heads", "1");
    edit_json(files, "config.json", "/text_config/rope_parameters", "null");
    edit_json(files, "config.json", "/text_config/layer_types/5", "\"sliding_attention\"");
    edit_json(files, "config.json", "/vision_config/rope_parameters/rope_type", "\"default\"");
    expect_answer_parity(fixture, COMMAND(fixture->folder.text), SINEW_PRECISION_F32);
}

/* An mmproj does not say which way a picture's tokens attend, and the larger sizes differ. */
static void a_decoder_of_the_larger_kind_takes_no_mmproj(void **state)
{
    const LanguageFixture *fixture = *state;
    edit_bytes(fixture->files, "model.gguf", "gemma4.embedding_length_per",
               "others.embedding_length_per");
    expect_refusal(COMMAND("info", fixture->gguf.text, "--mmproj", fixture->mmproj.text),
                   COMMAND("bidirectional"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        LANGUAGE_TEST(pictures_get_upstreams_tokens, "gemma4"),
        LANGUAGE_TEST(a_request_may_raise_the_budget, "gemma4"),
        LANGUAGE_TEST(special_tokens_are_the_same_in_both_forms, "gemma4"),
        LANGUAGE_TEST(only_the_last_row_passes_the_last_cache, "gemma4"),
        LANGUAGE_TEST(the_per_layer_table_is_never_packed, "gemma4"),
        LANGUAGE_TEST(the_per_layer_table_is_never_packed, "gemma4_quantised"),
        LANGUAGE_TEST(the_older_config_gives_the_same_model, "gemma4"),
        LANGUAGE_TEST(a_decoder_of_the_larger_kind_takes_no_mmproj, "gemma4"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
